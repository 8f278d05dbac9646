// npm runs this after `npm install` in a checkout, and before it packs one or installs from a git URL.
import { provideBuild } from './setup/project.js';
import { giveUp } from './setup/shell.js';

// For a global install from git, npm links its temporary clone into place, and then unpacks through the link.
const { _PACOTE_NO_PREPARE_: fromGit, npm_config_global: isGlobal, npm_config_install_links: copies } = process.env;
if (fromGit && isGlobal === 'true' && copies !== 'true') {
  giveUp('to install globally from a git URL, npm needs one more flag: npm install --global --install-links URL');
}

await provideBuild();
