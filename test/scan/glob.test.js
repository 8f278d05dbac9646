import fc from 'fast-check';
import * as assert from 'uvu/assert';
import { folderGlob, isHidden, parseGlob } from '../../dist/sources/files/listing/glob.js';
import { test } from '../support/test.js';

const selects = (pattern, key) => parseGlob(pattern).some((glob) => glob.selects(key));

test('a wildcard passes over hidden names, unless the pattern spells them', () => {
  for (const [pattern, key, expected] of [
    ['in/*', 'in/_SUCCESS', false],
    ['in/*.*', 'in/.a.crc', false],
    ['in/*_*', 'in/_a', false],
    ['in/?a', 'in/_a', false],
    ['in/[A-z]*', 'in/_a', false],
    ['in/[!a]*', 'in/_a', false],
    ['in/**/*.csv', 'in/_temporary/0/a.csv', false],
    ['in/**', 'in/x/.y/a.csv', false],
    ['in/*/', 'in/x/_SUCCESS', false],
    ['*', '_a', false],
    ['in/*', 'in/_a=b', false],
    ['in/_*', 'in/_SUCCESS', true],
    ['in/[._]*', 'in/_SUCCESS', true],
    ['in/{_,a}*', 'in/_SUCCESS', true],
    ['in/**/_temporary/**', 'in/x/_temporary/0/a.csv', true],
    ['_in/*', '_in/a', true],
    ['in/a*', 'in/a_b.csv', true],
    ['in/*/*.csv', 'in/_dt=1/a.csv', true],
    ['in/**', 'in/_dt=1/a.csv', true],
    ['in/*/', 'in/x/_dt=1/a.csv', true],
  ])
    assert.is(selects(pattern, key), expected, `${pattern} on ${key}`);
  assert.equal(['_a', 'a/.b/c', '_a=1/b', 'a_/b.c'].map(isHidden), [true, true, false, false]);
});

test('a folder takes no character as special', () => {
  const glob = folderGlob('_a*/');
  assert.equal(['_a*/b/c', '_a*/_b', '_ab/c'].map(glob.selects), [true, false, false]);
  assert.equal(['', '_a*/', '_a*/b/', '_a*/_b/', 'b/'].map(glob.mayMatchBelow), [true, true, true, false, false]);
});

test('folders that cannot hold a match are told apart', () => {
  for (const [pattern, yes, no] of [
    ['in/y=*/m=1/*.csv', ['', 'in/', 'in/y=2/', 'in/y=2/m=1/'], ['out/', 'in/x/', 'in/y=2/m=2/', 'in/y=2/m=1/d/']],
    ['in/**/a.csv', ['in/x/y/', 'in/_k=v/'], ['in/x/_y/']],
    ['in/a*/', ['in/ab/', 'in/ab/c/'], ['in/b/', 'in/ab/_c/']],
  ]) {
    const [glob] = parseGlob(pattern);
    assert.equal([...yes, ...no].filter(glob.mayMatchBelow), yes, pattern);
  }
});

test('matching agrees with a regular expression, across the words of the state', () => {
  const asRegExp = { '*': '[^/]*', '?': '[^/]', '[a-b]': '[ab]', '[!a]': '[^a/]', '/**/': '/(?:.*/)?', 'a**': 'a.*' };
  const tokens = fc.array(fc.constantFrom('a', 'b', '/', '🌊', ...Object.keys(asRegExp)), { maxLength: 5 });
  const text = fc.string({ unit: fc.constantFrom('a', 'b', '/', '🌊'), maxLength: 7 });
  fc.assert(
    fc.property(fc.integer({ min: 24, max: 34 }), tokens, text, (padding, parts, tail) => {
      fc.pre(!parts.some((part, index) => part === '*' && parts[index - 1]?.endsWith('*')));
      const [glob] = parseGlob('?'.repeat(padding) + parts.join(''));
      const key = 'x'.repeat(padding) + tail;
      const expected = new RegExp(`^${parts.map((part) => asRegExp[part] ?? part).join('')}$`, 'u').test(tail);
      assert.is(glob.matches(key), expected);
      if (expected && tail.includes('/') && !tail.endsWith('/'))
        assert.ok(glob.mayMatchBelow(key.slice(0, key.lastIndexOf('/') + 1)));
    }),
    { seed: 1, numRuns: 10_000 },
  );
});

test('a bracket that is never closed is itself', () => {
  assert.ok(selects('*[a][[b', 'xa[[b'));
  assert.not.ok(selects('*[a][[b', 'xa]]b'));
});

test.run();
