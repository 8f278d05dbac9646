// Lines that are not rows, and the near misses that are.
import { gzipSync } from 'node:zlib';
import * as assert from 'uvu/assert';
import { cli, fails, proxy, put, rows, sharedPostgres, value } from '../support/index.js';
import { call, fileTests, lines, loaded, splitEvery } from '../support/load.js';
import { test } from '../support/test.js';

/** A result, written as lines with bars between the cells. An empty cell is NULL. */
const grid = (...all) => all.map((line) => line.split('|').map((cell) => cell || null));
const numbered = (...all) => [all[0].split('|').map((_, index) => `column_${index + 1}`), ...grid(...all)];
const stops = (...words) => ({ error: ['22P04', ...words] });
const above = (result) => ({ result, notice: 'skipped the lines above the header' });
const under = (result) => ({ result, notice: 'skipped the lines under the header' });
const below = (result) => ({ result, notice: 'skipped the lines below the last row' });

const SALES = 'shop,sales\nElm,10\nOak,20\n';
const SOLD = ['shop|sales', 'Elm|10', 'Oak|20'];
const BANK = 'day,memo,amount\n2024-01-02,pay,50.00\n2024-01-03,fee,-1.50\n';
const BOOKED = grid('day|memo|amount', '2024-01-02|pay|50.00', '2024-01-03|fee|-1.50');

