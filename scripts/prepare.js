// npm runs this after `npm install` in a checkout, and before it packs one or installs from a git URL.
import { provideBuild } from './setup/project.js';

await provideBuild();
