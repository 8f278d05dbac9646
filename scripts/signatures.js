// Writes this release's SQL for the loaders and the wrappers, from the declarations of the formats and the sources.
// Run it after changing those.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { provideBuild } from './setup/project.js';
import { ROOT, say } from './setup/shell.js';

await provideBuild();

const { generatedFiles } = await import(new URL('../dist/tools/install/signatures.js', import.meta.url).href);
const { VERSION } = await import(new URL('../dist/version.js', import.meta.url).href);
for (const [path, text] of Object.entries(generatedFiles(VERSION))) {
  writeFileSync(join(ROOT, path), text);
  say(`wrote ${path}`);
}
