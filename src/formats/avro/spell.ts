/** Values as text: for a column's input function, or as JSON. */
import { S3FileError } from '../../errors.js';
import { LIMITS } from '../../limits.js';
import { arrayElement } from '../../rows/column.js';
import type { TargetColumn } from '../format.js';
import { type Converter, converterFor, misfit, type OnNanoseconds } from '../parquet/convert.js';
import type { Scalar } from '../parquet/scalars.js';
import { evidenceOf, jsonOf } from '../parquet/text.js';
import type { Cursor } from './cursor.js';
import { rowTooLarge, Unreadable } from './faults.js';
import type { AvroType } from './schema.js';
import { isMixed, scalarOf } from './types.js';

type Union = Extract<AvroType, { kind: 'union' }>;

const STRING: AvroType = { kind: 'string', attributes: {} };

/** Whether an error is the fault of one value, and so only makes its row invalid. */
export const isProblem = (error: unknown): error is S3FileError =>
  error instanceof S3FileError && !(error instanceof Unreadable);

/** Remembers a function's result for each part of a schema. */
function once<Type extends AvroType, Result>(compute: (type: Type) => Result): (type: Type) => Result {
  const results = new WeakMap<Type, Result>();
  return (type) => {
    if (!results.has(type)) results.set(type, compute(type));
    return results.get(type) as Result;
  };
}

const cachedScalarOf = once(scalarOf);
const cachedIsMixed = once(isMixed);
/** In such a union, nothing but a record's name may tell it from the others. */
const hasSeveralObjects = once(
  ({ branches }: Union) => branches.filter(({ kind }) => kind === 'record' || kind === 'map').length > 1,
);

const words = new Int32Array(2);
const integerBytes = Buffer.from(words.buffer);
const intBytes = integerBytes.subarray(0, 4);

/** A scalar in Parquet's plain form. An integer's bytes last until the next call. */
function plainValue(cursor: Cursor, type: AvroType, scalar: Scalar): Buffer {
  switch (type.kind) {
    case 'int':
      words[0] = cursor.int();
      return intBytes;
    case 'long':
      cursor.longInto(words, 0);
      return integerBytes;
    case 'boolean':
      return Buffer.of(Number(cursor.boolean()));
    case 'enum':
      return Buffer.from(cursor.choose(type.symbols));
    case 'fixed':
      return cursor.take(type.size);
    default: {
      const length = scalar.width || cursor.size();
      if (length > LIMITS.recordBytes) throw rowTooLarge();
      return cursor.take(length);
    }
  }
}

/** The items of an array or a map, with commas between them. */
function joined(cursor: Cursor, item: () => string): string {
  const items: string[] = [];
  let length = 0;
  for (let left = cursor.run(); left > 0; left = left - 1 || cursor.run()) {
    const text = item();
    length += text.length;
    if (length > LIMITS.recordBytes) throw rowTooLarge();
    items.push(text);
  }
  return items.join(',');
}

/** The value has been passed once already, which proved that it is not nested too deeply. */
function json(cursor: Cursor, type: AvroType, spell: typeof jsonOf): string {
  switch (type.kind) {
    case 'union': {
      const branch = cursor.choose(type.branches);
      const text = json(cursor, branch, spell);
      return branch.kind === 'record' && hasSeveralObjects(type) ? `{${JSON.stringify(branch.name)}:${text}}` : text;
    }
    case 'array':
      return `[${joined(cursor, () => json(cursor, type.item, spell))}]`;
    case 'map':
      return `{${joined(cursor, () => `${json(cursor, STRING, spell)}:${json(cursor, type.item, spell)}`)}}`;
    case 'record': {
      let text = '';
      for (const field of type.fields) {
        text += `${text && ','}${JSON.stringify(field.name)}:${json(cursor, field.type, spell)}`;
        if (text.length > LIMITS.recordBytes) throw rowTooLarge();
      }
      return `{${text}}`;
    }
    default: {
      const scalar = cachedScalarOf(type);
      if (scalar?.kind === 'integer') return String(type.kind === 'int' ? cursor.int() : cursor.long());
      return scalar ? spell(plainValue(cursor, type, scalar), scalar) : 'null';
    }
  }
}

/** For the record of an invalid row. It has a text for every value. */
export const evidence = (cursor: Cursor, type: AvroType): string => json(cursor, type, evidenceOf);

/** Reads one value. Undefined is NULL. It throws a problem if the value does not suit the column. */
export type Speller = (cursor: Cursor, type: AvroType) => string | undefined;

export function spellerFor(column: TargetColumn, onNanoseconds: OnNanoseconds): Speller {
  const isArray = column.container === 'array';
  const element = isArray ? spellerFor({ ...column, container: undefined }, onNanoseconds) : undefined;
  const takesJson = !column.container && ['jsonb', 'json', 'text'].includes(column.type);
  const converterOf = once((type): Converter => converterFor(cachedScalarOf(type) as Scalar, column, onNanoseconds));

  function asJson(cursor: Cursor, type: AvroType): string {
    const text = json(cursor, type, jsonOf);
    if (column.inferred && !takesJson) throw misfit(text, column);
    return text;
  }

  return (cursor, declared) => {
    const start = cursor.offset;
    const type = declared.kind === 'union' ? cursor.choose(declared.branches) : declared;
    if (type.kind === 'null') return undefined;
    if (takesJson && cachedIsMixed(declared)) {
      cursor.offset = start;
      return asJson(cursor, declared);
    }
    const scalar = cachedScalarOf(type);
    if (scalar) return converterOf(type)(plainValue(cursor, type, scalar));
    if (!element || type.kind !== 'array') return asJson(cursor, type);
    const item = (): string => {
      const text = element(cursor, type.item);
      return text === undefined ? 'NULL' : arrayElement(text);
    };
    return `{${joined(cursor, item)}}`;
  };
}
