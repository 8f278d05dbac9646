import { startMadeUpStore } from '../made-up-store.js';

const FOLDER = 's3://mybucket/dated/';
const REGIONS = ['ap-south-1', 'eu-west-1', 'us-east-1', 'us-west-2'];
const DAYS = 3 * 365;
const DAY_MS = 86_400_000;

/** Three years of logs, with a file for each region and hour. */
function keysOfYears() {
  const dayOf = (_, day) => new Date(Date.parse('2022-01-01') + day * DAY_MS).toISOString().slice(0, 10);
  const days = Array.from({ length: DAYS }, dayOf).map((day) => day.replaceAll('-', '/'));
  const folders = REGIONS.flatMap((region) => days.map((day) => `dated/${region}/${day}/`));
  return folders.flatMap((folder) => Array.from({ length: 24 }, (_, hour) => `${folder}${hour}.csv`));
}

export default async function (bench) {
  const keys = keysOfYears();
  const store = await startMadeUpStore([{ keys, content: Buffer.from('id\n1\n') }]);
  const sidecar = await bench.sidecarOn(store.endpoint);
  const session = await bench.sessionOn(sidecar);
  const sum = (more, filter) => () =>
    session.rows(`SELECT sum(id) FROM s3file.csv_load('${FOLDER}', ${more}) WHERE ${filter}`);
  await bench.compare({
    work: `one day among ${keys.length.toLocaleString('en')} files in dated folders`,
    peer: 'LIKE on file_column',
    target: 10,
    ours: sum("folders => '{region}/{day:YYYY/MM/DD}'", "day = '2023-06-01'"),
    theirs: sum("file_column => 'file'", "file LIKE '%/2023/06/01/%'"),
  });
  await session.end();
  await sidecar.stop();
  await store.stop();
}
