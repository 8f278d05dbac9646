// Random workbooks read as exceljs reads them, and damaged ones give well-formed rows or a clear refusal.
import ExcelJS from 'exceljs';
import * as assert from 'uvu/assert';
import { parseOptions } from '../../dist/formats/arguments.js';
import { xlsx } from '../../dist/formats/xlsx/index.js';
import { zipOf } from '../support/bundles.js';
import { columnOf, readAll, refusal, sourceOf, targetOf } from '../support/in-memory.js';
import { mutate, runs, seeded } from '../support/mutate.js';
import { forEachSeed } from '../support/skips.js';
import { test } from '../support/test.js';
import { errorCell, formula, partsOf, raw, shown } from '../support/workbooks.js';

const TEXT = { type: 'text' };
const PIECES = [
  'a',
  'Z',
  ' ',
  '\n',
  '\t',
  '<',
  '&',
  '"',
  "'",
  ']]>',
  'é',
  '😀',
  '007',
  '1.5',
  '=A1',
  '_',
  'x'.repeat(40),
];
const FIRST_DAY = Date.UTC(1904, 0, 1);
const DAY = 86_400_000;

const randomText = (random) => Array.from({ length: 1 + random(5) }, () => random.pick(PIECES)).join('');
const randomNumber = (random) => ((random(2 ** 31) - 2 ** 30) / (1 + random(997))) * 10 ** (random(16) - 12);

/** For each type, what makes a random value for exceljs to write, and its number format. */
const MAKERS = {
  text: (random) => [
    random(3) ? randomText(random) : { richText: [{ text: randomText(random), font: { bold: true } }, { text: 'z' }] },
  ],
  bigint: (random) => [random(2 ** 31) - 2 ** 30, random.pick([undefined, '#,##0', '0 "d"'])],
  numeric: (random) => [
    random(4) ? randomNumber(random) + 1e-3 : { formula: 'PI()', result: randomNumber(random) + 1e-3 },
  ],
  boolean: (random) => [random(2) === 0],
  date: (random) => [new Date(FIRST_DAY + random(60_000) * DAY), random.pick([undefined, 'dd/mm/yyyy', 'mmm yy'])],
  timestamp: (random) => [new Date(FIRST_DAY + random(60_000) * DAY + random(DAY)), 'yyyy-mm-dd hh:mm:ss'],
};

/** What exceljs has read, spelled so that it can be compared with ours. */
function spelled(value, type) {
  const plain = value?.richText?.map(({ text }) => text).join('') ?? value?.result ?? value;
  if (plain === null) return null;
  if (typeof plain === 'number') return Number(plain.toPrecision(15));
  if (!(plain instanceof Date)) return String(plain);
  return type === 'date'
    ? plain.toISOString().slice(0, 10)
    : plain
        .toISOString()
        .replace('T', ' ')
        .replace(/\.?0*Z$/, '');
}

test('a random workbook reads as it does in exceljs', async () => {
  await forEachSeed(runs(250) / 10, {}, async (seed) => {
    const random = seeded(seed);
    const types = Array.from({ length: 1 + random(8) }, () => random.pick(Object.keys(MAKERS)));
    const written = new ExcelJS.Workbook();
    written.properties.date1904 = random(3) === 0;
    const sheet = written.addWorksheet('S');
    const [top, left] = [1 + random(5), 1 + random(30)];
    const count = seed % 8 === 0 ? 1000 : 1 + random(40);
    for (let row = 0, number = top; row < count; row++, number += 1 + Number(random(9) === 0)) {
      for (const [column, type] of types.entries()) {
        const [value, numFmt] = MAKERS[type](random);
        if (row === 0 || random(5) > 0) Object.assign(sheet.getCell(number, left + column), { value, numFmt });
      }
    }
    const bytes = Buffer.from(await written.xlsx.writeBuffer({ useSharedStrings: random(2) === 0 }));

    const expected = [];
    (await new ExcelJS.Workbook().xlsx.load(bytes)).worksheets[0].eachRow((row) => {
      expected.push(types.map((type, column) => spelled(row.getCell(left + column).value, type)));
    });
    const options = parseOptions('xlsx', { header: false, skip_footer: 0 });
    const { fields } = await xlsx.sample(sourceOf(bytes), options, options.sample_size);
    assert.equal(
      fields.map(({ kinds }) => xlsx.typeOf(new Set(kinds), options)),
      types,
      `seed ${seed}`,
    );
    const columns = types.map((_, column) => columnOf(`column_${column + 1}`, TEXT));
    const { rows, error } = await readAll(xlsx, sourceOf(bytes), targetOf(options, columns));
    const isNumber = (value, column) => value !== null && ['bigint', 'numeric'].includes(types[column]);
    const found = rows.map(({ values }) =>
      values.map((value, column) => (isNumber(value, column) ? Number(value) : value)),
    );
    assert.equal({ found, error }, { found: expected, error: undefined }, `seed ${seed}`);
  });
});

