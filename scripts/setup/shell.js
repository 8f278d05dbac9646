// Everything under scripts/ runs before `npm install`, so it imports nothing but Node's own modules.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('../../', import.meta.url));

/** @param {string} text */
export function say(text) {
  console.error(`s3file: ${text}`);
}

/**
 * @param {string} text
 * @returns {never}
 */
export function giveUp(text) {
  say(text);
  process.exit(1);
}

/**
 * Runs a command in the checkout. Its output goes to stderr, since stdout belongs to the user's command.
 * @param {string[]} command
 * @returns {boolean} whether it succeeded
 */
export function attempt([program = '', ...args]) {
  return spawnSync(program, args, { cwd: ROOT, stdio: ['ignore', 2, 2] }).status === 0;
}

/**
 * @param {string[]} command
 * @returns {string | undefined} its output, if it succeeded
 */
export function outputOf([program = '', ...args]) {
  const { status, stdout } = spawnSync(program, args, { encoding: 'utf8', stdio: ['ignore', 'pipe', 'ignore'] });
  return status === 0 ? stdout.trim() : undefined;
}

/** @param {string} program */
export function onPath(program) {
  return (process.env.PATH ?? '').split(delimiter).some((folder) => existsSync(join(folder, program)));
}
