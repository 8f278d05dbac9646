// Lays out the Debian package's files, and has dpkg's tools pack them. The templates are in debian/.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import {
  chmodSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, relative } from 'node:path';
import { gzipSync } from 'node:zlib';
import { outputOf, ROOT, say } from '../setup/shell.js';
import { bundledFile, copyright, libraries, licenceOfBundledNode, runtimeFilesOf } from './bundled.js';

/** @typedef {ReturnType<typeof describePackage>} Fields What stands for each `@NAME@` in the templates. */

const UNIT = 'deploy/s3file.service';

/** @type {(path: string) => Buffer} */
const source = (path) => readFileSync(join(ROOT, path));

/** @type {(cwd: string, program: string, ...args: string[]) => string} */
const run = (cwd, program, ...args) =>
  execFileSync(program, args, { cwd, encoding: 'utf8', stdio: ['ignore', 'pipe', 'inherit'] });

/** @type {(path: string, content: string | Buffer, mode?: number) => void} */
function write(path, content, mode = 0o644) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
  chmodSync(path, mode);
}

/** @type {(name: string, fields: Fields) => string} */
const template = (name, fields) =>
  String(source(`debian/${name}`)).replace(/@([A-Z]+)@/g, (_, field) => fields[/** @type {keyof Fields} */ (field)]);

