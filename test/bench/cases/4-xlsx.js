import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { memoryOf } from '../bench.js';

const PEER = fileURLToPath(new URL('../exceljs.js', import.meta.url));
/** A quarter of the benchmark's usual rows is 500,000. */
const SHARE = 1 / 4;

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
    before: () => session.query('DROP TABLE IF EXISTS sheet'),
    // Another range each turn, of the same cells, keeps the sidecar from remembering its sample.
    async ours() {
      const source = `s3file.xlsx_load('s3://mybucket/orders.xlsx', range => 'A:L${2_000_000 + turn++}')`;
      return String((await session.query(`CREATE UNLOGGED TABLE sheet AS SELECT * FROM ${source}`)).rowCount);
    },
    theirs: () => exceljs('read', file),
  });
  if (ratio)
    bench.note("the sidecar's peak memory on that workbook", memoryOf(sidecar.pid, 'VmHWM'), 'MB', { most: 512 });
  await sidecar.stop();
}
