import { type ExecFileOptions, execFile } from 'node:child_process';
import { S3FileError, SQLSTATE } from '../../errors.js';

/** Runs a program to its end and returns its output. A failure quotes what the program said. */
export function run(program: string, args: string[], options: ExecFileOptions = {}, hint?: string): Promise<string> {
  return new Promise((resolve, reject) => {
    execFile(program, args, { maxBuffer: 64 << 20, ...options, encoding: 'utf8' }, (error, stdout, stderr) => {
      if (!error) return resolve(stdout);
      const message = error.code === 'ENOENT' ? `${program} was not found` : `${program} failed`;
      const detail = error.code === 'ENOENT' ? undefined : stderr.trim() || error.message;
      reject(new S3FileError(SQLSTATE.objectNotReady, message, { detail, hint }));
    });
  });
}
