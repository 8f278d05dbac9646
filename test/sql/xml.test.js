import * as assert from 'uvu/assert';
import { fails, proxy, rows } from '../support/index.js';
import { fileTests, loaded } from '../support/load.js';
import { test } from '../support/test.js';

const inRoot = (...parts) => `<r>\n${parts.join('\n')}\n</r>`;
const malformed = (...words) => ({ error: ['22P04', ...words] });
const NESTED = inRoot('<row><a>1</a></row>', '<row><a><b>2</b></a></row>');

// biome-ignore format: one case a line
fileTests(test, 'xml', [
  ['attributes, then children with theirs', inRoot('<row><b>x</b><a u="kg">2</a></row>', '<g><row xmlns="n" Id = \'7\'><b k="v"/><c></c></row ></g><rows/>'), {}, [['@id', 'b', 'b@k', 'a', 'a@u', 'c', '_errors'], [null, 'x', null, '2', 'kg', null, null], ['7', '', 'v', null, null, '', null]]],
  ['the root as the row', '<row a="1"/>', {}, [['@a', '_errors'], ['1', null]]],
  ['references, CDATA, comments and line ends', inRoot('<row q="a\r\n&#10;&lt;>"><a> &amp;&#x1F30A;&#233;<![CDATA[<row>&amp;]]]]><!-- </a> --><?p </a>?>\r\n</a></row>'), {}, [['@q', 'a', '_errors'], ['a \n<>', ' &🌊é<row>&amp;]]\n', null]]],
  ['rows in CDATA and instructions are no rows', inRoot('<![CDATA[<row a="0"/>]]><?x <row a="0"/> ?>', '<row a="1"/>'), {}, [['@a', '_errors'], ['1', null]]],
  ['empty_as_null', inRoot('<row><a/><b><![CDATA[]]></b><c> </c></row>'), { empty_as_null: true }, [['a', 'b', 'c', '_errors'], [null, null, ' ', null]]],
  ['include_text', inRoot('<row> one <text>t</text> <![CDATA[two]]>\n</row>', '<row/>'), { include_text: true }, [['text', 'text_2', '_errors'], ['t', 'one  two', null], [null, null, null]]],
  ['declared entities', `<!DOCTYPE r [<!-- ]> --><!ENTITY e "x>&f;"><!ENTITY f 'y'>]>${inRoot('<row a="&e;"><b>&f;&amp;</b></row>')}`, {}, [['@a', 'b', '_errors'], ['x>y', 'y&', null]]],
  ['UTF-16 by its mark', Buffer.from('\uFEFF<?xml version="1.0" encoding="UTF-16"?><row a="é🌊"/>', 'utf16le'), {}, [['@a', '_errors'], ['é🌊', null]]],
  ['encoding over the declaration', Buffer.from('<?xml version="1.0" encoding="UTF-8"?><row a="é"/>', 'latin1'), { encoding: 'latin1' }, [['@a', '_errors'], ['é', null]]],

  ['invalid rows', inRoot('<row><a>1</a></row>', '<row><a><b/></a></row>', '<row><a>1</a><a>2</a></row>', '<row>t<a>1</a></row>', '<row><a>&nbsp;</a></row>', '<row><a>1</b></row>', '<row><a>1', '<row><a>2</a></row>'), {},
    [['a', '_errors'], ['1', null], [null, '<row><a><b/></a></row>'], [null, '<row><a>1</a><a>2</a></row>'], [null, '<row>t<a>1</a></row>'], [null, '<row><a>&nbsp;</a></row>'], [null, '<row><a>1</b></row>'], [null, '<row><a>1'], ['2', null]]],
  ['with no column for them', NESTED, { invalid_row_column: '' }, malformed('line 3', 'nested')],
  ["nested => 'json'", inRoot('<row><a>1</a><n k="&lt;"><constructor>x</constructor><m>1</m><m><![CDATA[&]]></m></n><t>p</t><z/><t i="1">q</t></row>', '<row><n>s</n><t>r</t></row>'), { nested: 'json' }, {
    types: ['bigint', 'jsonb', 'jsonb', 'text', 'text'],
    result: [['a', 'n', 't', 'z', '_errors'], ['1', '{"m": ["1", "&"], "@k": "<", "constructor": "x"}', '["p", {"@i": "1", "#text": "q"}]', '', null], [null, '"s"', '"r"', null, null]],
  }],
  ['listed columns, with the others not read', inRoot('<row ID="1"><n><x/></n><p> 2.5 </p></row>', '<row><p>x</p></row>'), { columns: '"@id" int, p numeric' }, [['@id', 'p', '_errors'], ['1', '2.5', null], [null, null, '<row><p>x</p></row>']]],

  ['no such element', inRoot('<item><t/></item>', '<item><t/></item>', '<one/>'), {}, malformed('"row"', 'item (2), t (2).', 'row_element')],
  ['nor with listed columns', inRoot('<item/>', '<item/>'), { columns: 'a int' }, malformed('item (2)')],
  ['an empty root with listed columns', '<r/>\n', { columns: 'a int' }, [['a', '_errors']]],
  ['a file that is not XML', 'a,b', { columns: 'a int' }, malformed('no XML elements')],
  ['a file cut off between rows', '<r><g><row a="1"/></g>\n<g><row a="2"/>', {}, malformed('"g"', 'cut off')],
  ['a file cut off in a tag', '<r><row a="1"/>\n</r', {}, malformed('line 2', 'cut off')],
  ['tags around the rows that do not match', '<r><g><row a="1"/><row a="2"/>\n</h></r>', {}, malformed('line 2', '"h"')],
]);

test('NULLs of invalid rows do not pass unseen', async () => {
  const from = await loaded('xml', NESTED);
  await fails(`SELECT a FROM ${from}`, '22P04', 'line 3', 'invalid_row_column', 'nested =>');
  await fails(`SELECT count(*) FROM ${from} WHERE a = '1'`, '22P04', 'line 3');
  assert.equal(await rows(`SELECT count(*) FROM ${from}`), [['2']]);
  assert.equal(await rows(`SELECT a FROM ${from} WHERE _errors IS NULL`), [['1']]);
  assert.equal(await rows(`SELECT a FROM ${await loaded('xml', NESTED, { invalid_row_column: '_errors' })}`), [
    ['1'],
    [null],
  ]);
  await fails(`SELECT * FROM ${from.replace(/'\)$/, "'::text)")} AS t(a text)`, '22P04', 'line 3');
});

test('external entities are never fetched', async () => {
  const from = await loaded(
    'xml',
    `<!DOCTYPE r SYSTEM "${proxy.endpoint}/mybucket/dtd" [<!ENTITY e SYSTEM "${proxy.endpoint}/mybucket/data.csv">]><r><row><a>&e;</a></row></r>`,
  );
  await fails(`SELECT a FROM ${from}`, '22P04', 'external');
  assert.equal(
    proxy.requests.filter(({ key }) => !key.startsWith('loaded/')),
    [],
  );
});

test.run();
