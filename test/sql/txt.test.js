import { fileTests } from '../support/load.js';
import { test } from '../support/test.js';

const linesOf = (...values) => [['line'], ...values.map((value) => [value])];

fileTests(test, 'txt', [
  ['empty lines are kept, and a final break adds none', '\uFEFFa\r\n\n\nb\r\r\n', {}, linesOf('a', '', '', 'b\r')],
  ['an empty file', '', {}, linesOf()],
  ['another break, with escapes', 'a\r\n--\tb\n--\t', { line_break: '\\n--\\t' }, linesOf('a\r', 'b')],
  ['a break that overlaps itself', 'aXXXXXbXXXXXXXXXc', { line_break: 'XX' }, linesOf('a', '', 'Xb', '', '', '', 'Xc')],
  ['a backslash as the break', 'a\\b', { line_break: '\\\\' }, linesOf('a', 'b')],
  ['UTF-16', Buffer.from('🌊🌊\n\u0a0a\n', 'utf16le'), { encoding: 'UTF-16LE' }, linesOf('🌊🌊', '\u0a0a')],
  ['a typed column of any name', '{"a":1}\n[]', { columns: 'doc jsonb' }, [['doc'], ['{"a": 1}'], ['[]']]],
  ['a bad byte', Buffer.from('a\nb\xff\n', 'latin1'), {}, { error: ['22021', 'line 2', '0xff', 'encoding'] }],
  [
    'a bad byte, kept',
    Buffer.from('a\nb\xff\n', 'latin1'),
    { invalid_row_column: 'bad' },
    [
      ['line', 'bad'],
      ['a', null],
      [null, 'b\\xff'],
    ],
  ],
]);

test.run();