// biome-ignore format: one case a line
fileTests(test, 'csv', [
  ['no header', '1,10.5,fig\n2,20.5,yam\n', {}, numbered('1|10.5|fig', '2|20.5|yam')],
  ['no header, over counting numbers', '1,2,3\n4,5,6\n', {}, numbered('1|2|3', '4|5|6')],
  ['no header, and one row', 'fig,2024-01-02\n', {}, numbered('fig|2024-01-02')],
  ['no header, and one column', '5\n7\n', {}, numbered('5', '7')],
  ['no header, and a missing value', 'NA,5\n1,6\n2,7\n', { infer_types: false }, numbered('NA|5', '1|6', '2|7')],
  ['no header, and years as values', 'Ann,1990,2020\nBo,1985,2001\n', {}, numbered('Ann|1990|2020', 'Bo|1985|2001')],
  ['no header, and an amount like a year', 'RSW,1874\nRSW,149\n', {}, numbered('RSW|1874', 'RSW|149')],
  ['no header, and numbers with one space between', '1 2.5 20\n2 3.5 22\n', {}, numbered('1 2.5 20', '2 3.5 22')],
  ['no header, over addresses', 'Ann,a@x.org\nBo,b@y.org\n', {}, numbered('Ann|a@x.org', 'Bo|b@y.org')],
  ['no header, with listed columns', '1,x\n2,y\n', { columns: 'n int, t text' }, grid('n|t', '1|x', '2|y')],
  ['no header, with too few listed', '1,5\n2,6\n', { columns: 'amount int' }, { error: ['42703', 'no header', 'header => false'] }],
  ['numbered columns keep a first row of text', 'fig,red\nyam,tan\n', { columns: 'column_1 text, column_2 text' }, numbered('fig|red', 'yam|tan')],
  ['numbered columns refuse a header', 'id,n\n1,2\n', { columns: 'column_1 text, column_2 text' }, stops('line 1', 'header')],
  ['listed columns that name the first line', '7,9\n1,2\n', { columns: '"9" int, "7" int' }, grid('9|7', '2|1')],
  ['header => true is obeyed', '1,x\n1,x\n', { header: true, skip_after_header: 0 }, grid('1|x', '1|x')],
  ['a header of years', 'crop,2023,2024\nfig,5,7\nyam,3,1\n', {}, grid('crop|2023|2024', 'fig|5|7', 'yam|3|1')],
  ['a header with one year', 'country,2023\nPeru,5\n', {}, grid('country|2023', 'Peru|5')],
  ['a header of dates', 'crop,2024-01-01\nfig,5\n', {}, grid('crop|2024-01-01', 'fig|5')],
  ['a header of positions', '0,1,2\n5,3,8\n7,7,1\n', {}, grid('0|1|2', '5|3|8', '7|7|1')],
  ['a header of positions over an index', ',0\n0,1.5\n1,2.5\n', {}, grid('column_1|0', '0|1.5', '1|2.5')],
  ['a header of steps', '400,410,420,430\n3,1,4,1\n', {}, grid('400|410|420|430', '3|1|4|1')],
  ['a header of quoted numbers', '"7","3"\n1,2\n', {}, grid('7|3', '1|2')],
  ['a year or an amount', 'rent,2000\nfood,300\n', {}, stops('line 1', 'header => true', 'header => false')],
  ['a name or a stray word', 'oops,1.5,0.5\n1,2.5,3.5\n2,0.5,1.5\n', {}, stops('line 1', 'header')],
  ['text of which one cell recurs often', 'Ann,Lee,Oslo\nBo,Ray,Oslo\nCy,Day,Rome\nDi,Fox,Oslo\n', {}, stops('line 1', 'header => false')],
  ['a name that recurs once', 'first,last\nAnn,last\nBo,Ray\n', {}, grid('first|last', 'Ann|last', 'Bo|Ray')],
  ['a name that recurs beside a common one', 'name,kind\na,kind\nb,kind\n', {}, grid('name|kind', 'a|kind', 'b|kind')],
  ['text that all recurs', 'red,big\nred,small\ntan,big\n', {}, stops('line 1', 'header')],

  ['a padded title over text', 'Staff,,\nfirst,last,town\nA,B,C\n', {}, above(grid('first|last|town', 'A|B|C'))],
  ['a title wider than the table', 'Sales, by shop, in May\nshop,sales\nElm,10\nOak,20\n', {}, above(grid(...SOLD))],
  ['a title as wide as the table', 'Sales, May\nshop,amount\nElm,10\nOak,20\n', {}, stops('line 2', 'skip_rows => 1')],
  ['a header with one name, over values', 'id,,\n1,2,3\n', {}, grid('id|column_2|column_3', '1|2|3')],

  ['a repeated header', `${SALES}shop,sales\r\nAsh,5\n\uFEFFshop,sales\n`, {}, { result: grid(...SOLD, 'Ash|5'), types: ['text', 'bigint'] }],
  ['a repeated header, kept', 'a,b\nx,y\na,b\n', { skip_after_header: 0 }, grid('a|b', 'x|y', 'a|b')],
  ['a repeated name above numbers', 'n\n1\n2\n3\nn\n4\n', {}, grid('n', '1', '2', '3', '4')],
  ['a value that equals its one name', 'word\nfig\nword\n', {}, grid('word', 'fig', 'word')],
  ['a row that equals a header of years', '2023,2024\n1,2\n2023,2024\n', {}, grid('2023|2024', '1|2', '2023|2024')],

  ['units', 'site,speed,heat\n,m/s,[°C]\nA,1.5,20\n', {}, { ...under(grid('site|speed|heat', 'A|1.5|20')), types: ['text', 'numeric', 'bigint'] }],
  ['units under each repeated header', 't,m\ns,kg\n1,2\nt,m\ns,kg\n3,4\n', {}, under(grid('t|m', '1|2', '3|4'))],
  ['a ruled line', 'shop,sales\n----,-----\nElm,10\nOak,20\n', {}, under(grid(...SOLD))],
  ['units that are not well known', 'a,b\nfurlongs,firkins\n1,2\n3,4\n', {}, stops('line 2', 'skip_after_header => 1', 'skip_rows => 1')],
  ['skip_after_header', 'a,b\nfurlongs,"x\n\n1,2\n', { skip_after_header: 2 }, grid('a|b', '1|2')],
  ['skip_after_header => 0', 'a,b\ns,kg\n1,2\n', { skip_after_header: 0 }, grid('a|b', 's|kg', '1|2')],
  ['a grade that is also a unit', 'room,grade\nEast,A\nWest,B\n', {}, grid('room|grade', 'East|A', 'West|B')],
  ['a first row of missing values', 'a,b\nn/a,?\n1,2\n', { infer_types: false }, grid('a|b', 'n/a|?', '1|2')],
  ['a first row with one word', 'who,score\nAnn,absent\nBo,5\nCy,6\n', {}, grid('who|score', 'Ann|absent', 'Bo|5', 'Cy|6')],
  ['a first row whose words recur', 'a,b\nheld,held\n1,2\nheld,4\n', {}, grid('a|b', 'held|held', '1|2', 'held|4')],
  ['years under group labels', 'Crop,Yield,Yield\nName,2023,2024\nfig,1.5,2.5\n', {}, stops('line 2', 'skip_rows => 1')],

  ['a total', `${SALES}Total,30\n`, {}, below(grid(...SOLD))],
  ['a total in its own spelling', 'k;v;w\nx;1.200,50;1\ny;-0,25;2\n\nGesamt:;1.200,25;3', { infer_types: false }, below(grid('k|v|w', 'x|1.200,50|1', 'y|-0,25|2'))],
  ['a total below spellings that must be settled', 'day;n\n01.01.2024;1\n13.02.2024;1,5\nSumme;2,5\n', { columns: 'day date, n numeric' }, below(grid('day|n', '2024-01-01|1', '2024-02-13|1.5'))],
  ['a total under numbers', 'year,n\n2023,1\n2024,2\nTOTAL,3\n\n', {}, { ...below(grid('year|n', '2023|1', '2024|2')), types: ['bigint', 'bigint'] }],
  ['a total above notes', `${SALES}Total,30\n\nSource: the tills\n`, {}, below(grid(...SOLD))],
  ['a total that differs', `${SALES}Total,17\n`, {}, stops('line 4', '17', '30', 'skip_footer => 1', 'skip_footer => 0')],
  ['a total that differs, above notes', `${SALES}\nTotal,17\n\nSource: the tills\n`, {}, stops('line 5', 'skip_footer => 3', 'skip_footer => 1')],
  ['a total with one sum that differs', 'k,v,w\nx,1,1\ny,2,2\nTotal,3,4\n', {}, stops('line 4', 'skip_footer')],
  ['a total with no numbers', `${SALES}Total,\n`, {}, stops('line 4', 'cannot be checked')],
  ['a total below subtotals', `${SALES}Subtotal,30\nAsh,5\nSubtotal,5\nTotal,35\n`, {}, stops('line 7', 'WHERE')],
  ['a subtotal at the end', `${SALES}Subtotal,30\nAsh,5\nSubtotal,5\n`, {}, stops('line 6', 'skip_footer')],
  ['a total above an average', `${SALES}Total,30\nAverage,15\n`, {}, stops('line 4', 'skip_footer => 2')],
  ['a total above a padded note', `${SALES}Total,30\nSource: the tills,\n`, {}, below(grid(...SOLD))],
  ['a total above an unknown line', `${SALES}Total,30\nDraft,\n`, {}, stops('line 4', 'skip_footer => 2')],
  ['a total whose label is not first', 'firm,shop,n\nUs,Elm,1\nUs,Oak,2\nUs,Total,3\n', {}, stops('line 4', 'skip_footer')],
  ['a total whose label is last', 'n,file\n10,a\n20,b\n30,total\n', {}, stops('line 4', 'skip_footer')],
  ['sums with no label', `${SALES},30\n`, {}, stops('line 4', 'skip_footer => 1')],
  ['sums with a longer label', `${SALES}All shops,30\n`, {}, stops('line 4', 'skip_footer => 1')],
  ['a last row that only lacks a label', `${SALES},31\n`, {}, grid(...SOLD, '|31')],
  ['a last row that happens to be the sum', `${SALES}Ash,30\n`, {}, grid(...SOLD, 'Ash|30')],
  ['a name that begins with Total', `${SALES}Total Recall,7\n`, {}, grid(...SOLD, 'Total Recall|7')],
  ['a category named Total', 'sex,n\nMen,1\nTotal,1\nMen,2\nTotal,2\n', {}, grid('sex|n', 'Men|1', 'Total|1', 'Men|2', 'Total|2')],
  ['Total in a table of text', 'firm,home\nEni,Rome\nTotal,Paris\n', {}, grid('firm|home', 'Eni|Rome', 'Total|Paris')],
  ['Total in one column', 'firm\nEni\n\nTotal\n', {}, grid('firm', 'Eni', '', 'Total')],
  ['a total on the first row', 'shop,sales\nTotal,30\nElm,10\nOak,20\n', {}, under(grid(...SOLD))],
  ['a first row named Total', 'shop,sales\nTotal,7\nElm,10\n', {}, grid('shop|sales', 'Total|7', 'Elm|10')],

  ['a balance after a gap', `${BANK}\n,Closing balance,48.50\n`, {}, below(BOOKED)],
  ['a balance with no gap', `${BANK}Closing balance,,48.50\n`, {}, stops('line 4', 'skip_footer => 1')],
  ['prose after gaps', `${BANK}\nAmounts are in euros, before tax\nConfidential\n\nPrinted: 2024-02-01,,\n`, {}, below(BOOKED)],
  ['an end marker', `${BANK}*** End of report ***,,\r\n`, {}, below(BOOKED)],
  ['a count of rows', `${BANK}(2 rows)\n`, {}, below(BOOKED)],
  ['an unknown last line', `${BANK}T0002\n`, {}, stops('line 4', 'skip_footer')],
  ['lines that each follow a gap', `${SALES}\nTotal,30\n\nAll sums are before tax\n\n(c) Us\n`, {}, below(grid(...SOLD))],
  ['an average after a gap', `${SALES}\nAverage,15\n`, {}, stops('line 5', 'skip_footer => 1')],
  ['a remark that begins like a note', 'remark,by\nfine,Ann\nNote: late,\n', {}, grid('remark|by', 'fine|Ann', 'Note: late|')],
  ['a row after a gap', `${SALES}\nAsh,5\n`, {}, grid(...SOLD, 'Ash|5')],
  ['a row with no value after a gap', `${SALES}\nNew Ash,\n`, {}, grid(...SOLD, 'New Ash|')],
  ['a row cut off after a gap', `${BANK}\n2024-01-04,late fee`, {}, stops('line 5', '2 fields')],
  ['a row named End', `${SALES}End,\n`, {}, grid(...SOLD, 'End|')],
  ['a second table', `${SALES}\nday,visits\nMon,4\n`, {}, stops('line 5', 'skip_footer => 2')],
  ['a footer inside a quoted value', 'k,v\n1,"x\n\nSource: y\nEND"\n', {}, [['k', 'v'], ['1', 'x\n\nSource: y\nEND']]],
  ['skip_footer', `${SALES}Ash,5\r"x\r\n\n`, { skip_footer: 2 }, grid(...SOLD)],
  ['skip_footer past the first row', SALES, { skip_footer: 9 }, grid('shop|sales')],
  ['skip_footer => 0', `${SALES}Total,30\n`, { skip_footer: 0 }, grid(...SOLD, 'Total|30')],
  ['a footer in UTF-16', Buffer.from(`\uFEFF${SALES}合計,30\n\nNote: 🌊\n`, 'utf16le'), { encoding: 'UTF-16' }, below(grid(...SOLD))],
  ['a footer in Latin-1', Buffer.from(`${SALES}Total général,30\n`, 'latin1'), { encoding: 'latin1' }, below(grid(...SOLD))],
  ['a footer in gzip', gzipSync(`${SALES}Total,30\n`), {}, below(grid(...SOLD))],

  ['row names', '"h","w"\n"r1",170,65\n"r2",181,80\n', {}, grid('column_1|h|w', 'r1|170|65', 'r2|181|80')],
  ['row names beside one column', '"h"\n"1",170\n"2",181\n', {}, grid('column_1|h', '1|170', '2|181')],
  ['row names and spaces', '"h" "w"\n"r1" 170 "a b"\n"r2" 181 "c"\n', {}, grid('column_1|h|w', 'r1|170|a b', 'r2|181|c')],
  ['row names that repeat', '"h","w"\n"r",170,65\n"r",181,80\n', {}, stops('line 2', 'one field short', 'row_names')],
  ['row names with no quotes', 'h,w\nr1,170,65\n', {}, stops('line 2', 'one field short', 'row_names')],
  ['row_names => true', 'h,w\nr1,170,65\n', { row_names: true }, grid('column_1|h|w', 'r1|170|65')],
  ['row_names => false', '"h","w"\n"r1",170,65\n', { row_names: false }, stops('line 2', '3 fields, not 2')],
  ['a trailing delimiter is no row name', '"h","w"\n"x",1,\n"y",2,\n', {}, grid('h|w', 'x|1', 'y|2')],
]);

