// `npm run package [-- FOLDER]`: the Debian package for the PostgreSQL that PG_CONFIG names, in release/ or FOLDER.
import { resolve } from 'node:path';
import { buildPackage } from './package/deb.js';
import { provideBuild } from './setup/project.js';
import { giveUp, onPath, ROOT } from './setup/shell.js';
import { provideSystemPackages, sandbox } from './setup/system.js';

if (!onPath('dpkg')) giveUp('a Debian package can be built only on Debian or Ubuntu. Elsewhere, run `s3file install`.');
provideSystemPackages([sandbox, () => (onPath('dpkg-shlibdeps') ? [] : ['dpkg-dev'])]);
await provideBuild();

const [folder] = process.argv.slice(2);
try {
  console.log(buildPackage(folder ? resolve(process.env.INIT_CWD ?? '', folder) : resolve(ROOT, 'release')));
} catch (error) {
  giveUp(/** @type {Error} */ (error).message);
}
