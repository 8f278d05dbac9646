/** A function's arguments as flags: `skip_rows => 2` is `--skip-rows 2`, and `header => false` is `--no-header`. */
import { type Command, Option } from 'commander';

const dashed = (argument: string): string => argument.replaceAll('_', '-');

export interface Flag {
  argument: string;
  description: string;
  /** For a boolean, what it is by default. Help shows only the flags that change that. */
  preset?: boolean | 'detected';
}

/** Returns what reads the arguments that were given. */
export function addFlags(command: Command, flags: Flag[]): () => Record<string, unknown> {
  const attributes = flags.map(({ argument, description, preset }) => {
    const option = new Option(`--${dashed(argument)}${preset === undefined ? ' <value>' : ''}`, description);
    command.addOption(option.hideHelp(preset === true));
    if (preset !== undefined)
      command.addOption(new Option(`--no-${dashed(argument)}`, description).hideHelp(preset === false));
    return [argument, option.attributeName()] as const;
  });
  return () =>
    Object.fromEntries(
      attributes
        .map(([argument, attribute]) => [argument, command.getOptionValue(attribute)])
        .filter(([, value]) => value !== undefined),
    );
}

/** Rewrites the arguments that a hint suggests. Of `known`, those that are no plain words are rewritten even without a value. */
export function withFlags(hint: string, known: string[] = []): string {
  return hint
    .replace(/\b([a-z_]+) => (true\b|false\b)?/g, (_, argument: string, value?: string) =>
      value === undefined ? `--${dashed(argument)} ` : `--${value === 'false' ? 'no-' : ''}${dashed(argument)}`,
    )
    .replace(/"[^"]*"|(?<=^| )[a-z]+(?:_[a-z]+)+(?=[,;.]?(?: |$))/g, (word) =>
      known.includes(word) ? `--${dashed(word)}` : word,
    );
}
