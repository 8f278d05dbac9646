/** What the sandbox shows when it is given no command. */
import { fileURLToPath } from 'node:url';
import pg from 'pg';
import { PACKAGE_ROOT } from '../../version.js';
import type { Bucket } from './s3/bucket.js';

const PSQL = ['psql', '--no-psqlrc', '--quiet', '--pset=pager=off', '--echo-all'];
const LOADERS = { csv: 'csv', tsv: 'csv', json: 'json', jsonl: 'json', ndjson: 'json', parquet: 'parquet', txt: 'txt' };
const PREVIEWS = 3;

export function examplesCommand(): string[] {
  return [...PSQL, '--set=ON_ERROR_STOP=1', '--file', fileURLToPath(new URL('sql/examples.sql', PACKAGE_ROOT))];
}

/** Shows the first rows of a few of the user's own files, if there are any whose names tell their format. */
export function previewCommand(bucket: Bucket): string[] | undefined {
  const queries = bucket.list({ limit: 1000 }).objects.flatMap(({ key }) => {
    const match = Object.entries(LOADERS).find(([ending]) => new RegExp(`\\.${ending}(\\.gz)?$`, 'i').test(key));
    const path = pg.escapeLiteral(`s3://${bucket.name}/${key}`);
    return match ? [`--command=SELECT * FROM s3file.${match[1]}_load(${path}) LIMIT 5;`] : [];
  });
  return queries.length > 0 ? [...PSQL, ...queries.slice(0, PREVIEWS)] : undefined;
}
