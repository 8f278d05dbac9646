/** Which field each column stands for in a file with no header. */
import { z } from 'zod';
import { badArgument } from '../../errors.js';
import { parseLarge } from '../../formats/json/untrusted.js';
import { LIMITS } from '../../limits.js';

/**
 * For each column that was dropped from a table, oldest first: how many columns were before it, and its name.
 * fdw/alter.c writes it.
 */
const dropped = z.array(z.tuple([z.number().int().nonnegative(), z.string()])).max(LIMITS.columns);
export type Dropped = z.infer<typeof dropped>;

export function parseDropped(stored: unknown): Dropped {
  try {
    return parseLarge(dropped, JSON.parse(`[${stored ?? ''}]`));
  } catch {
    throw badArgument('dropped_columns is not as s3file wrote it');
  }
}

/** `column_N` is field N. Any other name is the field after that of the name before it. */
export function positionsOf(names: string[]): number[] {
  let next = 0;
  return names.map((name) => {
    const number = /^column_([1-9]\d{0,4})$/.exec(name)?.[1];
    next = number ? Number(number) : next + 1;
    return next - 1;
  });
}

/**
 * The positions of the columns that fields fill, as if none had been dropped; and how many fields are accounted for.
 * `isField` is asked of a dropped column, which may have stood for a folder or for the path instead.
 */
export function placeColumns(
  columns: { name: string; isField: boolean }[],
  lost: Dropped,
  isField: (name: string) => boolean,
): { positions: number[]; width: number } {
  const all = columns.map((column) => ({ ...column, dropped: false }));
  for (const [before, name] of lost.toReversed())
    all.splice(before, 0, { name, isField: isField(name), dropped: true });
  const fields = all.filter((column) => column.isField);
  const positions = positionsOf(fields.map(({ name }) => name));
  return { positions: positions.filter((_, index) => !fields[index]?.dropped), width: Math.max(-1, ...positions) + 1 };
}
