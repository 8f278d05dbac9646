import { once } from 'node:events';
import { createReadStream } from 'node:fs';
import avro from 'avsc';
import { avroFile } from '../../support/avro.js';

const STATUSES = ['new', 'paid', 'packed', 'shipped', 'returned'];
const FIELDS = {
  id: 'long',
  customer_id: 'int',
  sold_at: { type: 'long', logicalType: 'timestamp-millis' },
  status: { type: 'enum', name: 'status', symbols: STATUSES },
  quantity: 'int',
  price: 'double',
  gift: 'boolean',
  note: ['null', 'string'],
};
const SCHEMA = { type: 'record', name: 'sale', fields: Object.entries(FIELDS).map(([name, type]) => ({ name, type })) };

const sale = (_, id) => ({
  id,
  customer_id: (id * 7919) % 200_000,
  sold_at: 1_700_000_000_000 + id * 997,
  status: STATUSES[id % 5],
  quantity: 1 + ((id * 31) % 50),
  price: ((id * 104_729) % 100_000) / 100,
  gift: id % 7 === 0,
  note: id % 10 ? `amber birch ${(id * 13) % 100_000}` : null,
});

export default async function (bench) {
  const file = await bench.derive('sales.avro', () =>
    avroFile(SCHEMA, Array.from({ length: bench.rows }, sale), { codec: 'deflate' }),
  );
  await bench.compare({
    work: 'Avro, filtered sum',
    peer: 'avsc, from a local file',
    target: 3,
    ours: () =>
      bench.sql.value("SELECT sum(quantity) FROM s3file.avro_load('s3://mybucket/sales.avro') WHERE status = 'paid'"),
    async theirs() {
      let sum = 0;
      const decoder = createReadStream(file).pipe(new avro.streams.BlockDecoder());
      await once(
        decoder.on('data', ({ status, quantity }) => (sum += status === 'paid' ? quantity : 0)),
        'end',
      );
      return String(sum);
    },
  });
}
