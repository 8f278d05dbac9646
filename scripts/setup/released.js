// The earlier release that the upgrade tests start from, built from the repository's history.
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { attempt, outputOf, ROOT, say } from './shell.js';

const VERSION = '0.1.0';
const COMMIT = '360fac5';

/**
 * It is kept in the checkout, where scripts/with-postgres finds it without git.
 * @returns {string} the folder of that release, with its packages installed and built
 */
export function provideRelease() {
  const folder = join(ROOT, '.cache', `s3file-${VERSION}`);
  if (existsSync(folder)) return folder;
  if (outputOf(['git', '-C', ROOT, 'cat-file', '-e', `${COMMIT}^{commit}`]) === undefined) {
    throw new Error(
      `The upgrade tests build ${VERSION} from commit ${COMMIT}, which git cannot find here. ` +
        'They need git and a clone with its history: run `git fetch --unshallow`.',
    );
  }
  say(`building ${VERSION}, for the upgrade tests`);
  mkdirSync(join(ROOT, '.cache'), { recursive: true });
  const draft = mkdtempSync(`${folder}.draft-`);
  try {
    const archive = join(draft, 'release.tar');
    const steps = [
      ['git', 'archive', '--output', archive, COMMIT],
      ['tar', '-xf', archive, '-C', draft],
      // Most of its packages are this release's too, and so in npm's cache.
      ['env', 'npm_config_prefer_offline=true', process.execPath, join(draft, 'scripts/prepare.js')],
    ];
    if (!steps.every(attempt)) throw new Error(`${VERSION} could not be built.`);
    renameSync(draft, folder);
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
  return folder;
}