function describePackage() {
  const { PG_CONFIG, DEBFULLNAME, DEBEMAIL } = process.env;
  const pgConfig = PG_CONFIG || 'pg_config';
  const pkglibdir = outputOf([pgConfig, '--pkglibdir']);
  if (pkglibdir === undefined) throw new Error(`${pgConfig} could not be run. Set PG_CONFIG to a pg_config.`);
  const major = /^\/usr\/lib\/postgresql\/(\d+)\/lib$/.exec(pkglibdir)?.[1];
  if (!major) {
    throw new Error(
      `${pgConfig} describes a PostgreSQL in ${pkglibdir}, which no Debian package provides. ` +
        'Run `s3file install` for it, or set PG_CONFIG to /usr/lib/postgresql/VERSION/bin/pg_config.',
    );
  }
  const header = readFileSync(`/usr/include/postgresql/${major}/server/pg_config.h`, 'utf8');
  return {
    MAJOR: major,
    MINOR: String(Number(/^#define PG_VERSION_NUM (\d+)/m.exec(header)?.[1]) % 10_000),
    PACKAGE: `postgresql-${major}-s3file`,
    HOME: `/usr/lib/postgresql-${major}-s3file`,
    VERSION: String(JSON.parse(String(source('package.json'))).version).replace('-', '~'),
    NODE: process.versions.node,
    MAINTAINER: `${DEBFULLNAME || 's3file maintainers'} <${DEBEMAIL || 'maintainers@s3file.invalid'}>`,
    DATE: new Date().toUTCString().replace('GMT', '+0000'),
  };
}

/**
 * What `npm install` would give, with a Node of its own.
 * @type {(tree: string, fields: Fields) => void}
 */
function addCommand(tree, { HOME, PACKAGE }) {
  const [home, docs] = [join(tree, HOME), join(tree, 'usr/share/doc', PACKAGE)];
  for (const path of libraries().flatMap(runtimeFilesOf)) write(join(home, path), bundledFile(path));
  const packed = run(ROOT, 'npm', 'pack', '--ignore-scripts', '--silent', '--pack-destination', home).trim();
  const unwanted = ['--exclude=LICENSE', '--exclude=.*-sources'];
  run(home, 'tar', '-xmf', packed, '--strip-components=1', '--no-same-permissions', ...unwanted);
  rmSync(join(home, packed));
  write(join(docs, 'CHANGELOG.md'), source('CHANGELOG.md'));
  for (const name of ['README.md', 'docs']) renameSync(join(home, name), join(docs, name));

  write(join(home, UNIT), String(source(UNIT)).replace('/usr/bin/env s3file', '/usr/bin/s3file'));
  write(join(home, 'node'), readFileSync(process.execPath), 0o755);
  write(join(home, 'bin/s3file.js'), String(source('bin/s3file.js')).replace(/^#!.*/, `#!${HOME}/node`), 0o755);
}

/** @type {(tree: string, fields: Fields) => void} */
function addExtension(tree, { HOME, MAJOR }) {
  run(process.cwd(), process.execPath, join(ROOT, 'bin/s3file.js'), 'install', '--destdir', tree);
  const pkglibdir = join(tree, `usr/lib/postgresql/${MAJOR}/lib`);
  chmodSync(join(pkglibdir, 's3file.so'), 0o644);
  // The one that `s3file install` wrote names this machine's Node.
  rmSync(join(pkglibdir, 's3file-sidecar'), { force: true });
  symlinkSync(relative(pkglibdir, join(tree, HOME, 'bin/s3file.js')), join(pkglibdir, 's3file-sidecar'));
  write(
    join(tree, `usr/lib/systemd/system/postgresql@.service.d/s3file-${MAJOR}.conf`),
    source('deploy/postgresql-cluster.conf'),
  );
}

/** @type {(tree: string, fields: Fields, nodeLicence: string) => void} */
function addPaperwork(tree, fields, nodeLicence) {
  const docs = join(tree, 'usr/share/doc', fields.PACKAGE);
  write(join(docs, 'copyright'), copyright(nodeLicence));
  write(join(docs, 'changelog.gz'), gzipSync(template('changelog', fields), { level: 9 }));
  write(join(tree, 'usr/share/lintian/overrides', fields.PACKAGE), template('lintian-overrides', fields));
}

/** @type {(tree: string, fields: Fields) => void} */
function addControlFiles(tree, fields) {
  const sums = readdirSync(tree, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
    .sort()
    .map((path) => `${createHash('md5').update(readFileSync(path)).digest('hex')}  ${relative(tree, path)}\n`);
  write(join(tree, 'DEBIAN/md5sums'), sums.join(''));
  for (const name of ['postinst', 'prerm', 'postrm']) {
    write(join(tree, 'DEBIAN', name), `#!/bin/sh\n${template('shared.sh', fields)}\n${template(name, fields)}`, 0o755);
  }
}

/**
 * @param {string} folder
 * @returns {string} the package's path in it
 */
export function buildPackage(folder) {
  const fields = describePackage();
  const nodeLicence = licenceOfBundledNode(process);
  say(`packing ${fields.PACKAGE}, with Node ${fields.NODE}`);
  process.umask(0o022);
  const work = mkdtempSync(join(tmpdir(), 's3file-deb-'));
  try {
    // dpkg's tools look for these three by name.
    const tree = join(work, 'debian/tmp');
    for (const name of ['control', 'changelog']) write(join(work, 'debian', name), template(name, fields));

    addExtension(tree, fields);
    addCommand(tree, fields);
    addPaperwork(tree, fields, nodeLicence);
    const binaries = [join(tree, fields.HOME, 'node'), join(tree, `usr/lib/postgresql/${fields.MAJOR}/lib/s3file.so`)];
    run(work, 'strip', '--strip-unneeded', '--remove-section=.comment', '--remove-section=.note', ...binaries);
    addControlFiles(tree, fields);
    run(work, 'dpkg-shlibdeps', ...binaries);
    run(work, 'dpkg-gencontrol');

    const architecture = run(work, 'dpkg', '--print-architecture').trim();
    const path = join(folder, `${fields.PACKAGE}_${fields.VERSION}_${architecture}.deb`);
    mkdirSync(folder, { recursive: true });
    run(work, 'dpkg-deb', '--root-owner-group', '--build', tree, path);
    return path;
  } finally {
    rmSync(work, { recursive: true, force: true });
  }
}
