import iconv from 'iconv-lite';
import * as assert from 'uvu/assert';
import { fails, put, rows, value } from '../support/index.js';
import { call, fileTests, lines, loaded } from '../support/load.js';
import { test } from '../support/test.js';

const AB = [
  ['a', 'b'],
  ['1', 'x'],
  ['2', 'y'],
];
const ABC = [
  ['id', 'name', 'qty'],
  ['1', 'x', '5'],
  ['2', 'y', '6'],
];
const KEEP = { invalid_row_column: 'bad' };
const skipping = (result, notice = 'skipped the lines above') => ({ result, notice });
const malformed = (...words) => ({ error: ['22P04', ...words] });

// biome-ignore format: one case a line
fileTests(test, 'csv', [
  ['commas', 'a,b\n1,x\n2,y', {}, AB],
  ['tabs', 'a\tb\r\n1\tx\r\n2\ty\r\n', {}, AB],
  ['bars', 'a|b\r1|x\r2|y\r', {}, AB],
  ['a named tab', 'a\tb\n1\tx\n2\ty\n', { delimiter: '\\t' }, AB],
  ['a delimiter of several characters', 'a§§b\n1§§x§\n"2"§§y\n', { delimiter: '§§' }, [['a', 'b'], ['1', 'x§'], ['2', 'y']]],
  ['semicolons win a tie', 'a;b,c\n1;x,y\n', {}, [['a', 'b,c'], ['1', 'x,y']]],
  ['semicolons inside quotes are no delimiter', '1,"x;y"\n2,"y;z"\n', { header: false }, [['column_1', 'column_2'], ['1', 'x;y'], ['2', 'y;z']]],
  ['semicolons in the values of a comma file', 'a,b\n1,x;y;z\n2,y;z;w\n3,z;w;v\n', {}, [['a', 'b'], ['1', 'x;y;z'], ['2', 'y;z;w'], ['3', 'z;w;v']]],
  ['one column with quoted commas', 'name\n"Ash, A"\n"Elm, E"\n', {}, [['name'], ['Ash, A'], ['Elm, E']]],
  ['one column whose last lines have commas', 'note\nfine\nlate\nok\nwet, cold\nhot, dry\n', {}, [['note'], ['fine'], ['late'], ['ok'], ['wet, cold'], ['hot, dry']]],
  ['one column whose every value has a comma', 'name\nAsh, A\nElm, E\n', {}, malformed('line 2', 'delimiter')],
  ['a space after every delimiter', 'a, b, c\n1, "x, y",\n2,, z\n', {}, [['a', 'b', 'c'], ['1', 'x, y', null], ['2', null, 'z']]],
  ['a space after every delimiter but those before quotes', 'a, b\n1,"x, y"\n2, 3" z\n', {}, [['a', 'b'], ['1', 'x, y'], ['2', '3" z']]],
  ['a space after only some is data', 'a,b\n1, x\n2,y\n', {}, [['a', 'b'], ['1', ' x'], ['2', 'y']]],
  ['trim_spaces', 'a,b\n 1 ,  " x" \n2,  \n', { trim_spaces: true }, [['a', 'b'], ['1', ' x'], ['2', null]]],
  ['control-A, as Hive writes it', 'a\x01b\n1\x01x,z\n2\x01y,z\n', {}, [['a', 'b'], ['1', 'x,z'], ['2', 'y,z']]],
  ['control-A by its escape', 'a\x01b\n1\x01x\n2\x01y\n', { delimiter: '\\x01' }, AB],
  ['carets', 'a^b\n1^x\n2^y\n', {}, AB],
  ['carets that are powers', 'term\nx^2\ny^3\nz^4\n', {}, [['term'], ['x^2'], ['y^3'], ['z^4']]],
  ['a caret in every line of a comma file', 'a,m^2\n1,x^2\n', {}, [['a', 'm^2'], ['1', 'x^2']]],
  ['single quotes around all text', "'a','b'\n1,'x, ''z'''\n2,'y;\nz'\n3,NULL\n", { infer_types: false }, [['a', 'b'], ['1', "x, 'z'"], ['2', 'y;\nz'], ['3', 'NULL']]],
  ['single quotes around only some', "'a','b'\n1,'x'\n2,y\n", {}, [["'a'", "'b'"], ['1', "'x'"], ['2', 'y']]],
  ['apostrophes', "a,b\n'tis,'90s\n'twas,'80s\n", {}, [['a', 'b'], ["'tis", "'90s"], ["'twas", "'80s"]]],
  ['single quotes, when double ones are named', "'a','b'\n1,'x'\n", { quote: '"' }, [["'a'", "'b'"], ['1', "'x'"]]],
  ['cells that Excel is to keep as text', '="a",b\n="007",="x,y"\n="",z\n="08",="w"', {}, [['a', 'b'], ['007', 'x,y'], ['', 'z'], ['08', 'w']]],
  ['other formulas', 'a,b\n="x"&"y",=A1\n"=""7""",k="v"\n', {}, [['a', 'b'], ['="x"&"y"', '=A1'], ['="7"', 'k="v"']]],
  ['aligned columns', ' id name   qty\n  1 x        5 \r\n\n  2 y        6', {}, ABC],
  ['aligned columns with no header', '1   10.5\n2    9.5\n', {}, [['column_1', 'column_2'], ['1', '10.5'], ['2', '9.5']]],
  ['aligned columns with commas in them', 'a      b\nx,y    1\nz,w    2\n', {}, [['a', 'b'], ['x,y', '1'], ['z,w', '2']]],
  ['aligned values that hold spaces', 'town       n\nElm Bay    1\nOak        2\n', {}, malformed('aligned', 'txt_load')],
  ['aligned values that are blank', 'a   b   c\n1       3\n4   5   6\n', {}, malformed('txt_load')],
  ['aligned values that all hold a comma', 'Bay, North     43\nHill, South   168\nVale, East      7\n', {}, malformed('txt_load')],
  ['a gutter with no run of spaces', 'full name\nJohn Ash\nMary Elm\n', {}, [['full name'], ['John Ash'], ['Mary Elm']]],
  ['a run of spaces with no gutter', 'the note\nfine.  Go on\nlate\n', {}, [['the note'], ['fine.  Go on'], ['late']]],
  ['padding beside a delimiter', 'a  ,  b\n1  ,  x\n2  ,  y\n', { trim_spaces: true }, AB],
  ['aligned text, when a delimiter is named', 'a  b\n1  2\n', { delimiter: ',' }, [['a  b'], ['1  2']]],
  ['sep= with CR line ends', 'sep=|\ra|b\r1|x\r2|y\r', {}, AB],

  ['quotes', 'a,b\n"1\r\n""2""",""\n3 "in",\n', {}, [['a', 'b'], ['1\r\n"2"', ''], ['3 "in"', null]]],
  ['another quote', "a,b\n'1,''2',\"x\"\n", { quote: "'" }, [['a', 'b'], ["1,'2", '"x"']]],
  ['no quote', 'a,b\n"1,x\n', { quote: '' }, [['a', 'b'], ['"1', 'x']]],
  ['a named escape', 'a,b\n"1\\"\\\\","c:\\dir"\n', { escape: '\\' }, [['a', 'b'], ['1"\\', 'c:\\dir']]],
  ['backslashes that can only be escapes', 'a,b\n1,"say \\"hi\\" now"\n2,"y"\n', {}, [['a', 'b'], ['1', 'say "hi" now'], ['2', 'y']]],
  ['backslashes that need not be', 'a,b\n1,"c:\\"\n2,"d:\\"\n', {}, [['a', 'b'], ['1', 'c:\\'], ['2', 'd:\\']]],
  ['a text dump', '1\ta\\tb\\\nc\\\\\n2\t\\N\n3\t\n\\101\t\\x42\r\\\t\n\\.\n', { header: false, quote: '', escape: '\\' }, [['column_1', 'column_2'], ['1', 'a\tb\nc\\'], ['2', null], ['3', ''], ['A', 'B\r\t']]],
  ['null_string', 'a,b\nNA,"NA"\n,x\n', { null_string: 'NA' }, [['a', 'b'], [null, 'NA'], ['', 'x']]],
  ['comments', '# it\'s "odd\na,b\n1,x\n# more\n2,y\n', { comment: '#' }, AB],
  ['a comment whose mark was not named', 'a,b\n1,x\n# more\n2,y\n', {}, malformed('line 3', "comment => '#'")],
  ['#Fields over tabs', '#Version: 1.0\n#Fields: a b\n1\tx\n2\ty\n', { comment: '#' }, AB],
  ['#Fields over spaces', '#Fields: a b\n1 x\n2 y\n', { comment: '#' }, AB],

  ['empty rows', '\na,b\n\n1,x\n  \n,\n2,y\n, \n\n', {}, skipping(AB, 'skipped 2 rows of bare delimiters')],
  ['empty rows, kept', 'a,b\n,\n1,x\n', { skip_empty_rows: false }, [['a', 'b'], [null, null], ['1', 'x']]],
  ['a blank line in one column is NULL, except at the end', 'a\n1\n\n\n2\n\n\n', {}, [['a'], ['1'], [null], [null], ['2']]],
  ['a trailing delimiter', 'a,b,\n1,x,\n2,y\n', {}, AB],
  ['trailing delimiters on the rows only', 'a,b\n1,x,,\n2,y,"",\n', {}, AB],
  ['a nameless last column with values', 'a,\n1,\n2,y\n', {}, [['a', 'column_2'], ['1', null], ['2', 'y']]],
  ['a short row', 'a,b\n"1\n",x\n2\n', {}, malformed('line 4', '1 field, not 2', 'pad_short_rows', 'invalid_row_column')],
  ['short rows, padded', 'a,b,c\n1\n2,y\n3\n4\n', { pad_short_rows: true }, [['a', 'b', 'c'], ['1', null, null], ['2', 'y', null], ['3', null, null], ['4', null, null]]],
  ['a very long row', `a,b\n1,x\n${','.repeat(500)}z\n`, {}, malformed('line 3', '501 fields')],
  ['text after a closing quote', 'a,b\n1,"x"y\n', {}, malformed('line 2', 'quote')],

  ['a title', 'Stock report\n\nid,name,qty\n1,x,5\n2,y,6\n', {}, skipping(ABC, 'on line 3: "Stock report"')],
  ['a title with no gap', 'Stock\nid,name,qty\n1,x,5\n2,y,6\n', {}, skipping(ABC)],
  ['a title padded by a spreadsheet', 'Stock report;;\n;;\nid;name;qty\n1;x;5\n2;y;6\n', {}, skipping(ABC)],
  ['a title with commas over semicolons', 'Stock, by shelf, March\n\nid;name;qty\n1;x;5\n2;y;6\n', {}, skipping(ABC)],
  ['export details', 'Account,4711\nExported,2024-03-01\n\nid,name,qty\n1,x,5\n2,y,6\n', {}, skipping(ABC)],
  ['a title over two columns', 'Stock report\na,b\n1,x\n2,y\n', {}, skipping(AB)],
  ['a title over words only', 'Staff list\nfirst,last,town\nA,B,C\nD,E,F\n', {}, skipping([['first', 'last', 'town'], ['A', 'B', 'C'], ['D', 'E', 'F']])],
  ['a title over years', 'Rain\n\nplace,2023,2024\nx,1.5,2\n', {}, skipping([['place', '2023', '2024'], ['x', '1.5', '2']])],
  ['a title over a spaced delimiter', 'Stock\n\nid, name, qty\n1, x, 5\n2, y, 6\n', {}, skipping(ABC)],
  ['export details as wide as the table', 'Exported,2024-03-01\n\na,b\n1,x\n2,y\n', {}, malformed('skip_rows => 2')],
  ['a narrow table above a wide one', 'k,v\n1,2\n3,4\n\nid,name,qty\n1,x,5\n2,y,6\n3,z,7\n', {}, malformed('skip_rows')],
  ['group names above the header', 'Item,,Stock,\nid,name,qty,cost\n1,x,5,2\n2,y,6,3\n', {}, malformed('skip_rows => 1')],
  ['a header two fields short', 'a,b\n1,x,5,6\n2,y,6,7\n', {}, malformed('line 2', 'skip_rows')],
  ['a header a field short, over words', 'a,b\nr,s,t\nu,v,1\nw,x,2\n', {}, malformed('line 2')],
  ['an index column with no name', ',v\na,b\nc,1\n', {}, [['column_1', 'v'], ['a', 'b'], ['c', '1']]],
  ['remarks, whatever they hold', '# a "quote; and; more\n# x,y,z\n\nid,name,qty\n1,x,5\n2,y,6\n', {}, skipping(ABC, 'on line 4: "# a')],
  ['a header marked like a remark', '# Stock\n#a,b\n1,x\n', {}, skipping([['#a', 'b'], ['1', 'x']])],
  ['values that begin like remarks', '#hex\n#fff\nnone\n', {}, [['#hex'], ['#fff'], ['none']]],
  ['a log whose comment mark was not named', '#Version: 1.0\n#Fields: a b c\n1\tx\t2\n2\ty\t3\n', {}, malformed("comment => '#'")],
  ['a blank line after every row', 'a,b\r\r\nx,n/a\r\r\ny,1\r\r\nz,2\r\r\n', {}, [['a', 'b'], ['x', 'n/a'], ['y', '1'], ['z', '2']]],
  ['skip_rows', 'k,"v\n1,2\na,b\n1,x\n2,y\n', { skip_rows: 2 }, AB],
  ['skip_rows => 0', 'Stock,,\n,,\n1,2,3\n', { skip_rows: 0, skip_empty_rows: false }, [['stock', 'column_2', 'column_3'], [null, null, null], ['1', '2', '3']]],

  ['names', ' Id ,a,a,a_2,xmin,ÉTÉ,K,k,,column_9\n1,2,3,4,5,6,7,8,9,0\n', {}, [['id', 'a', 'a_3', 'a_2', 'xmin_2', 'ÉtÉ', 'K', 'k', 'column_9_2', 'column_9'], [...'1234567890']]],
  ['keep_case', 'Id,"Unit\nPrice"\n1,2\n', { keep_case: true }, [['Id', 'Unit\nPrice'], ['1', '2']]],
  ['a long name is cut at a character', `${'é'.repeat(40)}\n1\n`, {}, [['é'.repeat(31)], ['1']]],
  ['a name that an argument also adds', 'bad,b\n1,x\n', KEEP, [['bad_2', 'b', 'bad'], ['1', 'x', null]]],
  ['listed columns match by name', 'X,"Unit Price",K,k,y,y\n1,2,3,4,5,6\n', { columns: 'k int, "unit price" int, x int, y_2 int' }, [['k', 'unit price', 'x', 'y_2'], ['4', '2', '1', '6']]],
  ['and by position without a header', '1,x,z\n2,y,z\n', { header: false, columns: 'a int, b text' }, AB],
  ['a listed column that is missing', 'a,b\n1,x\n', { columns: 'c int' }, { error: ['42703', 'no column "c"', '"a", "b"', 'allow_missing_columns'] }],
  ['one that may be', 'a\n1\n', { columns: 'c int, a int', allow_missing_columns: true }, [['c', 'a'], [null, '1']]],
  ['one that is ambiguous', 'Ab,aB\n1,2\n', { columns: 'ab int' }, { error: ['42703', 'ambiguous'] }],
  ['an empty file', '', {}, malformed('empty', 'columns')],
  ['an empty file with listed columns', '\n', { columns: 'a int' }, [['a']]],

  ['a stray quote that never closes costs its row', 'a,b\n1,"x\n2,y\n', KEEP, [['a', 'b', 'bad'], [null, null, '1,"x'], ['2', 'y', null]]],
  ['so does one that meets a later quoted field', 'a,b\n1,"x\n2,y\n3,"z"\n', KEEP, [['a', 'b', 'bad'], [null, null, '1,"x'], ['2', 'y', null], ['3', 'z', null]]],
  ['and one that meets an inch mark', 'a,b,c\n1,"x,5\n2,y,6\n3",z,7\n', KEEP, [['a', 'b', 'c', 'bad'], [null, null, null, '1,"x,5'], ['2', 'y', '6', null], ['3"', 'z', '7', null]]],
  ['a row of several lines and the wrong width stays one row', 'a,b\n1,"x\ny",z\n2,y\n', KEEP, [['a', 'b', 'bad'], [null, null, '1,"x\ny",z'], ['2', 'y', null]]],
  ['bad bytes are kept, escaped', Buffer.from('a,b\n1,\xe9\xc3\xa9\n2,\0\n3,z\n', 'latin1'), KEEP, [['a', 'b', 'bad'], [null, null, '1,\\xe9é'], [null, null, '2,\\x00'], ['3', 'z', null]]],

  ['Windows-1252', iconv.encode('a;b\n€;é\n', 'win1252'), { encoding: 'windows-1252' }, [['a', 'b'], ['€', 'é']]],
  ['Shift JIS, whose bytes can look like delimiters', iconv.encode('a|b\nポ|表\n', 'shiftjis'), { encoding: 'Shift_JIS' }, [['a', 'b'], ['ポ', '表']]],
  ['UTF-16, big-endian', iconv.encode('\uFEFFa,b\n🌊🌊,\uFFFD\n🌊,y\n', 'utf16be'), { encoding: 'UTF-16' }, [['a', 'b'], ['🌊🌊', '\uFFFD'], ['🌊', 'y']]],
  ['UTF-32', iconv.encode('a,b\n1,x\n2,y\n', 'utf32'), { encoding: 'UTF-32' }, AB],
  ['half a pair in UTF-16', Buffer.from('a,b\n1,x\n2,\ud800\n', 'utf16le'), { encoding: 'UTF-16LE' }, { error: ['22021', 'line 3', 'encoding'] }],
  ['UTF-16 with no mark and no encoding', Buffer.from('a,b\n1,x\n', 'utf16le'), {}, { error: ['22021', 'line 1', 'encoding'] }],
  ['UTF-8 with a mark, read as Latin-1', '\uFEFFa,b\n', { encoding: 'latin1' }, { error: ['22021', "encoding => 'UTF-8'"] }],

  ['infer_types', 'b,i,n,d,t,z,zip,tel,big,mix,none\nTRUE,-1,1.50,2024-02-29,2024-01-01 10:00,2024-01-01T10:00:00+02:00,007,+4930123,99999999999999999999,1,\nfalse,"2",3,"",2024-01-02,2024-01-01 00:00:00Z,8,1,1,true,\n', { infer_types: true }, {
    types: ['boolean', 'bigint', 'numeric', 'date', 'timestamp without time zone', 'timestamp with time zone', 'text', 'text', 'numeric', 'text', 'text'],
    result: [['b', 'i', 'n', 'd', 't', 'z', 'zip', 'tel', 'big', 'mix', 'none'], ['t', '-1', '1.50', '2024-02-29', '2024-01-01 10:00:00', '2024-01-01 08:00:00+00', '007', '+4930123', '99999999999999999999', '1', null], ['f', '2', '3', null, '2024-01-02 00:00:00', '2024-01-01 00:00:00+00', '8', '1', '1', 'true', null]],
  }],
  ['what would lose something stays text', 'a,b,c,d,e\n2024-02-30,2024-01-01 00:00:00.1234567,1E5,03/04/24,2024-01-01 10:00\n,,,,2024-01-01 10:00Z\n', { infer_types: true }, {
    types: Array(5).fill('text'), result: [[...'abcde'], ['2024-02-30', '2024-01-01 00:00:00.1234567', '1E5', '03/04/24', '2024-01-01 10:00'], [null, null, null, null, '2024-01-01 10:00Z']],
  }],
  ['infer_types with separators and a date format', 'n;d;v\n1.234,5;03.04.2024;1.2\n7;31.12.2024;3\n', { infer_types: true, decimal_separator: ',', thousands_separator: '.', date_format: 'DD.MM.YYYY' }, {
    types: ['numeric', 'date', 'text'], result: [['n', 'd', 'v'], ['1234.5', '2024-04-03', '1.2'], ['7', '2024-12-31', '3']],
  }],
]);

