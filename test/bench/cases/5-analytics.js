import { memoryOf } from '../bench.js';
import { comparable, createSalesView, QUERIES, SMALL_TABLES, salesFile } from '../sales.js';

const FORMATS = [
  { title: 'Parquet', format: 'parquet', target: 0.5 },
  { title: 'CSV', format: 'csv', target: 1.2 },
];

export default async function (bench) {
  const { sql } = bench;
  await sql.query(`${SMALL_TABLES}; ANALYZE stores, key_accounts`);
  await bench.duck(SMALL_TABLES);

  for (const { title, format, target } of FORMATS) {
    const local = await salesFile(bench, format);
    const view = createSalesView(format);
    // Left to itself DuckDB reads a CSV's decimals as doubles, whose sums differ from the exact ones.
    const types = format === 'csv' ? `, types = {'price': 'decimal(12,2)', 'discount': 'decimal(4,2)'}` : '';
    await sql.query(view);
    await bench.duck(`CREATE OR REPLACE VIEW sales AS FROM read_${format}('${local}'${types})`);

    const ratios = [];
    for (const [name, query] of Object.entries(QUERIES)) {
      const ratio = await bench.compare({
        work: `${title}: ${name}`,
        peer: 'DuckDB on the local file',
        ours: async () => comparable(await sql.rows(query)),
        theirs: async () => comparable(await bench.duck(query)),
      });
      if (ratio) ratios.push(ratio);
    }
    await sql.query('DROP VIEW sales');
    if (ratios.length < Object.keys(QUERIES).length) continue;
    const mean = Math.exp(ratios.reduce((sum, ratio) => sum + Math.log(ratio), 0) / ratios.length);
    bench.note(`${title}: the twelve ratios' geometric mean`, mean, "times DuckDB's speed", { least: target });

    const sidecar = await bench.sidecarOn(bench.endpoints.fast);
    const session = await bench.sessionOn(sidecar);
    await session.query(view);
    await session.query('SELECT max(spent) FROM (SELECT id, sum(price) AS spent FROM sales GROUP BY id) each_row');
    const peak = memoryOf(sidecar.pid, 'VmHWM');
    bench.note(`the sidecar's peak memory, with a group for each row of the ${title}`, peak, 'MB', { most: 512 });
    await sidecar.stop();
  }
  await sql.query('DROP TABLE stores, key_accounts');
}
