import { SingleBar } from 'cli-progress';

export interface Progress {
  /** Replaces the line. With `fraction`, from 0 to 1, a bar goes before the text. */
  update(text: string, fraction?: number): void;
  /** Erases the line. Call it before printing anything else; the next `update` brings the line back. */
  clear(): void;
}

const BAR_WIDTH = 20;

/** One line on stderr that redraws itself. It prints nothing unless stderr is a terminal. */
export function createProgress(): Progress {
  const line = new SingleBar({
    clearOnComplete: true,
    // Cut long lines, rather than turn the terminal's wrapping off: a killed process could not turn it on again.
    linewrap: true,
    format: (_options, _state, { text, fraction }: { text: string; fraction?: number }) =>
      fraction === undefined ? text : `${bar(fraction)} ${text}`,
  });
  return {
    update(text, fraction) {
      if (line.isActive) line.update({ text, fraction });
      else line.start(1, 0, { text, fraction });
    },
    clear: () => line.stop(),
  };
}

function bar(fraction: number): string {
  const done = Math.min(Math.max(fraction || 0, 0), 1);
  const cells = '█'.repeat(Math.round(done * BAR_WIDTH)).padEnd(BAR_WIDTH, '░');
  return `${cells} ${String(Math.floor(done * 100)).padStart(3)}%`;
}
