// AWS's logs and exports, against the general readers on the same files.
import { albEntry, lines } from '../../support/aws-logs.js';

const repeated = (rows, line) =>
  lines(Array.from({ length: 1000 }, (_, index) => line(index)).join('\n')).repeat(rows / 1000);

const item = (index) => ({
  id: { S: `order-${index}` },
  status: { S: ['new', 'paid', 'shipped'][index % 3] },
  quantity: { N: String(index % 50) },
  tags: { SS: ['gift', 'web'] },
  address: { M: { city: { S: 'Leeds' }, zip: { S: 'LS1 4AP' } } },
});

export default async function (bench) {
  const { sql, rows } = bench;
  await bench.derive('alb.log', () => repeated(rows / 2, (index) => albEntry({ agent: `agent ${index % 20}` })));
  await bench.compare({
    work: 'Load-balancer log, grouped sum',
    peer: '`csv_load`',
    target: 0.7,
    ours: () =>
      sql.rows(
        "SELECT user_agent, sum(sent_bytes) FROM s3file.alb_log_load('s3://mybucket/alb.log') GROUP BY 1 ORDER BY 1",
      ),
    theirs: () =>
      sql.rows(`SELECT column_14, sum(column_12) FROM s3file.csv_load('s3://mybucket/alb.log', delimiter => ' ',
        header => false, columns => 'column_12 bigint, column_14 text') GROUP BY 1 ORDER BY 1`),
  });

  await bench.derive('items.json', () => repeated(rows / 2, (index) => JSON.stringify({ Item: item(index) })));
  await bench.compare({
    work: 'DynamoDB export, grouped sum',
    peer: '`json_load` and `jsonb` operators',
    target: 3,
    ours: () =>
      sql.rows(
        "SELECT status, sum(quantity) FROM s3file.dynamodb_export_load('s3://mybucket/items.json') GROUP BY 1 ORDER BY 1",
      ),
    theirs: () =>
      sql.rows(`SELECT item #>> '{status,S}', sum((item #>> '{quantity,N}')::bigint)
        FROM s3file.json_load('s3://mybucket/items.json') GROUP BY 1 ORDER BY 1`),
  });
}
