/** Turns the expressions of query.ts into the simpler operations that the evaluator has. */
import { DayFunction, Operation, ValueType } from './abi.js';
import type { Comparison } from './filter.js';
import type { ModuleMemory, Node } from './module.js';
import { type Bounds, Nodes } from './nodes.js';
import { type Arithmetic, columnsOf, type DatePart, type Expression, type Unit } from './query.js';
import { neighboursOf, parseConstant, type Value, valueTypeNamed } from './values.js';

/** What an expression's column numbers stand for: first the batch's vectors, and then the constants. */
export interface Inputs {
  /** `undefined` for a vector that is not filled. */
  vectors: (ValueType | undefined)[];
  constants: Value[];
}

const SECOND = 1_000_000n;
const MINUTE = 60n * SECOND;
const HOUR = 60n * MINUTE;
const DAY = 24n * HOUR;
const MICROSECONDS: Partial<Record<Unit, bigint>> = { second: SECOND, minute: MINUTE, hour: HOUR };

const ofBits = (bits: bigint): Bounds => ({ low: -(1n << (bits - 1n)), high: (1n << (bits - 1n)) - 1n });
const ANY_SLOT = ofBits(64n);
/** The years 1 to 9999. */
const DATES: Bounds = { low: -730_119n, high: 2_921_939n };
const TIMESTAMPS: Bounds = { low: DATES.low * DAY, high: (DATES.high + 1n) * DAY - 1n };

const BOUNDS: Partial<Record<ValueType, Bounds>> = {
  [ValueType.Int2]: ofBits(16n),
  [ValueType.Int4]: ofBits(32n),
  [ValueType.Date]: DATES,
  [ValueType.Timestamp]: TIMESTAMPS,
  [ValueType.TimestampTz]: TIMESTAMPS,
};

const ARITHMETIC: Record<Arithmetic, Operation> = {
  '+': Operation.Add,
  '-': Operation.Subtract,
  '*': Operation.Multiply,
  '/': Operation.Divide,
  '%': Operation.Remainder,
};

const STARTS: Partial<Record<Unit, DayFunction>> = {
  week: DayFunction.StartOfWeek,
  month: DayFunction.StartOfMonth,
  quarter: DayFunction.StartOfQuarter,
  year: DayFunction.StartOfYear,
};

const PARTS_OF_DATES: Record<Exclude<DatePart, 'minute' | 'hour'>, DayFunction> = {
  day: DayFunction.DayOfMonth,
  dow: DayFunction.DayOfWeek,
  isodow: DayFunction.IsoDayOfWeek,
  doy: DayFunction.DayOfYear,
  week: DayFunction.IsoWeek,
  month: DayFunction.Month,
  quarter: DayFunction.Quarter,
  year: DayFunction.Year,
};

const typeOf = ({ type }: Expression): ValueType => valueTypeNamed(type);
const isMoment = (type: ValueType): boolean => type >= ValueType.Date && type <= ValueType.TimestampTz;
const isFloat = (type: ValueType): boolean => type === ValueType.Float4 || type === ValueType.Float8;

class Lowering {
  constructor(
    readonly nodes: Nodes,
    readonly inputs: Inputs,
    /** Compiles an operand. */
    readonly operand: (expression: Expression) => Node,
  ) {}

