// Random feeds through s3file.ingest.
import { checkFeed } from '../support/feed-model.js';
import { rows } from '../support/index.js';
import { runs } from '../support/mutate.js';
import { test } from '../support/test.js';

async function load(table, path, args) {
  const named = Object.entries(args).map(([name, value]) => `${name} => '${value}'`);
  const result = await rows(
    `SELECT path, rows, rejected FROM s3file.ingest('${table}', '${path}', ${named.join(', ')})`,
  );
  return result.map((row) => row.join('|').replace(path, ''));
}

for (let seed = 0; seed < runs(20); seed++)
  test(`random feed ${seed} ends as the model does`, () =>
    checkFeed(seed, 'model', { rows, load, rejects: () => 's3file.rejected' }));

test.run();
