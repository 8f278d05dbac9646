/**
 * Restates a data file's schema as its table's: each field under its present name and type, or as a constant where the
 * file does not give it. The rest of the reader then needs to know nothing of tables.
 */
import { quoted, SQLSTATE } from '../../errors.js';
import type { Column } from '../../rows/column.js';
import { childrenOf, keyOf, type TableField, type TableFile, type TableRules, type TableValue } from '../table.js';
import { constantNode } from './constant.js';
import { Unreadable } from './faults.js';
import type { Footer } from './footer.js';
import { isBinary, type Meaning, type Scalar } from './scalars.js';
import type { Leaf, Node } from './schema.js';
import { jsonFor, scalarFor } from './table-values.js';
import { kindOf, scalarKind } from './types.js';

/** Where one field of a key is: in a leaf that has one entry a row, or nowhere, since all rows have this value. */
export type KeyPart = { as: Scalar } & ({ leaf: Leaf } | { value: TableValue });

const unfit = (cause: string): Unreadable => new Unreadable(SQLSTATE.badFileFormat, cause);

const lacksIds = (): Unreadable =>
  new Unreadable(SQLSTATE.badFileFormat, 'it has no field ids, and the table has no mapping from names to them', {
    hint: 'Set the table property schema.name-mapping.default.',
  });

/** What the stored values mean in a field of the wanted type, if they can be its values. */
function meaningIn(stored: Scalar, wanted: Scalar): Meaning | undefined {
  const { kind, physical, width } = stored;
  const isInteger = physical === 'INT32' || physical === 'INT64';
  switch (wanted.kind) {
    case 'integer':
      if (kind === 'integer') return stored;
      return isInteger && kind !== 'decimal' ? { ...wanted, bits: 8 * width } : undefined;
    case 'float':
      return (kind === 'float' && width <= wanted.width) || kind === 'integer' ? stored : undefined;
    case 'decimal':
      if (kind === 'integer' || (kind === 'decimal' && stored.scale <= wanted.scale)) return stored;
      return kind === 'bytes' ? wanted : undefined;
    case 'time':
    case 'timestamp':
      if (stored.kind === wanted.kind) return { ...wanted, digits: stored.digits };
      if (kind === 'date' && wanted.kind === 'timestamp') return stored;
      return kind === 'integer' && width === 8 ? wanted : undefined;
    case 'date':
      return kind === 'date' || (kind === 'integer' && width === 4) ? wanted : undefined;
    case 'uuid':
      return isBinary(stored) && width === wanted.width ? wanted : undefined;
    case 'text':
    case 'bytes':
      return isBinary(stored) && kind !== 'decimal' ? wanted : undefined;
    default:
      return kind === wanted.kind ? stored : undefined;
  }
}

function scalarIn(stored: Scalar, wanted: Scalar): Scalar | undefined {
  if (stored.kind === 'null') return stored;
  const meaning = meaningIn(stored, wanted);
  if (!meaning) return undefined;
  const scalar: Scalar = { ...meaning, physical: stored.physical, width: stored.width, standsFor: undefined };
  const isWidened =
    scalar.kind !== wanted.kind ||
    (scalar.kind === 'float' && scalar.width !== wanted.width) ||
    ('scale' in scalar && 'scale' in wanted && scalar.scale !== wanted.scale);
  return isWidened ? { ...scalar, widened: wanted } : scalar;
}

export class TableView {
  constructor(
    private readonly footer: Footer,
    private readonly rules: TableRules,
    private readonly file: Pick<TableFile, 'rows' | 'values'>,
  ) {
    if (file.rows !== undefined && file.rows !== footer.rows)
      throw unfit(`it has ${footer.rows} rows, but the table's metadata says ${file.rows}`);
    if (rules.needsIds && !this.#usesIds(footer.fields)) throw lacksIds();
  }

  #usesIds(siblings: Node[]): boolean {
    return this.rules.matching === 'id' && siblings.some(({ id }) => id !== undefined);
  }

  #find(siblings: Node[], field: TableField): Node | undefined {
    if (field.id !== undefined && this.#usesIds(siblings)) return siblings.find(({ id }) => id === field.id);
    const names = field.storedNames ?? [field.name];
    const exact = siblings.find(({ name }) => names.includes(name));
    if (exact || this.rules.matching === 'id') return exact;
    // A table that is matched by name never has two that differ only in case.
    return siblings.find(({ name }) => names.some((each) => each.toLowerCase() === name.toLowerCase()));
  }

