import { reportOf } from '../errors.js';

/** An error as the command line shows it: its message, detail and hint, each on a line of its own. */
export function failureText(error: unknown): string {
  const { message, detail, hint } = reportOf(error);
  return [message, detail, hint && `Hint: ${hint}`].filter(Boolean).join('\n');
}
