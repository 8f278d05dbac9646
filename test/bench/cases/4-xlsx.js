import { execFileSync } from 'node:child_process';
import { utimesSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { memoryOf } from '../bench.js';

const PEER = fileURLToPath(new URL('../exceljs.js', import.meta.url));
/** A quarter of the benchmark's usual rows is 500,000. */
const SHARE = 1 / 4;
const LOAD = `CREATE UNLOGGED TABLE sheet AS SELECT * FROM s3file.xlsx_load('s3://mybucket/orders.xlsx')`;

export default async function (bench) {
  const rows = Math.round(bench.rows * SHARE);
  // In a process of its own, so that its garbage does not slow the rest.
  const exceljs = (...args) => execFileSync(process.execPath, [PEER, ...args], { encoding: 'utf8' });
  const file = await bench.derive('orders.xlsx', (path) => void exceljs('write', path, String(rows)));
  const sidecar = await bench.sidecarOn(bench.endpoints.fast);
  const session = await bench.sessionOn(sidecar);
  let turn = 0;
  const ratio = await bench.compare({
    work: `xlsx, ${rows.toLocaleString('en')} rows of 12 columns into a table, with inference`,
    peer: "exceljs's streaming reader, only reading",
    target: 5,
    before() {
      // The file's time is in its ETag, so the sidecar samples it afresh each turn.
      utimesSync(file, ++turn, turn);
      return session.query('DROP TABLE IF EXISTS sheet');
    },
    ours: async () => String((await session.query(LOAD)).rowCount),
    theirs: () => exceljs('read', file),
  });
  if (ratio)
    bench.note("the sidecar's peak memory on that workbook", memoryOf(sidecar.pid, 'VmHWM'), 'MB', { most: 512 });
  await sidecar.stop();
}
