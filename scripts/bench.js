// `npm run bench`: test/bench/run.js, after whatever set-up is still needed.
import { provideBuild } from './setup/project.js';
import { benchmark, provideSystemPackages, sandbox } from './setup/system.js';

provideSystemPackages([sandbox, benchmark]);
await provideBuild();

await import(new URL('../test/bench/run.js', import.meta.url).href);