test('csv_describe shows the columns and what was detected', async () => {
  const path = await put('csv/described.csv', 'Report\n\nId;Unit Price\n1;\n2;3,5\n');
  const described = call('csv_describe', path);
  assert.equal(await rows(`SELECT name, type, source_name, example FROM ${described}`), [
    ['id', 'bigint', 'Id', '1'],
    ['unit price', 'numeric', 'Unit Price', '3,5'],
  ]);
  assert.equal(JSON.parse(await value(`SELECT DISTINCT detected - 'spelling' FROM ${described}`)), {
    format: 'csv',
    encoding: 'UTF-8',
    compression: 'none',
    delimiter: ';',
    quote: '"',
    escape: '"',
    header: true,
    skip_rows: 2,
  });
  assert.equal(
    await rows(
      `SELECT name, type, source_name, example FROM ${call('csv_describe', path, { columns: 'id int2', file_column: 'f' })}`,
    ),
    [
      ['id', 'smallint', 'Id', '1'],
      ['f', 'text', null, null],
    ],
  );
});

test('with invalid_row_column, every field is checked, whatever the query reads', async () => {
  const from = await loaded('csv', 'a,b,c\n1,2,{}\n2,x,{}\n3,4,{\n', {
    columns: 'a int, b int, c jsonb',
    ...KEEP,
    invalid_reason_column: 'why',
  });
  assert.equal(await rows(`SELECT a FROM ${from}`), [['1'], [null], [null]]);
  assert.equal(await rows(`SELECT a FROM ${from} WHERE a > 1`), []);
  assert.equal(await rows(`SELECT bad FROM ${from} WHERE a IS NULL`), [['2,x,{}'], ['3,4,{']]);
  const [[second], [third]] = await rows(`SELECT why FROM ${from} WHERE why IS NOT NULL`);
  assert.match(
    second,
    /^s3:\/\/mybucket\/loaded\/\d+\.csv, line 3: column "b": invalid input syntax for type integer: "x"$/,
  );
  assert.match(third, 'line 4: column "c": invalid input syntax for type json');
});

test("a loader names the right one for another format's file", async () => {
  for (const [format, content, words] of [
    ['csv', '{"a":1,"b":2}\n', 'json_load'],
    ['csv', '<?xml version="1.0"?><r><row a="1"/></r>', 'xml_load'],
    ['csv', '<html>\n<body>503</body>\n</html>\n', 'HTML page'],
    ['json', 'a,b\n1,x\n2,y\n', 'csv_load'],
    ['xml', 'a,b\n1,x\n2,y\n', 'csv_load'],
  ])
    await fails(`SELECT * FROM ${await loaded(format, content)}`, '22P04', words);
  assert.equal(await rows(`SELECT * FROM ${await loaded('csv', '<DATE>,<OPEN>\nx,1\n')}`), [['x', '1']]);
});

test('a header longer than the first read is found whole', async () => {
  const names = Array.from({ length: 1500 }, (_, index) => `${'n'.repeat(55)}${index}`);
  const from = await loaded(
    'csv',
    lines(3, (row) => names.map((_, index) => row + index).join(), `${names.join()}\n`),
  );
  assert.equal(await rows(`SELECT ${names[1499]} FROM ${from}`), [['1499'], ['1500'], ['1501']]);
});

test.run();