  lower(expression: Expression): Node {
    const { nodes, operand } = this;
    const type = typeOf(expression);
    switch (expression.op) {
      case 'column':
        return this.#column(expression.column, type);
      case 'constant':
        return nodes.constant(type, expression.value === null ? null : parseConstant(expression.value, type, true));
      case '+':
      case '-':
      case '*':
      case '/':
      case '%':
        return this.#arithmetic(ARITHMETIC[expression.op], type, expression.left, expression.right);
      case 'and':
      case 'or':
        return this.#join(expression.op === 'and' ? Operation.And : Operation.Or, expression.args.map(operand));
      case 'not':
        return this.#not(operand(expression.arg));
      case 'null':
        return nodes.apply(Operation.IsNull, type, operand(expression.arg));
      case 'in': {
        const listed = typeOf(expression.arg);
        return nodes.isIn(operand(expression.arg), isFloat(listed) ? ValueType.Float8 : listed, expression.values);
      }
      case 'like':
        return nodes.like(operand(expression.arg), expression.pattern);
      case 'case':
        return expression.arms.reduceRight(
          (rest, { when, result }) => nodes.apply(Operation.Choose, type, operand(when), operand(result), rest),
          operand(expression.otherwise),
        );
      case 'coalesce':
        return expression.args.map(operand).reduceRight((rest, first) => {
          const isNull = nodes.apply(Operation.IsNull, ValueType.Bool, first);
          return nodes.apply(Operation.Choose, type, isNull, rest, first);
        });
      case 'cast':
        return this.#cast(expression.arg, type);
      case 'truncate': {
        const unit = MICROSECONDS[expression.unit];
        const units = unit ? this.#count(expression.arg, unit) : this.#dateOf(expression);
        return this.#times(type, units, unit ?? DAY);
      }
      case 'extract':
        return this.#extract(expression.part, expression.arg, type);
      case 'shift':
        return nodes.shift(type, operand(expression.arg), expression.bounds, expression.offsets);
      default:
        return this.#comparison(
          expression.op,
          this.#compared(expression.left, expression.right),
          this.#compared(expression.right, expression.left),
        );
    }
  }

  #column(column: number, type: ValueType): Node {
    const { vectors, constants } = this.inputs;
    if (column >= vectors.length) return this.nodes.constant(type, constants[column - vectors.length]);
    // A vector of type Other has no valid values, so it can pass for any.
    const isReadable = vectors[column] === type || vectors[column] === ValueType.Other;
    return isReadable ? this.nodes.column(type, column) : this.nodes.constant(type, undefined);
  }

  /** A balanced tree, since a filter may have thousands of conditions. */
  #join(operation: Operation, args: Node[]): Node {
    if (args.length <= 1) return args[0] ?? this.nodes.constant(ValueType.Bool, operation === Operation.And ? 1n : 0n);
    const halves = [args.slice(0, args.length >> 1), args.slice(args.length >> 1)];
    return this.nodes.apply(operation, ValueType.Bool, ...halves.map((half) => this.#join(operation, half)));
  }

  #not(condition: Node): Node {
    return this.nodes.apply(Operation.Not, ValueType.Bool, condition);
  }

  #comparison(op: Comparison, left: Node, right: Node): Node {
    const operation = op === '=' || op === '<>' ? Operation.Equal : Operation.Greater;
    const operands = op === '<' || op === '>=' ? [right, left] : [left, right];
    const test = this.nodes.apply(operation, ValueType.Bool, ...operands);
    return op === '<>' || op === '<=' || op === '>=' ? this.#not(test) : test;
  }

  /**
   * One side of a comparison. A numeric constant that is too long for a slot, as an average often is, gives way
   * to a neighbour, which compares alike with all but the values in between. Those are in doubt.
   */
  #compared(side: Expression, other: Expression): Node {
    if (side.op !== 'constant' || side.type !== 'numeric' || side.value === null) return this.operand(side);
    const constant = (value: Value | undefined): Node => this.nodes.constant(ValueType.Numeric, value);
    const exact = parseConstant(side.value, ValueType.Numeric, false);
    const neighbours = exact === undefined && neighboursOf(side.value);
    if (!neighbours) return constant(exact);
    const [below, above, value] = [constant(neighbours.below), constant(neighbours.above), this.operand(other)];
    const isBetween = this.#join(Operation.And, [
      this.#comparison('>=', value, below),
      this.#comparison('<=', value, above),
    ]);
    return this.nodes.apply(Operation.Choose, ValueType.Numeric, isBetween, constant(undefined), below);
  }

  #bounded(type: ValueType, node: Node): Node {
    const bounds = BOUNDS[type];
    return bounds ? this.nodes.within(type, node, bounds) : node;
  }

  /** An operand that is in doubt if it is a date or a timestamp outside the years 1 to 9999. */
  #finite(expression: Expression): Node {
    const node = this.operand(expression);
    return isMoment(typeOf(expression)) ? this.#bounded(typeOf(expression), node) : node;
  }

  #arithmetic(operation: Operation, type: ValueType, left: Expression, right: Expression): Node {
    return this.#bounded(type, this.nodes.apply(operation, type, this.#finite(left), this.#finite(right)));
  }

  #times(type: ValueType, node: Node, factor: bigint): Node {
    return this.nodes.apply(Operation.Multiply, type, node, this.nodes.constant(ValueType.Int8, factor));
  }

  /** The whole units from 2000 to a timestamp. */
  #count(timestamp: Expression, unit: bigint): Node {
    return this.nodes.floorDivide(unit === DAY ? ValueType.Date : ValueType.Int8, this.#finite(timestamp), unit);
  }

  /** The date of a date or of a timestamp. It takes no detour through microseconds for one that is a midnight. */
  #dateOf(moment: Expression): Node {
    if (moment.type === 'date') return this.#finite(moment);
    if (moment.op === 'cast') return this.#dateOf(moment.arg);
    if (moment.op !== 'truncate') return this.#count(moment, DAY);
    const start = STARTS[moment.unit];
    const date = this.#dateOf(moment.arg);
    return start === undefined ? date : this.nodes.ofDay(ValueType.Date, date, start);
  }

  #cast(arg: Expression, type: ValueType): Node {
    if (type === ValueType.Date) return this.#dateOf(arg);
    if (isMoment(type)) return this.#times(type, this.#finite(arg), DAY);
    if (isFloat(type) && !isFloat(typeOf(arg))) return this.nodes.apply(Operation.ToFloat, type, this.operand(arg));
    return this.nodes.within(type, this.operand(arg), BOUNDS[type] ?? ANY_SLOT);
  }

  #extract(part: DatePart, arg: Expression, type: ValueType): Node {
    if (part !== 'minute' && part !== 'hour') return this.nodes.ofDay(type, this.#dateOf(arg), PARTS_OF_DATES[part]);
    const timestamp: Expression = arg.type === 'date' ? { type: 'timestamp', op: 'cast', arg } : arg;
    const [unit, larger] = part === 'minute' ? [MINUTE, HOUR] : [HOUR, DAY];
    const inLarger = this.#times(ValueType.Int8, this.#count(timestamp, larger), larger / unit);
    return this.nodes.apply(Operation.Subtract, type, this.#count(timestamp, unit), inLarger);
  }
}

export class Compiler {
  readonly #whole: Lowering;
  readonly #byRow: Lowering;
  readonly #byEntry: Lowering;

  constructor(
    memory: ModuleMemory,
    readonly inputs: Inputs,
  ) {
    const nodes = new Nodes(memory);
    this.#whole = new Lowering(nodes, inputs, (operand) => this.compile(operand));
    this.#byRow = new Lowering(nodes, inputs, (operand) => this.#byRow.lower(operand));
    this.#byEntry = new Lowering(new Nodes(memory), inputs, (operand) => this.#byEntry.lower(operand));
  }

  /** The vectors that an expression reads, each once. */
  vectorsOf(expression: Expression): number[] {
    return [...new Set(columnsOf(expression))].filter((column) => this.inputs.vectors[column] !== undefined);
  }

  /** Each largest part that reads one column can be evaluated over that column's dictionary. */
  compile(expression: Expression): Node {
    const [column, ...others] = this.vectorsOf(expression);
    if (column === undefined || others.length > 0 || expression.op === 'column') return this.#whole.lower(expression);
    return this.#whole.nodes.perEntry(
      typeOf(expression),
      column,
      this.#byRow.lower(expression),
      this.#byEntry.lower(expression),
    );
  }
}