  /** The node that holds a field, or else the value that it has in every row. */
  #locate(siblings: Node[], field: TableField): { node: Node } | { value: TableValue } {
    const isTop = siblings === this.footer.fields;
    const given = isTop || field.id !== undefined ? this.file.values.get(keyOf(field)) : undefined;
    const isOverridden = given !== undefined && this.rules.valuesOverride;
    const node = isOverridden || field.type.kind === 'null' ? undefined : this.#find(siblings, field);
    return node ? { node } : { value: given === undefined ? (field.initialDefault ?? null) : given };
  }

  #struct(node: Extract<Node, { fields: Node[] }>, fields: TableField[]): Node {
    if (this.rules.needsIds && !this.#usesIds(node.fields)) throw lacksIds();
    const shown = fields.map((field) => {
      const found = this.#locate(node.fields, field);
      return 'node' in found
        ? this.#conform(found.node, field)
        : { name: field.name, json: jsonFor(found.value, field.type) };
    });
    const stored = shown.filter((each) => 'shape' in each);
    // Only a stored field can tell whether the struct is NULL.
    const witness = node.fields.find(({ shape }) => shape === 'scalar') ?? node.fields[0];
    return { ...node, fields: stored.length > 0 || !witness ? stored : [witness], shown };
  }

  #conform(stored: Node, { name, type }: TableField): Node {
    const node = { ...stored, name };
    const wanted = scalarFor(type);
    if (type.kind === 'null') return node;
    if (node.shape === 'scalar') {
      const scalar = wanted ? scalarIn(node.leaf.scalar, wanted) : node.leaf.scalar.kind === 'null' && node.leaf.scalar;
      // Plain bytes were not ordered as numbers are, so their statistics say nothing of a decimal.
      if (type.kind === 'decimal' && node.leaf.scalar.kind === 'bytes') this.footer.orders[node.leaf.index] = {};
      if (scalar) return { ...node, leaf: { ...node.leaf, scalar } };
    } else if (node.shape === type.kind) {
      const children = childrenOf(type);
      if ('fields' in node) return this.#struct(node, children);
      return { ...node, item: node.item.map((item, at) => this.#conform(item, children[at] as TableField)) };
    }
    const [is, shouldBe] = [
      node.shape === 'scalar' ? kindOf(node) : node.shape,
      wanted ? scalarKind(wanted) : type.kind,
    ];
    throw unfit(`it stores ${quoted(name)} as ${is}, which is not the table's type, ${shouldBe}`);
  }

  /** The node that fills a column. `undefined` if it is NULL in every row. */
  nodeFor(column: Column, field: TableField): Node | undefined {
    const found = this.#locate(this.footer.fields, field);
    if ('node' in found) return this.#conform(found.node, field);
    return found.value === null ? undefined : constantNode(this.footer, column, field, found.value);
  }

  /** With `mustBeStored`, a file that lacks the field is refused. */
  keyPart(path: TableField[], mustBeStored = false): KeyPart {
    const field = path.at(-1);
    const as = field && scalarFor(field.type);
    if (!as) throw unfit(`rows are to be deleted by ${quoted(field?.name ?? '')}, whose values cannot be compared`);
    let siblings = this.footer.fields;
    for (const [depth, step] of path.entries()) {
      const found = this.#locate(siblings, step);
      if ('value' in found) {
        if (mustBeStored) break;
        const within = (value: TableValue, inner: TableField, at: number): TableValue =>
          Array.isArray(value)
            ? (value[childrenOf((path[depth + at] as TableField).type).findIndex(({ id }) => id === inner.id)] ?? null)
            : null;
        return { as, value: path.slice(depth + 1).reduce(within, found.value) };
      }
      const node = step === field ? this.#conform(found.node, step) : found.node;
      if (node.shape === 'scalar' && step === field) return { as, leaf: node.leaf };
      if (node.shape !== 'struct') break;
      siblings = node.fields;
    }
    throw unfit(`it lacks ${quoted(field.name)}, by which rows are to be deleted`);
  }
}
