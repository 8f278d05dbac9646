// Builds the release that the upgrade tests start from. If that fails, those tests fail, and say why.
import { provideRelease } from './setup/released.js';
import { say } from './setup/shell.js';

try {
  provideRelease();
} catch (error) {
  say(/** @type {Error} */ (error).message);
}
