// Which elements of an XML file are its rows, and which of their parts are fields.
import { gzipSync } from 'node:zlib';
import * as assert from 'uvu/assert';
import { fails, put, rows, value } from '../support/index.js';
import { call, fileTests, lines, loaded, splitEvery } from '../support/load.js';
import { test } from '../support/test.js';

const XSI = 'http://www.w3.org/2001/XMLSchema-instance';
const book = (id) => `<book><id>${id}</id></book>`;
const BOOKS = `${book(1)}\n${book(2)}`;
const ROWS = BOOKS.replaceAll('book', 'row');
const valid = (header, ...found) => [[...header, '_errors'], ...found.map((row) => [...row, null])];
const IDS = valid(['id'], ['1'], ['2']);
const JSONB = { nested: 'json' };
const malformed = (...words) => ({ error: ['22P04', ...words] });
const UNDECIDED = malformed('row_element', 'book (2)');
const field = (name, text) => `<field name="${name}">${text}</field>`;

// biome-ignore format: one case a line
fileTests(test, 'xml', [
  ['the element that repeats', `<!DOCTYPE c [<!ENTITY e "<row/>">]><c v="1"><head/><list n="2">${BOOKS}<!-- <row> --><hr/></list><end xmlns="n"></end></c>`, {}, IDS],
  ['the outermost one', '<c><b><t>1</t><t>2</t></b><b><t>3</t></b></c>', JSONB, valid(['t'], ['["1", "2"]'], ['"3"'])],
  ['with listed columns', `<c>${BOOKS}</c>`, { columns: 'id int' }, IDS],
  ['with no root', BOOKS, {}, IDS],
  ['with a malformed row', `<c><book><id>9</book>${book(1)}</c>`, {}, [['id', '_errors'], [null, '<book><id>9</book>'], ['1', null]]],
  ['a row element wins', `<c>${BOOKS}<row><id>7</id></row></c>`, {}, valid(['id'], ['7'])],
  ['a given row_element is obeyed', `<c>${BOOKS}</c>`, { row_element: 'row' }, UNDECIDED],
  ['two elements repeat', `<c>${BOOKS}<cd n="1"/><cd n="2"/></c>`, {}, UNDECIDED],
  ['data before', `<c><title>t</title>${BOOKS}</c>`, {}, UNDECIDED],
  ['data after, further out', `<c><l>${BOOKS}</l><total n="2"/></c>`, {}, UNDECIDED],
  ['text between', `<c>${book(1)} and ${book(2)}</c>`, {}, UNDECIDED],
  ['two lists', `<c><new>${book(1)}</new><old>${book(2)}</old></c>`, {}, UNDECIDED],
  ['nothing repeats', `<c>${book(1)}</c>`, {}, malformed('No element repeats', 'row_element')],

  ['a wrapper named like its rows', `<r><row>\n${ROWS}\n</row></r>`, {}, IDS],
  ['around one row', '<row><row id="1"/></row>', JSONB, valid(['@id'], ['1'])],
  ['with a given name', `<book n="2">${BOOKS}</book>`, { row_element: 'book' }, IDS],
  ['with a name that is found', `<book><list>${BOOKS}</list></book>`, {}, IDS],
  ['no wrapper: a field named like its row', '<r><row><row>5</row></row></r>', {}, valid(['row'], ['5'])],
  ['no wrapper: a tree', '<row id="1"><row id="2"/><row id="3"/></row>', JSONB, valid(['@id', 'row'], ['1', '[{"@id": "2"}, {"@id": "3"}]'])],
  ['no wrapper: it repeats', '<r><row><row a="1"/></row><row><row a="2"/></row></r>', {}, valid(['row', 'row@a'], ['', '1'], ['', '2'])],
  ['no wrapper: a column asks for its child', `<r><row>${ROWS}</row></r>`, { columns: '"row" jsonb', ...JSONB }, valid(['row'], ['[{"id": "1"}, {"id": "2"}]'])],

  ['xsi:nil', `<r xmlns:xsi="${XSI}"><row><a xsi:nil="true"/><b xsi:nil='1' u="kg"> </b><c xsi:nil="false"/><d xsi:nil="true">x</d></row></r>`, {}, valid(['a', 'b', 'b@u', 'c', 'd'], [null, null, 'kg', '', 'x'])],
  ['with another prefix', `<r><row><a i:nil="true" xmlns:i="${XSI}"/><b/></row></r>`, {}, valid(['a', 'b'], [null, ''])],
  ['a nil of another namespace, or of none', '<r xmlns:n="urn:n"><row><a n:nil="1"/><b nil="1"/></row></r>', {}, valid(['a', 'a@n:nil', 'b', 'b@nil'], ['', '1', '', '1'])],
  ['a column for xsi:nil itself', '<row><a xsi:nil="true"/></row>', { columns: 'a int, "a@xsi:nil" text' }, valid(['a', 'a@xsi:nil'], [null, 'true'])],
  ['xsi:nil in jsonb', '<r><row><a><b xsi:nil="true"/></a></row><row><a xsi:nil="true"/></row><row><a xsi:nil="true"/><a>x</a></row></r>', JSONB, valid(['a'], ['{"b": null}'], [null], ['[null, "x"]'])],

  ['named fields', `<r><row>${field('id', 1)}<field u="kg" name='R&amp;D cost'>x</field></row><row><field name="R&amp;D cost" xsi:nil="true" />${field('id', 2)}</row></r>`, {}, valid(['id', 'r&d cost', 'r&d cost@u'], ['1', 'x', 'kg'], ['2', null, null])],
  ['one to a row', `<r><row>${field('id', 1)}</row><row>${field('id', 2)}</row></r>`, {}, IDS],
  ['one named field', `<row>${field('field', 'x')}${field('id', 1)}</row>`, { columns: 'field text' }, valid(['field'], ['x'])],
  ['repeated and nested ones', `<row>${field('t', 'a')}${field('id', 1)}${field('t', '<b>c</b>')}</row>`, JSONB, valid(['t', 'id'], ['["a", {"b": "c"}]', '1'])],
  ['a field that is data', `<r><row><id>1</id>${field('North', 'oats')}</row></r>`, {}, valid(['id', 'field', 'field@name'], ['1', 'oats', 'North'])],
  ['columns for field itself', `<row>${field('id', 1)}</row>`, { columns: 'field int, "field@name" text' }, valid(['field', 'field@name'], ['1', 'id'])],

  ['no listed column', `<r>${ROWS}</r>`, { columns: 'title text' }, { error: ['42703', '"title"', '"id"', 'row_element'] }],
  ['an attribute listed as a child', '<row id="1"><n>2</n></row>', { columns: 'id int, n int' }, { error: ['42703', '"@id"'] }],
  ['only its own text', '<row a="1">t</row>', { columns: 'text text', include_text: true }, valid(['text'], ['t'])],
]);

