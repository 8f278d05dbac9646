// What the package carries besides s3file itself, Node and the npm libraries, and their licences.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../setup/shell.js';

/** @typedef {{ execPath: string, version: string, config: { variables: object } }} Node */

const ANOTHER_NODE = 'Run this with a build from nodejs.org, as nvm installs.';

/** @type {(...path: string[]) => string} */
const read = (...path) => readFileSync(join(...path), 'utf8');

/**
 * The package takes a Node's binary and nothing else, so that has to be all of it.
 * @param {Node} node
 * @returns {string} its licence, which covers the libraries built into it
 */
export function licenceOfBundledNode({ execPath, version, config }) {
  const shared = Object.entries(config.variables).filter(
    ([name, value]) => name.startsWith('node_shared') && String(value) === 'true',
  );
  if (shared.length > 0) {
    throw new Error(`${execPath} cannot go into the package, since parts of it are in other files. ${ANOTHER_NODE}`);
  }
  // Some builds are installed without their licence.
  const licence = [join(execPath, '../../LICENSE'), join(ROOT, `debian/node-${parseInt(version.slice(1), 10)}.LICENSE`)]
    .filter(existsSync)
    .map((path) => read(path))
    .find((text) => text.startsWith('Node.js is licensed'));
  if (!licence) throw new Error(`${execPath} cannot go into the package without its LICENSE file. ${ANOTHER_NODE}`);
  // npm is not in the binary.
  return licence.replace(/^- npm, located.*?(?=^- \S)/ms, '');
}

/** @returns {string[]} the folders of the production dependencies, relative to the checkout */
export function libraries() {
  /** @type {Record<string, {dev?: boolean}>} */
  const packages = JSON.parse(read(ROOT, 'package-lock.json')).packages;
  return Object.keys(packages).filter((folder) => folder && !packages[folder]?.dev);
}

/**
 * @param {string} library
 * @returns {string[]} the files of it that Node can load, relative to the checkout
 */
export function runtimeFilesOf(library) {
  return readdirSync(join(ROOT, library), { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && /\.([cm]?js|json|wasm)$/.test(entry.name))
    .map((entry) => join(entry.parentPath, entry.name).slice(join(ROOT, library, '/').length))
    .filter((path) => !/^(tests?|examples?|benchmarks?)\/|(^|\/)(\.|node_modules\/)/.test(path))
    .map((path) => join(library, path));
}

/**
 * @param {string} path one of a library's files
 * @returns {string | Buffer} its content, which for a manifest leaves out where the library is published
 */
export function bundledFile(path) {
  const content = readFileSync(join(ROOT, path));
  if (!path.endsWith('/package.json')) return content;
  return `${JSON.stringify({ ...JSON.parse(String(content)), publishConfig: undefined }, null, 2)}\n`;
}

/**
 * @param {string} library
 * @returns {string} its licence files, or else what its README says under that heading
 */
function termsOf(library) {
  /** @type {(pattern: RegExp) => string} */
  const textOf = (pattern) =>
    readdirSync(join(ROOT, library))
      .filter((name) => pattern.test(name))
      .map((name) => read(ROOT, library, name))
      .join('\n');
  const terms = textOf(/^(licen[cs]e|copying|notice)/i) || textOf(/^readme/i).split(/^#+ *licen[cs]e.*$/im)[1];
  return terms?.trim() || 'These come with no licence text. The standard terms of that name apply.';
}

/**
 * @param {string} nodeLicence
 * @returns {string} the package's copyright file
 */
export function copyright(nodeLicence) {
  /** @type {Map<string, Set<string>>} */
  const byTerms = new Map();
  for (const library of libraries()) {
    const { name, version, license, author } = JSON.parse(read(ROOT, library, 'package.json'));
    const terms = termsOf(library);
    const by = (author?.name ?? author)?.replace(/ *[<(].*/, '');
    byTerms.set(
      terms,
      (byTerms.get(terms) ?? new Set()).add(`${name} ${version} (${license})${by ? `, by ${by}` : ''}`),
    );
  }
  const sections = [
    's3file is licensed under the Apache License, Version 2.0, which is in\n/usr/share/common-licenses/Apache-2.0. ' +
      'The package also holds the software below.',
    `Node.js ${process.versions.node}\n\n${nodeLicence.trim()}`,
    ...[...byTerms].map(([terms, names]) => `${[...names].join('\n')}\n\n${terms}`),
  ];
  return `${sections.join(`\n\n${'='.repeat(78)}\n`).replaceAll('\r', '')}\n`;
}
