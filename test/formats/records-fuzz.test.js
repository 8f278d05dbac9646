// The shapes that JSON and XML records come in: whole, they give their records; damaged, the same outcome for any split.

import * as assert from 'uvu/assert';
import { parseOptions } from '../../dist/formats/arguments.js';
import { formatNamed } from '../../dist/formats/index.js';
import { columnOf, readAll, refusal, sourceOf, targetOf } from '../support/in-memory.js';
import { mutate, runs, seeded } from '../support/mutate.js';
import { forEachSeed } from '../support/skips.js';
import { test } from '../support/test.js';

const TEXTS = ['x', 'a,b', '],[', '},{', '"k":{', '// no', '/* no', 'é😀', '', 'long enough to fill a vector'];
const json = JSON.stringify;
const record = (text) => json({ a: text, in: [{ a: 'inner' }, { a: 'inner' }], k: { x: { a: 'inner' }, y: {} } });
const escaped = (text) => text.replaceAll('"', '&quot;');
const book = (text) => `<b><a>${escaped(text)}</a><n i:nil="true"/></b>`;

/** For each shape: its format, the column that holds the texts, the file, and any arguments. */
// biome-ignore format: one shape a line
const SHAPES = {
  'a wrapper': ['json', 'a', (texts) => `{"d":[${texts.map(record).join(',\n')}]}`],
  GeoJSON: ['json', 'a', (texts) => `{"features":[${texts.map(record)}],"type":"FeatureCollection"}`],
  scalars: ['json', 'value', (texts) => json(texts, null, 1)],
  arrays: ['json', 'column_2', (texts) => json(texts.map((text, index) => [index, text, [[1], [2]]]))],
  'lines of arrays': ['json', 'column_2', (texts) => texts.map((text) => json([-1.5, text, [1]])).join('\n')],
  'arrays with a header': ['json', 'a', (texts) => json([['n', 'a'], ...texts.map((text) => [1, text])]), { header: true }],
  'a keyed object': ['json', 'a', (texts) => `{"d":{${texts.map((text) => `${json(text)}:${record(text)}`)}},"z":1}`, { records: 'd.*' }],
  'keyed scalars': ['json', 'key', (texts) => `{${texts.map((text) => `${json(text)}:12345`)}}`, { records: '*' }],
  'an element that repeats': ['xml', 'a', (texts) => `<c><l n="1">${texts.map(book).join('\n')}</l><e/></c>`],
  'a wrapper named like its rows': ['xml', 'a', (texts) => `<b>${texts.map(book).join('')}</b>`],
  'named fields': ['xml', 'a', (texts) => `<r>${texts.map((text) => `<row><field name="n" xsi:nil="true"/><field name="a">${escaped(text)}</field></row>`).join('')}</r>`],
};
const TOKENS = {
  json: [...'{}[]:,"\\-1 \n', 'null', '// c\n', '/* " */', '/*', '# c\n', '"a":', '{"a":', ',,', '\0', [0xff]],
  xml: [
    ...'<>/&="',
    ...'<b> </b> <b/> <row> <!-- --> <![CDATA[ ]]> text &#0;'.split(' '),
    '<field name="a">',
    ' x="1"',
  ],
};

const REFUSED = 'the damaged file is refused before its first row';

function targetFor(name, column, given, random) {
  const options = { ...parseOptions(name, given), wanted: [column, 'n'], listed: true };
  const columns = [columnOf(column, { type: 'text' }), columnOf('n', { type: random.pick(['text', 'jsonb']) })];
  return targetOf(options, columns, { capture: random(3) > 0 });
}

for (const [shape, [name, column, write, given = {}]] of Object.entries(SHAPES)) {
  const check = async (seed, skip) => {
    const random = seeded(seed);
    const format = await formatNamed(name);
    const texts = Array.from({ length: 2 + random(5) }, () => random.pick(TEXTS));
    texts[0] = 'first';
    const more = random.pick([{}, name === 'xml' ? { nested: 'json' } : {}]);
    const target = targetFor(name, column, { ...given, ...more }, random);
    const dripping = (bytes) => sourceOf(bytes, () => 1 + random(random.pick([2, 30])));
    const inRanges = (bytes) => readAll(format, dripping(bytes), target, { split: 2 * (3 + random(40)), guess: true });

    const file = Buffer.from(write(texts));
    const found = await inRanges(file);
    assert.equal([found.error, found.rows.map(({ values }) => values[0])], [undefined, texts], `seed ${seed}`);

    const damaged = mutate(file, random, TOKENS[name]);
    const shown = `seed ${seed}, ${json(damaged.toString('latin1'))}`;
    await format.sample(dripping(damaged), target.options, random.pick([20, 1e6])).catch(refusal);
    const expected = await readAll(format, sourceOf(damaged), target);
    // Some errors are found between ranges, so more rows may come before them.
    const split = await inRanges(damaged);
    if (!expected.error) return assert.equal(split, expected, shown);
    assert.ok(split.error, shown);
    assert.equal(split.rows.slice(0, expected.rows.length), expected.rows, shown);
    if (expected.rows.length === 0) skip(REFUSED);
  };
  const body = () => forEachSeed(runs(60), { [REFUSED]: 0.5 }, check);
  test(shape, body, { seconds: 120 + runs(60) / 20 });
}

test.run();