const PARTS = partsOf({
  S: {
    rows: [
      ['a', 'b', 'c'],
      [1, 'x_x000D_ & é😀', shown(45351.5, 'yyyy-mm-dd hh:mm')],
      [0.1 + 0.2, raw('t="inlineStr"', '<is><r><t>long enough to fill a vector</t></r><rPh><t>p</t></rPh></is>'), true],
      [formula('SUM(A2:A3)', 1.3), errorCell('#N/A'), raw('t="d"', '<v>2024-02-29T10:10:10.5Z</v>')],
      [shown(1.5, 46), raw('t="str"', '<f>B2</f><v><![CDATA[<v>]]></v>'), raw('t="d"', '<v>PT1H</v>')],
    ],
    merged: ['B3:C3'],
  },
});
const TOKENS = [
  ...'<>/&;="\':',
  ...'<row> </row> <c> </c> <v> </v> <is> <t> </t> <f/> <si/> <!-- --> <![CDATA[ ]]> &#0; &#xD800; _x0000_ _xD800_'.split(
    ' ',
  ),
  ...[
    'XFD',
    '1048577',
    '9'.repeat(500),
    '1e308',
    '1E-400',
    '-',
    ' t="s"',
    ' s="1"',
    ' r="A1"',
    '\0',
    '\r',
    [0xff],
    [0xc3],
  ],
];

/** Most changes to the markup only make it malformed, so more of them go into one value or one attribute. */
function damaged(xml, random) {
  const values = [...xml.matchAll(/(?<=>)[^<\n]+|(?<==")[^"]+/g)];
  if (random(4) === 0) return mutate(Buffer.from(xml), random, TOKENS);
  const { index, 0: value } = random.pick(values);
  const changed = mutate(Buffer.from(value), random, VALUE_TOKENS);
  return Buffer.concat([Buffer.from(xml.slice(0, index)), changed, Buffer.from(xml.slice(index + value.length))]);
}

const VALUE_TOKENS = [
  ...'0159.-+eE:TPZH ',
  'e308',
  'E-320',
  '9'.repeat(30),
  '9'.repeat(500),
  '_x0000_',
  '_xD800_',
  '&#13;',
];
const TYPES = 'text text bool int4 int8 float8 numeric date timestamp time interval jsonb'.split(' ');
const OPTIONS = {
  header: [false],
  range: ['B2:C4', 'A:B'],
  null_string: ['#N/A'],
  skip_footer: [0, 1],
  decimal_separator: [','],
};
const REFUSED = 'the workbook is refused before its first row';

test(
  'a damaged workbook gives the same outcome however it arrives',
  async () => {
    await forEachSeed(runs(300), { [REFUSED]: 0.6 }, async (seed, skip) => {
      const random = seeded(seed);
      const name = random(2) ? 'xl/worksheets/sheet1.xml' : random.pick(Object.keys(PARTS));
      const zip = zipOf({ ...PARTS, [name]: damaged(PARTS[name], random) }, { stored: true });
      const bytes = random(10) ? zip : mutate(zip, random, TOKENS);
      const given = Object.entries(OPTIONS).filter(() => random(5) === 0);
      const options = parseOptions(
        'xlsx',
        Object.fromEntries(given.map(([key, values]) => [key, random.pick(values)])),
      );
      const columns = ['a', 'b', 'c'].map((column) =>
        columnOf(column, { type: random.pick(TYPES) }, { send: random(4) > 0, inferred: random(4) === 0 }),
      );
      const target = targetOf(options, columns, {
        capture: random(4) > 0,
        checkAll: !random(2),
        refuseUnknown: !random(4),
      });
      try {
        await xlsx.sample(sourceOf(bytes), options, 1e6).catch(refusal);
        const expected = await readAll(xlsx, sourceOf(bytes), target);
        assert.equal(
          await readAll(
            xlsx,
            sourceOf(bytes, () => 1 + random(30)),
            target,
          ),
          expected,
        );
        if (expected.error && expected.rows.length === 0) skip(REFUSED);
      } catch (error) {
        error.message = `seed ${seed}: ${error.message}`;
        throw error;
      }
    });
  },
  { seconds: 120 + runs(300) / 20 },
);

test('a sheet reads the same wherever a slice of its XML ends', async () => {
  const name = 'xl/worksheets/sheet1.xml';
  const target = targetOf(
    parseOptions('xlsx', {}),
    ['a', 'b', 'c'].map((column) => columnOf(column, TEXT)),
    { capture: true },
  );
  const read = (padding) => {
    const sheet = PARTS[name].replace('<sheetData>', `${' '.repeat(padding)}$&`);
    return readAll(xlsx, sourceOf(zipOf({ ...PARTS, [name]: sheet }, { stored: true })), target);
  };
  const expected = await read(0);
  assert.equal([expected.rows.length, expected.error], [4, undefined]);
  const step = runs(300) > 300 ? 1 : 7;
  for (let cut = 0; cut < PARTS[name].length; cut += step)
    assert.equal(await read(128 * 1024 - cut), expected, `at ${cut}`);
});

test.run();