const COUNT = 100_000;
const SUM = String((COUNT * (COUNT - 1)) / 2);
const LARGE = lines(COUNT, (index) => `${index},shop ${index},${index}`, 'id,shop,sales\n');
const summary = (from) => rows(`SELECT count(*), sum(sales), pg_typeof(min(id)) FROM ${from}`);

test('a total below a large file is checked, however the file is stored', async () => {
  for (const pack of [String, gzipSync]) {
    const from = (last, args) => loaded('csv', pack(LARGE + last), args);
    assert.equal(await summary(await from(`Total,,${SUM}\n`, { sample_size: '200kB' })), [[`${COUNT}`, SUM, 'bigint']]);
    assert.is(await value(`SELECT count(*) FROM ${await from(`,,${Number(SUM) + 1}\n`)}`), `${COUNT + 1}`);
    for (const last of ['Total,,5\n', `,,${SUM}\n`])
      await fails(`SELECT count(*) FROM ${await from(last)}`, '22P04', `line ${COUNT + 2}`, 'skip_footer => 1');
  }
});

test('a category named Total is kept, however far apart its rows are', async () => {
  const from = await loaded('csv', `${LARGE.replace('shop 7,', 'Total,')}0,Total,5\n`);
  assert.is(await value(`SELECT count(*) FROM ${from} WHERE shop = 'Total'`), '2');
});

