import assert from 'node:assert/strict';
import { memoryOf, timed } from '../bench.js';
import { beside, ONE_ROW_FILE } from '../beside.js';
import { ETAG, startMadeUpStore } from '../made-up-store.js';

const FOLDER = 's3://mybucket/lake/';
const FILES_IN_FOLDER = 1000;
const NEW_FILES = 10;

const padded = (number) => String(number).padStart(3, '0');
const keyOf = (_, file) =>
  `lake/batch=b${padded(Math.floor(file / FILES_IN_FOLDER))}/${padded(file % FILES_IN_FOLDER)}.csv`;

/** Gives a table the history of all the files but a few, which loading them one by one would take an hour to do. */
async function fillTable(sql, files) {
  await sql.query('CREATE TABLE fed (id int)');
  await sql.query(`INSERT INTO s3file_private.logged_history (target, path, version, rows, loaded_by, temporary)
    SELECT 'fed', format('${FOLDER}batch=b%s/%s.csv', to_char(n / ${FILES_IN_FOLDER}, 'FM000'), to_char(n % ${FILES_IN_FOLDER}, 'FM000')),
           '${ETAG}', 1, current_user, false
    FROM generate_series(0, ${files - 1}) n WHERE n % ${files / NEW_FILES} <> 7`);
  await sql.query('VACUUM ANALYZE s3file_private.logged_history');
}

export default async function (bench) {
  // A million, unless --rows asks for a smaller run.
  const files = FILES_IN_FOLDER * Math.min(Math.ceil(bench.rows / 2000), 1000);
  const among = `${files.toLocaleString('en')} files`;
  const keys = Array.from({ length: files }, keyOf);
  const store = await startMadeUpStore([ONE_ROW_FILE, { keys, content: Buffer.from('id\n1\n') }]);

  const measure = (what, sql, expected, { seconds, sidecarMegabytes } = {}) =>
    beside(
      bench,
      store,
      what,
      async (sidecar) => {
        const session = await bench.sessionOn(sidecar);
        const idle = memoryOf(session.processID, 'VmRSS');
        const run = await timed(() => session.rows(sql));
        assert.deepEqual(run.result, expected, what);
        bench.note(`${what}: its own time`, run.seconds, 's', { most: seconds });
        bench.note(`${what}: the backend's peak memory above idle`, memoryOf(session.processID, 'VmHWM') - idle, 'MB');
        await session.end();
      },
      sidecarMegabytes,
    );

  const lake = `s3file.csv_load('${FOLDER}')`;
  await measure(`\`LIMIT 1\` on ${among}`, `SELECT * FROM ${lake} LIMIT 1`, [['1', 'b000']], {
    seconds: 2,
    sidecarMegabytes: 400,
  });
  const last = `b${padded(files / FILES_IN_FOLDER - 1)}`;
  await measure(`a filter on one folder of ${among}`, `SELECT sum(id) FROM ${lake} WHERE batch = '${last}'`, [
    [String(FILES_IN_FOLDER)],
  ]);
  await fillTable(bench.sql, files);
  await measure(
    `ingesting ten new among ${among}`,
    `SELECT count(*), sum(rows) FROM s3file.ingest('fed', '${FOLDER}')`,
    [[String(NEW_FILES), String(NEW_FILES)]],
  );
  await bench.sql.query('DROP TABLE fed');
  await store.stop();
}
