// The rules of the design that the compilers do not check.
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, normalize } from 'node:path';
import { fileURLToPath } from 'node:url';
import * as assert from 'uvu/assert';
import { FORMATS } from '../../dist/formats/index.js';
import { SOURCES } from '../../dist/sources/index.js';
import { test } from '../support/test.js';

const ROOT = fileURLToPath(new URL('../../', import.meta.url));

/** The text of each file under a folder whose name matches, by its path from that folder. */
function filesUnder(folder, pattern) {
  const names = readdirSync(join(ROOT, folder), { recursive: true }).filter((name) => pattern.test(name));
  return new Map(names.sort().map((name) => [name, readFileSync(join(ROOT, folder, name), 'utf8')]));
}

/** `uses` is a list of [from, to, why]. Gives the shortest circle through each node that is on one. */
function circlesIn(uses) {
  const circles = new Map();
  for (const start of new Set(uses.map(([from]) => from))) {
    const paths = new Map([[start, []]]);
    for (const [node, path] of paths) {
      const next = uses.filter(([from, to]) => from === node && to !== node);
      const closing = next.find(([, to]) => to === start);
      if (closing) {
        const circle = [...path, closing];
        const key = circle.map(([from]) => from).sort();
        circles.set(key.join(), circle.map(([from, to, why]) => `${from} -> ${to} (${why})`).join(', '));
        break;
      }
      for (const use of next) if (!paths.has(use[1])) paths.set(use[1], [...path, use]);
    }
  }
  return [...circles.values()];
}

const C_COMMENTS_AND_TEXTS = /\/\*.*?\*\/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'/gs;

/** The functions and variables that a C file gives to the others. PostgreSQL's style starts their lines at the margin. */
function definedIn(code) {
  const functions = code.matchAll(/^(?!static\b)\w.*\n(\w+)\(/gm);
  const variables = code.matchAll(/^(?!static\b|extern\b|typedef\b)\w[\w\s]*?[\s*]+(\w+)(?:\[\])?(?: =|;)/gm);
  return [...functions, ...variables].map(([, name]) => name);
}

test('the search for circles finds one of three steps, and none in a diamond', () => {
  const uses = (text) => text.split(' ').map((pair) => [...pair, '']);
  assert.is(circlesIn(uses('ab bc ca cd')).length, 1);
  assert.equal(circlesIn(uses('ab ac bd cd dd')), []);
});

test('no file of the extension uses one that uses it in turn', () => {
  const files = [...filesUnder('fdw', /\.c$/)].map(([name, text]) => [name, text.replace(C_COMMENTS_AND_TEXTS, '')]);
  const homes = new Map(files.flatMap(([file, code]) => definedIn(code).map((name) => [name, file])));
  assert.is(homes.get('reply_open'), 'frames.c');
  assert.ok(homes.has('sidecar_url'));
  const uses = files.flatMap(([file, code]) =>
    [...new Set(code.match(/(?<![.>\w])\w+/g))]
      .filter((name) => homes.has(name) && !code.includes(`\n${name}(`))
      .map((name) => [file, homes.get(name), name]),
  );
  assert.equal(circlesIn(uses), []);
});

test('no header of the extension includes one that includes it in turn', () => {
  const uses = [...filesUnder('fdw', /\.h$/)].flatMap(([file, text]) =>
    [...text.matchAll(/^#include "(\w+\.h)"/gm)].map(([, header]) => [file, header, 'include']),
  );
  assert.ok(uses.length > 0);
  assert.equal(circlesIn(uses), []);
});

test("the extension names no format and no source, but for the symbols that 0.1.0's SQL needs", () => {
  const released = [...filesUnder('sql/extension/0.1.0', /\.sql$/).values()].join('').match(/(?<=')s3file_\w+(?=')/g);
  const names = [...FORMATS, ...SOURCES].map(({ name }) => name);
  // The protocol is JSON, and "files" is an ordinary word. Code that meant the format or the source would quote them.
  const patterns = names.map((name) =>
    ['json', 'files'].includes(name) ? `'${name}'|(?:cmp\\(.*|\\{)"${name}"|${name}_(?:load|describe)` : name,
  );
  const naming = new RegExp(`(?<![a-z])(?:${patterns.join('|')})(?![a-z])`, 'i');
  const found = [...filesUnder('fdw', /\.[ch]$/)].flatMap(([file, text]) =>
    text
      .split('\n')
      .filter((line) => naming.test(line.replace(/\w+/g, (word) => (released.includes(word) ? '' : word))))
      .map((line) => `${file}: ${line.trim()}`),
  );
  assert.equal(found, []);
});

test('no folder of src/ imports one that imports it in turn, even for a type', () => {
  const folderOf = (path) => path.split('/')[0].replace(/\.[jt]s$/, '');
  const uses = [...filesUnder('src', /\.ts$/)].flatMap(([file, text]) =>
    [...text.matchAll(/(?:from |import\()'(\.[^']*)'/g)].map(([, path]) => {
      const target = normalize(join(dirname(file), path));
      return [folderOf(file), folderOf(target), `${file} imports ${target}`];
    }),
  );
  assert.ok(uses.some(([from, to]) => from === 'server' && to === 'sources'));
  assert.equal(circlesIn(uses), []);
});

test.run();