test('skip_footer may cover many lines', async () => {
  for (const pack of [String, gzipSync]) {
    const from = await loaded('csv', pack(LARGE), { skip_footer: COUNT - 1000 });
    assert.equal(await summary(from), [['1000', '499500', 'bigint']]);
  }
});

test('a footer costs a small file no request, and a large one one', async () => {
  let files = 0;
  const requests = async (content, args) => {
    const key = `footer-cost/${++files}.csv`;
    await rows(`SELECT count(*) FROM ${call('csv_load', await put(key, content), { columns: 'sales text', ...args })}`);
    return proxy.gets(key);
  };
  const extra = async (content, counts = () => true) =>
    (await requests(content)).filter(counts).length -
    (await requests(content, { skip_footer: 0 })).filter(counts).length;
  // A decompressor reads ahead of a sample by a varying amount, so only the passes over its file are counted.
  const startsPass = ({ range }) => range.startsWith('bytes=0-');
  assert.is(await extra(`${SALES}Total,30\n`), 0);
  assert.is(await extra(gzipSync(`${LARGE}Total,,${SUM}\n`), startsPass), 0);
  assert.is(await extra(`${LARGE}END,,\n`), 1);
});

test('shards and LIMIT leave the footer out', async () => {
  const path = await put(
    'footer-shards/a.csv',
    `${lines(20, (index) => `s${index},1`, 'shop,sales\n')}Total,20\n\nNote: a long one\n`,
  );
  await splitEvery(14);
  for (const of of [2, 3, 17]) {
    const shards = Array.from(
      { length: of },
      (_, index) => `SELECT * FROM ${call('csv_load', path, { shard: `${index + 1}/${of}` })}`,
    );
    assert.equal(await rows(`SELECT count(*), sum(sales) FROM (${shards.join(' UNION ALL ')}) AS s`), [['20', '20']]);
  }
  assert.is((await rows(`SELECT * FROM ${call('csv_load', path)} LIMIT 21`)).length, 20);
});

