// `npm start`: the sandbox, after whatever set-up is still needed.
import { provideBuild } from './setup/project.js';
import { provideSystemPackages, sandbox } from './setup/system.js';

// npm has moved to the checkout, but the user's paths and command belong where it was called.
const { npm_lifecycle_event: script, INIT_CWD: caller } = process.env;
if (script === 'start' && caller) {
  process.chdir(caller);
  process.env.PWD = caller;
}

provideSystemPackages([sandbox]);
await provideBuild();

// In this process, so that signals and the exit status need no passing on.
process.argv.splice(2, 0, 'sandbox');
await import(new URL('../bin/s3file.js', import.meta.url).href);