/** Longer than the head that a guess is made from. */
const MANY = 12_000;
const LONG = lines(MANY, (index) => `<book><id>${index}</id><pad>${'x'.repeat(80)}</pad></book>`);
const count = async (content, args) => `SELECT count(*) FROM ${await loaded('xml', content, args)}`;

test('the rest of a large file may contradict its head', async () => {
  await splitEvery(100_000);
  for (const content of [`<c>${LONG}<end/></c>`, gzipSync(`<c>${LONG}</c>`), `<book>${LONG}</book>`])
    assert.is(await value(await count(content)), `${MANY}`);
  for (const rest of ['<cd>1</cd></l>', '<cd n="1"/></l>', 'text</l>', `</l><l>${BOOKS}</l>`, `<g>${BOOKS}</g></l>`])
    await fails(await count(`<c><l>${LONG}${rest}</c>`), '22P04', `line ${MANY + 1}`, 'row_element');
  const wrapped = (rest) => count(`<c><book>${LONG}</book>${rest}</c>`, { row_element: 'book' });
  await fails(await wrapped(`<book>${BOOKS}</book>`), '22P04', `line ${MANY + 1}`);
  assert.is(await value(await wrapped('<total>2</total>')), `${MANY}`);
  assert.is(await value(await count(`<c>${LONG}<cd>1</cd></c>`, { row_element: 'book' })), `${MANY}`);
});

let folders = 0;
async function all(contents, args) {
  const folder = `xml-rows/${++folders}/`;
  for (const [index, content] of contents.entries()) await put(`${folder}${index}.xml`, content);
  return `SELECT id FROM ${call('xml_load', `s3://mybucket/${folder}`, args)}`;
}

test('a folder has one row element', async () => {
  const books = `<c>${BOOKS}</c>`;
  for (const args of [{}, { columns: 'id int' }]) {
    const found = await rows(await all([`<c>${book(7)}</c>`, '<c n="0"><l/></c>', books, book(8)], args));
    assert.equal(found.flat(), ['7', '1', '2', '8']);
    for (const other of [`<c>${ROWS}</c>`, '<error>denied</error>', `<c><t>x</t>${book(3)}</c>`])
      await fails(await all([books, other], args), '22P04', '1.xml', 'row_element');
    await fails(await all([`<c>${ROWS}</c>`, books], args), '22P04', '1.xml', '"book"');
    assert.equal((await rows(await all([`<r><row>${ROWS}</row></r>`, '<r><row/></r>'], args))).flat(), ['1', '2']);
  }
});

test.run();
