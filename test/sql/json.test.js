import { fileTests } from '../support/load.js';
import { test } from '../support/test.js';

const AB = [
  ['a', 'b'],
  ['1', 'x'],
  ['2', null],
];
const KEEP = { invalid_row_column: 'bad' };
const malformed = (...words) => ({ error: ['22P04', ...words] });

// biome-ignore format: one case a line
fileTests(test, 'json', [
  ['lines', '\uFEFF{"a":1,"b":"x"}\r\n\n{"a":2}', {}, AB],
  ['pretty-printed objects', '{\n  "a": 1,\n  "b": "x"\n}\n{\n  "a": 2,\n  "b": null\n}\n', {}, AB],
  ['an array', ' [ {"a":1,"b":"x"} ,\n{"a":2} ] ', {}, AB],
  ['arrays back to back', '[{"a":1,"b":"x"}][]\n[{"a":2}]', {}, AB],
  ['UTF-16', Buffer.from('\uFEFF[{"a":1,"b":"x"},{"a":2}]', 'utf16le'), { encoding: 'UTF-16' }, AB],
  ['records in several documents', '{"n":{"items":[9]},"d":{"items":[{"a":1,"b":"x"}],"z":[{}]}}{"d":{"items":[]}}\n{"d":{"\\u0069tems":[{"a":2}]},"e":1}', { records: 'd.items' }, AB],
  ['records in an array of documents', '[{"r":[{"a":1,"b":"x"}]},{"r":[{"a":2}]}]', { records: 'r' }, AB],
  ['a document without the records', '{"r":[{"a":1}]}\n{"s":[]}\n', { records: 'r' }, malformed('line 2', 'records')],
  ['no document with them', '{"s":[]}', { records: 'r' }, malformed('line 1', 'records')],
  ['such a document, kept', '{"r":null}\n{"r":[{"a":1}]}\n', { records: 'r', ...KEEP }, [['a', 'bad'], [null, '{"r":null}'], ['1', null]]],

  ['types', '{"b":true,"i":1,"f":1,"n":9007199254740993,"j":[1.10],"m":1,"z":null,"o":{},"e":1e400}\n{"b":false,"i":-2,"f":0.30000000000000004,"n":0.5,"j":{"k":12345678901234567890},"m":"x","o":"s","e":null}', {}, {
    types: ['boolean', 'bigint', 'double precision', 'numeric', 'jsonb', 'text', 'text', 'text', 'numeric'],
    result: [[...'bifnjmzoe'], ['t', '1', '1', '9007199254740993', '[1.10]', '1', null, '{}', `1${'0'.repeat(400)}`], ['f', '-2', '0.30000000000000004', '0.5', '{"k": 12345678901234567890}', 'x', null, 's', null]],
  }],
  ["Python's NaN and Infinity", '{"f":NaN,"j":[NaN,"NaN"]}\n{"f":-Infinity,"j":{"k":Infinity}}\n{"f":1.5}', {}, [['f', 'j'], ['NaN', '["NaN", "NaN"]'], ['-Infinity', '{"k": "Infinity"}'], ['1.5', null]]],
  ['escapes', '{"\\u0041\\"":"\\"\\\\\\/\\b\\f\\n\\r\\t\\u00e9"}', {}, [['a"'], ['"\\/\b\f\n\r\té']]],
  ['names', '{"":1," a":2,"a":3,"xmin":4,"__proto__":5}', {}, [['column_1', 'a', 'a_2', 'xmin_2', '__proto__'], [...'12345']]],
  ['additional_columns', '{"Id":"7","n":1}', { additional_columns: 'id:bigint, tag:varchar,n:double,"A b":numeric(4,1)' }, {
    types: ['bigint', 'double precision', 'character varying', 'numeric(4,1)'], result: [['id', 'n', 'tag', 'A b'], ['7', '1', null, null]],
  }],
  ['listed columns', '{"userId":1,"x":{"y":1},"t":"2024-01-01T00:00:00Z"}\n{"USERID":2,"x":"s"}', { columns: 'userId int, x jsonb, t timestamptz, gone text' }, [['userid', 'x', 't', 'gone'], ['1', '{"y": 1}', '2024-01-01 00:00:00+00', null], ['2', '"s"', null, null]]],
  ['arrays into array columns', '{"t":["a,\\"",null,"NULL"],"n":[[1],[2]],"j":[[1],{"a":[]}]}', { columns: 't text[], n int[], j jsonb[]' }, [['t', 'n', 'j'], ['{"a,\\"",NULL,"NULL"}', '{{1},{2}}', '{[1],"{\\"a\\": []}"}']]],
  ['extra_column', '{"a":1,"A":2,"b":[1.0]}\n{"a":2}', { columns: 'a int', extra_column: '_extra' }, [['a', '_extra'], ['1', '{"A": 2, "b": [1.0]}'], ['2', null]]],
  ['a key with two values', '{"a":1,"a":1}\n{"a":1,"a":2}', {}, malformed('line 2', 'second value')],

  ['a syntax error', '{"a":1}\n{"a":01}\n', {}, malformed('line 2', 'invalid JSON', 'invalid_row_column')],
  ['a last record that is cut off', '{"a":1}\n{"a":tr', {}, malformed('line 2')],
  ['an array that is cut off', '[{"a":1},\n{"a":2}', KEEP, malformed('line 2', 'cut off')],
  ['a document that is cut off after its records', '{"r":[{"a":1}],"next":"ab', { records: 'r' }, malformed('cut off')],
  ['a missing comma', '[{"a":1}\n{"a":2}]', {}, malformed('line 2', 'invalid JSON')],
  ['a file that is not JSON', 'plain words\n', {}, malformed('line 1', 'invalid JSON')],
  ['a NUL escape', '{"a":"x"}\n{"a":"\\u0000"}', {}, { error: ['22021', 'line 2', '\\u0000'] }],
  ['half a surrogate pair', '{"a":"\\ud800x"}', { columns: 'a text' }, { error: ['22021', 'line 1', '\\ud800'] }],
  ['a value that does not convert', '{"a":1}\n\n{"a":"x"}', { columns: 'a int' }, { error: ['22P02', 'line 3: column "a"'] }],
  ['bad lines cost only themselves', '{"a":1}\n{"a":\n{"a":2}\n2024 up\n[1]\n{"a":"x\n{"a":3}', KEEP, [['a', 'bad'], ['1', null], [null, '{"a":'], ['2', null], [null, '2024 up'], [null, '[1]'], [null, '{"a":"x'], ['3', null]]],
  ['so do objects back to back', '{"a":1}{"a":x}{"a":2}', KEEP, [['a', 'bad'], ['1', null], [null, '{"a":x}'], ['2', null]]],
  ['and elements of an array', '[{"a":1},7,{"a":[x]},\n{"a":"y},\n{"a":2}]', KEEP, [['a', 'bad'], ['1', null], [null, '7'], [null, '{"a":[x]}'], [null, '{"a":"y}'], ['2', null]]],
  ['an empty array with listed columns', '[]', { columns: 'a int' }, [['a']]],
  ['one without', '[]', {}, malformed('columns')],
]);

test.run();
