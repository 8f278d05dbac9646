// Runs the manual. A page's `sql` blocks run in order, in a database of their own, unless marked `sql norun`.
// A `text` block right after one is the table that it must print.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import * as assert from 'uvu/assert';
import { optionNames } from '../../dist/formats/arguments.js';
import { startPostgres } from '../support/index.js';
import { test } from '../support/test.js';

const ROOT = new URL('../../', import.meta.url);
const PAGES = [
  'README.md',
  ...readdirSync(new URL('docs', ROOT))
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];
const MARK = '-- next block --';
const read = (page) => readFileSync(new URL(page, ROOT), 'utf8');
const trimmed = (text) => text.replace(/ +$/gm, '').replace(/^\n+|\n+$/g, '');

let postgres;
test.before(async () => {
  postgres = await startPostgres({ settings: { session_preload_libraries: 's3file' } });
});
test.after(() => postgres.stop());

for (const page of PAGES) {
  const blocks = [...read(page).matchAll(/^```sql\n(.*?)^```\n(?:\n```text\n(.*?)^```)?/gms)];
  if (blocks.length === 0) continue;
  test(`the SQL in ${page}`, async () => {
    const input = blocks.map(([, sql]) => `${sql}\n\\echo '${MARK}'\n`).join('');
    const env = { PGDATABASE: await postgres.createDatabase() };
    const { status, stdout, stderr } = await postgres.psql(['-q', '-v', 'ON_ERROR_STOP=1', '-P', 'footer=off'], {
      input,
      env,
    });
    assert.is(status, 0, stderr);
    const printed = stdout.split(MARK);
    for (const [index, [, , table]] of blocks.entries())
      if (table) assert.fixture(trimmed(printed[index]), trimmed(table));
  });
}

test('every link leads to a file, and to a heading in it', () => {
  const anchorOf = (heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-');
  for (const page of PAGES) {
    for (const [link, file, anchor] of read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)) {
      const target = new URL(file || page, file ? new URL(page, ROOT) : ROOT);
      assert.ok(existsSync(target), `${page}: ${link}`);
      const headings =
        anchor && [...readFileSync(target, 'utf8').matchAll(/^#+ (.*)$/gm)].map(([, heading]) => anchorOf(heading));
      assert.ok(!anchor || headings.includes(anchor), `${page}: ${link}`);
    }
  }
  for (const page of PAGES.slice(1)) assert.match(read('README.md'), `](${page})`);
});

test('the reference has every argument', () => {
  for (const name of optionNames()) assert.match(read('docs/reference.md'), `\`${name}\``);
});

test.run();
