import { startStandIn } from '../../redshift/stand-in.js';
import { s3 } from '../../support/index.js';
import { memoryOf, ORDERS_TYPED } from '../bench.js';

export default async function (bench) {
  const redshift = await startStandIn();
  await redshift.admin.query(`CREATE UNLOGGED TABLE orders (${ORDERS_TYPED});
    COPY orders FROM PROGRAM '${bench.curl('orders.csv')}' (FORMAT csv, HEADER);
    CREATE ROLE reader LOGIN PASSWORD 'dummy' IN ROLE pg_read_all_data`);

  // nginx can neither list nor delete. Each way has its own sidecar, so that its peak memory can be told.
  async function way(name, options) {
    const sidecar = await bench.sidecarOn(s3.endpoint);
    const session = await bench.sessionOn(sidecar);
    await session.query(`CREATE SERVER ${name} FOREIGN DATA WRAPPER s3file_redshift
        OPTIONS (host '127.0.0.1', dbname 'postgres', sslmode 'disable', ${options});
      CREATE USER MAPPING FOR PUBLIC SERVER ${name} OPTIONS (user 'reader', password 'dummy')`);
    const read = async () => {
      await session.query(`INSERT INTO pulled SELECT * FROM s3file.redshift_load('SELECT * FROM orders', '${name}')`);
      if (session.notices.length > 0) throw new Error(session.notices[0].message);
    };
    return { sidecar, read };
  }
  const unloaded = await way('by_unload', `port '${redshift.port}', unload_location 's3://mybucket/unloaded/'`);
  // Straight to the PostgreSQL behind the stand-in, whose relaying would slow this side alone.
  const plain = await way('by_leader', `port '${redshift.postgres.port}'`);

  await bench.sql.query(`CREATE UNLOGGED TABLE pulled (${ORDERS_TYPED})`);
  await bench.compare({
    work: 'Redshift stand-in into a table, by UNLOAD',
    peer: 'the plain read',
    before: async () => {
      await bench.sql.query('TRUNCATE pulled');
      redshift.writingSeconds = 0;
    },
    ours: unloaded.read,
    theirs: plain.read,
    uncounted: () => redshift.writingSeconds,
    answer: () => bench.sql.rows('SELECT count(*), sum(hashtext(pulled::text)) FROM pulled'),
  });
  bench.note("the sidecar's peak memory, Redshift by UNLOAD", memoryOf(unloaded.sidecar.pid, 'VmHWM'), 'MB');
  bench.note("the sidecar's peak memory, Redshift read plainly", memoryOf(plain.sidecar.pid, 'VmHWM'), 'MB');
  await bench.sql.query('DROP TABLE pulled');
  await Promise.all([unloaded.sidecar.stop(), plain.sidecar.stop(), redshift.postgres.stop()]);
}
