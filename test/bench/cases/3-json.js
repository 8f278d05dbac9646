import { join } from 'node:path';

export default async function (bench) {
  const { sql } = bench;
  const sorted = async (rows) => (await rows).sort();
  const ours = () =>
    sorted(sql.rows("SELECT status, city, count(*) FROM s3file.json_load('s3://mybucket/events.jsonl') GROUP BY 1, 2"));
  await sql.query(`CREATE FOREIGN TABLE events (line jsonb) SERVER files
    OPTIONS (program '${bench.curl('events.jsonl')}', format 'csv', delimiter E'\\x01', quote E'\\x02')`);

  await bench.compare({
    work: 'JSON Lines, group by two keys',
    peer: '`file_fdw` into jsonb',
    target: 6,
    ours,
    theirs: () => sorted(sql.rows("SELECT line->>'status', line->>'city', count(*) FROM events GROUP BY 1, 2")),
  });
  await bench.compare({
    work: 'JSON Lines, group by two keys',
    peer: 'DuckDB on the local file',
    target: 1.1,
    ours,
    theirs: () =>
      sorted(
        bench.duck(
          `SELECT status, city, count(*) FROM read_json('${join(bench.folder, 'events.jsonl')}') GROUP BY 1, 2`,
        ),
      ),
  });
}
