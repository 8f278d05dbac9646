/**
 * Where records name their own fields, a column that a record lacks is NULL. This stops a query
 * whose NULLs would be a mistake: a file has none of its columns, or spells one another way.
 */
import { quoted, S3FileError, SQLSTATE } from '../../errors.js';
import { RowError } from '../../rows/target.js';
import type { ObjectBytes } from '../bytes.js';
import type { Audit, Format, Outcome, Sink, Target } from '../format.js';
import { contestedField, listOf, type Rivals, renamedColumn, rivalsIn } from '../match.js';
import { nearNameFinder } from '../near-names.js';
import { alikeFinder } from '../renames.js';
import { streamFormat } from './format.js';
import type { Grammar, Layout } from './grammar.js';

/** What has been seen of one file's fields. */
interface Seen {
  /** The columns that no field has filled. */
  missing: Set<string>;
  anyFilled: boolean;
  /** The fields that fill no column. */
  others: Set<string>;
  /** The columns that were inferred from other files, and that the query reads. */
  inferred: string[];
  rivals: Rivals[];
}

interface Findings {
  own: unknown;
  seen?: Seen;
}

const MAX_OTHERS = 2000;
const ALLOW = 'If the file only lacks it, pass allow_missing_columns => true to read it as NULL.';
const WHERE_ELSE = {
  records:
    "If the records lie under one of those keys, name it in records; if the keys are their ids, pass records => '*'.",
  row_element: 'If the rows are other elements, name them in row_element.',
};

function mistakeIn(path: string, seen: Seen, format: Pick<Format, 'recordOption'>): S3FileError | undefined {
  const { missing, anyFilled, others } = seen;
  const contested = contestedField(path, seen.rivals, (column) => missing.has(column));
  if (contested || missing.size === 0 || others.size === 0) return contested;
  const nearTo = nearNameFinder(others);
  for (const column of missing) {
    const near = nearTo(column);
    if (near === undefined) continue;
    return new S3FileError(
      SQLSTATE.undefinedColumn,
      `no record of ${path} has ${quoted(column)}, but some have ${quoted(near)}`,
      {
        hint: `Spell the column as the file does. ${ALLOW}`,
      },
    );
  }
  const alikeTo = alikeFinder(others);
  for (const column of seen.inferred) {
    const [renamed] = missing.has(column) ? alikeTo(column) : [];
    if (renamed !== undefined) return renamedColumn(path, column, renamed);
  }
  if (anyFilled) return undefined;
  return new S3FileError(
    SQLSTATE.undefinedColumn,
    `the records of ${path} have none of the columns ${listOf([...missing])}`,
    {
      detail: `Their fields are ${listOf([...others])}.`,
      hint: `${WHERE_ELSE[format.recordOption ?? 'records']} If the file only lacks the columns, pass allow_missing_columns => true to read them as NULL.`,
    },
  );
}

function unite(into: Seen, more: Seen): Seen {
  for (const column of into.missing) if (!more.missing.has(column)) into.missing.delete(column);
  for (const field of more.others) if (into.others.size < MAX_OTHERS) into.others.add(field);
  into.anyFilled ||= more.anyFilled;
  return into;
}

/** `undefined` where the check does not apply. A table has its own rules for missing and extra fields. */
function nothingSeen<L extends Layout>(grammar: Grammar<L>, target: Target): Seen | undefined {
  const { options, columns, intoTable } = target;
  if (!options.wanted || options.allow_missing_columns || intoTable) return undefined;
  const own = columns[grammar.ownColumn?.(columns, options) ?? -1];
  const missing = new Set(columns.filter((column) => column !== own).map(({ name }) => name));
  const inferred = columns.filter((column) => column.inferred && column.used).map(({ name }) => name);
  return {
    missing,
    anyFilled: own !== undefined && options.include_text,
    others: new Set(),
    inferred,
    rivals: rivalsIn(target),
  };
}

/** The grammar's format, with every field that it meets noted in `seen`. */
function noting<L extends Layout>(grammar: Grammar<L>, seen: Seen | undefined): Format {
  return streamFormat({
    ...grammar,
    tracker(options, layout) {
      const own = grammar.tracker?.(options, layout);
      return {
        element: own?.element,
        whyEmpty: own?.whyEmpty,
        findings: (): Findings => ({ own: own?.findings?.(), seen }),
        field(name, column, path) {
          own?.field?.(name, column, path);
          if (!seen) return;
          if (column !== undefined) {
            seen.missing.delete(column);
            seen.anyFilled = true;
          } else if (seen.others.size < MAX_OTHERS) seen.others.add(name);
        },
      };
    },
  });
}

class Cleared extends Error {}

/** Reads the file without sending anything, until its fields show that there is no mistake. Throws if they never do. */
async function readAhead<L extends Layout>(grammar: Grammar<L>, object: ObjectBytes, target: Target): Promise<void> {
  const seen = nothingSeen(grammar, target);
  if (!seen) return;
  const columns = target.columns.map((column) => ({ ...column, send: false }));
  // With nothing to compute, rows come as they are read, and each batch of them is a chance to stop.
  const plain = { ...target, columns, filter: undefined, aggregate: undefined, top: undefined };
  const lenient = { ...plain, capture: true, checkAll: false, refuseUnknown: false };
  const sink: Sink = {
    divide() {},
    notice() {},
    guessed() {},
    async rows() {
      if (!mistakeIn(object.path, seen, grammar)) throw new Cleared();
    },
  };
  try {
    await noting(grammar, seen).open(object, lenient, { end: object.size, skim: false }, sink);
  } catch (error) {
    // If the file is damaged further on, what came before the damage has to decide.
    if (!(error instanceof Cleared || error instanceof RowError)) throw error;
  }
  const mistake = mistakeIn(object.path, seen, grammar);
  if (mistake) throw mistake;
}

function auditOf(format: Format, own: Audit | undefined, seesWholeFiles: boolean): Audit {
  let file: Seen | undefined;
  return {
    part(outcome: Outcome) {
      const { own: findings, seen } = (outcome.findings ?? {}) as Findings;
      own?.part({ ...outcome, findings });
      if (seen) file = file ? unite(file, seen) : seen;
    },
    endOfFile(end) {
      own?.endOfFile(end);
      const mistake = file && seesWholeFiles && mistakeIn(end.path, file, format);
      file = undefined;
      if (mistake) throw mistake;
    },
    endOfScan: (path) => own?.endOfScan(path),
  };
}

/** Makes a Format, with this check, of a grammar whose records name their own fields. */
export function formatOfNamedFields<L extends Layout>(grammar: Grammar<L>): Format {
  const format = streamFormat(grammar);
  return {
    ...format,
    audit: (options) => auditOf(format, format.audit?.(options), options.shard.of === 1),
    read: (object, target, part, sink) =>
      noting(grammar, nothingSeen(grammar, target)).read(object, target, part, sink),

    // The audit comes too late for a LIMIT, so the first rows wait if they look like a mistake.
    open(object, target, opening, sink) {
      const seen = nothingSeen(grammar, target);
      let checked = false;
      return noting(grammar, seen).open(object, target, opening, {
        divide: (division) => sink.divide(division),
        notice: (message) => sink.notice(message),
        guessed: (skip) => sink.guessed(skip),
        async rows(batch) {
          const suspect = !checked && seen && mistakeIn(object.path, seen, grammar);
          checked = true;
          if (suspect) await readAhead(grammar, object, target);
          await sink.rows(batch);
        },
      });
    },
  };
}