test('ingest and s3file load leave out what is not a row', async () => {
  const path = await put('footer-ingest/a.csv', 'Sales,\n\nshop,sales\n,EUR\nElm,10\nOak,20\nTotal,30\n');
  await rows('CREATE TABLE footer_ingest (shop text, sales int)');
  await rows(`SELECT * FROM s3file.ingest('footer_ingest', '${path}')`);
  const { status, stderr } = await cli(['load', path, '--into', 'footer_ingest'], {
    env: (await sharedPostgres()).env,
  });
  assert.is(status, 0, stderr);
  assert.equal(await rows('SELECT count(*), sum(sales) FROM footer_ingest'), [['4', '60']]);
});

test('a view remembers whether its files have a header', async () => {
  const view = async (name, first, later) => {
    const path = await put(`header-views/${name}.csv`, first);
    await rows(`CREATE VIEW ${name} AS SELECT * FROM ${call('csv_load', path, { infer_types: false })}`);
    await put(`header-views/${name}.csv`, later);
    return `SELECT * FROM ${name}`;
  };
  assert.equal(await rows(await view('had_none', 'x,1\ny,2\n', 'fig,red\nyam,tan\n')), grid('fig|red', 'yam|tan'));
  await fails(await view('had_one', SALES, 'Elm,10\nOak,20\n'), '22P04', 'line 1', 'header');
});

test.run();
