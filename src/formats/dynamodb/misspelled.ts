/**
 * Catches a listed column that misspells its attribute, which would otherwise be NULL in every row. One file of an
 * export may well lack an attribute, so this is judged over the whole scan.
 */
import { quoted, S3FileError, SQLSTATE } from '../../errors.js';
import type { Options } from '../../options.js';
import type { Audit } from '../format.js';
import { nearNameFinder } from '../near-names.js';
import type { Tracker } from '../stream/grammar.js';

interface Names {
  /** The listed columns that no attribute has filled. */
  missing: Set<string>;
  /** The attributes that fill no column. */
  others: Set<string>;
}

const MOST_OTHERS = 2000;

export function namesTracker({ wanted, listed, extra_column, shard }: Options): Tracker {
  const checked = listed && shard.of === 1 ? wanted?.filter((name) => name !== extra_column) : [];
  const names: Names = { missing: new Set(checked), others: new Set() };
  return {
    field(name, column) {
      if (column !== undefined) names.missing.delete(column);
      else if (names.others.size < MOST_OTHERS) names.others.add(name);
    },
    findings: () => names,
  };
}

export function namesAudit(): Audit {
  let missing: string[] | undefined;
  const others = new Set<string>();
  return {
    part({ findings }) {
      const names = findings as Names | undefined;
      if (!names) return;
      missing = (missing ?? [...names.missing]).filter((column) => names.missing.has(column));
      for (const name of names.others) if (others.size < MOST_OTHERS) others.add(name);
    },
    endOfFile() {},
    endOfScan(path) {
      const nearTo = nearNameFinder(others);
      for (const column of missing ?? []) {
        const near = nearTo(column);
        if (near === undefined) continue;
        const message = `no item of ${path} has ${quoted(column)}, but some have ${quoted(near)}`;
        throw new S3FileError(SQLSTATE.undefinedColumn, message, {
          hint: 'Spell the column as the attribute is spelled. If they are two attributes, list both.',
        });
      }
    },
  };
}
