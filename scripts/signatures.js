// Writes this release's SQL signatures from the settings in src/options.ts. Run it after changing those.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { provideBuild } from './setup/project.js';
import { ROOT, say } from './setup/shell.js';

await provideBuild();

const { signaturesOf, signaturesPath } = await import(
  new URL('../dist/tools/install/signatures.js', import.meta.url).href
);
const { VERSION } = await import(new URL('../dist/version.js', import.meta.url).href);
writeFileSync(join(ROOT, signaturesPath(VERSION)), signaturesOf(VERSION));
say(`wrote ${signaturesPath(VERSION)}`);
