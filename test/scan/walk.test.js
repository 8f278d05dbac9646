// A listing that jumps over folders gives the same files as one that reads every key.

import * as assert from 'uvu/assert';
import { parseGlob } from '../../dist/sources/files/listing/glob.js';
import { NamedFolders } from '../../dist/sources/files/listing/named.js';
import { patternedInput } from '../../dist/sources/files/listing/patterned.js';
import { walk } from '../../dist/sources/files/listing/walk.js';
import { folderOf, foldersAbove } from '../../dist/store/keys.js';
import { compareKeys } from '../../dist/store/location.js';
import { seeded } from '../support/mutate.js';
import { test } from '../support/test.js';

/** Names that sort just before and after the slash, that UTF-8 and UTF-16 order differently, and the empty one. */
const NAMES = ['a', 'a.', 'a-b', 'a0', 'ab', 'a b', 'b', 'B', '_t', 'k=1', 'é', '\uFFFD', '😀', '\u{10FFFF}', ''];
const PATTERNS = ['*', '**', 'a*', 'a', '?', '[!a]*', '{a,a0,ab}', '{a,a/b,b}', '{a*,ab}', '_t', '😀', 'b'];
const ENDINGS = ['', '*', '**', '*1.csv'];

/** Lists as S3 does, in pages of `pageKeys`. */
function storeOf(keys, pageKeys) {
  const store = {
    requests: 0,
    async *list({ bucket, key: prefix }, { shallow, startAfter = '' }) {
      const cut = (key) => key.slice(0, (shallow && key.indexOf('/', prefix.length) + 1) || undefined);
      const names = [...new Set(keys.filter((key) => key.startsWith(prefix)).map(cut))];
      const entries = names.filter((name) => compareKeys(name, startAfter) > 0);
      do {
        assert.ok(++store.requests < 500, 'the listing goes round in circles');
        const page = entries.splice(0, pageKeys);
        yield {
          objects: page.filter((key) => !key.endsWith('/')).map((key) => ({ bucket, key })),
          folders: page.filter((key) => key.endsWith('/')),
        };
      } while (entries.length > 0);
    },
  };
  return store;
}

test('globs and folder tests lose no file and double none', async () => {
  const below = seeded(12);
  const { pick } = below;
  const pathOf = (choices, depth) => Array.from({ length: depth }, () => `${pick(choices)}/`).join('');
  const { signal } = new AbortController();
  let [found, jumped] = [0, 0];

  for (let tree = 0; tree < 8; tree++) {
    const all = new Set();
    for (let folder = 0; folder < 40; folder++) {
      const start = `r/${pathOf(NAMES, below(4))}${pick(NAMES)}`;
      for (let file = pick([1, 1, 1, 1, 2, 3, 40, 510]); file > 0; file--) all.add(`${start}${file}.csv`);
    }
    const keys = [...all].sort(compareKeys);
    for (let round = 0; round < 25; round++) {
      const pattern = `r/${pathOf(PATTERNS, below(3))}${pick(ENDINGS)}`;
      const globs = parseGlob(pattern);
      const unwanted = new Set(Array.from({ length: below(12) }, () => pick(NAMES)));
      const wanted = (folder) => !unwanted.has(folder.split('/').at(-2));
      const isWanted = (key) => foldersAbove(key).every(wanted);
      const store = storeOf(keys, 500 + below(12));

      const listed = [];
      for await (const files of walk({ store, bucket: 'b', globs, signal }, wanted))
        listed.push(...files.map(({ key }) => key));
      const matching = keys.filter((key) => globs.some((glob) => glob.selects(key)));
      assert.equal(listed.filter(isWanted), matching.filter(isWanted), `${pattern} without ${[...unwanted]}`);
      found += listed.length;
      jumped += matching.length - listed.length;
    }
  }
  assert.ok(found > 10_000 && jumped > 1000, `${found} found, ${jumped} jumped over`);
});

test('spans of named folders, with jumps inside them, lose no file and double none', async () => {
  const below = seeded(5);
  const { signal } = new AbortController();
  const FIRST_DAY = Date.parse('2023-11-01') / 86_400_000;
  const DAYS = 400;
  const spelled = (day) => new Date(day * 86_400_000).toISOString().slice(0, 10);
  const shops = ['a', 'a-b', 'a0', 'é'];
  const named = new NamedFolders('s3://b/r/', { folders: '{top}/{day:YYYY/MM/DD}/{shop}' });
  const keys = Array.from({ length: 40 }, (_, n) => {
    const folder = `r/${below.pick(shops)}/${spelled(FIRST_DAY + below(DAYS)).replaceAll('-', '/')}/${below.pick(shops)}/`;
    return Array.from({ length: below.pick([1, 1, 2, 520]) }, (_, file) => `${folder}${n}-${file}.csv`);
  })
    .flat()
    .sort(compareKeys);
  let [found, unlisted] = [0, 0];

  for (let round = 0; round < 30; round++) {
    const periods = [];
    const step = below.pick([2, 20, 150]);
    for (let day = FIRST_DAY + below(step); day < FIRST_DAY + DAYS; day = periods.at(-1)[1] + 2 + below(step))
      periods.push([day, day + below(step)]);
    const isDay = (day) => periods.some(([first, last]) => spelled(first) <= day && day <= spelled(last));
    const shunned = { [below.pick(['top', 'shop', 'none'])]: below.pick(shops) };
    const wanted = (folder) =>
      named.valuesOfFolder(folder).every(([name, value]) => (name === 'day' ? isDay(value) : value !== shunned[name]));
    wanted.bounds = new Map([['day', { periods }], ...Object.keys(shunned).map((name) => [name, {}])]);

    const input = await patternedInput(
      { store: storeOf(keys, 500), bucket: 'b', globs: parseGlob('r/'), signal },
      named,
    );
    const listed = [];
    for await (const files of input.pages(wanted)) listed.push(...files.map(({ key }) => key));
    const kept = new Set([...new Set(keys.map(folderOf))].filter(wanted));
    const isKept = (key) => kept.has(folderOf(key));
    assert.equal(listed.filter(isKept), keys.filter(isKept), `round ${round}`);
    found += listed.length;
    unlisted += keys.length - listed.length;
  }
  assert.ok(found > 10_000 && unlisted > 10_000, `${found} found, ${unlisted} left unlisted`);
});

test.run();
