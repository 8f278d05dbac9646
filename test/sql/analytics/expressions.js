// Random expressions over the columns of data.js, as `{ sql, loose }`. Equal values of a loose one may be spelled differently.
import fc from 'fast-check';
import { literal } from '../../support/load.js';
import { COLUMNS } from './data.js';

export const pick = (list) => fc.constantFrom(...list);

/** A template whose parts are arbitraries of text or of expressions. The result is loose if a part is. */
export const sql = (texts, ...parts) =>
  fc.tuple(...parts.map((part) => (part instanceof fc.Arbitrary ? part : fc.constant(part)))).map((values) => ({
    sql: String.raw({ raw: texts }, ...values.map((value) => value.sql ?? value)),
    loose: values.some((value) => value.loose),
  }));
const loose = (arbitrary) => arbitrary.map((expression) => ({ ...expression, loose: true }));

const COMPARISON = pick(['=', '<>', '<', '<=', '>', '>=']);
const UNIT = pick(['month', 'day', 'year', 'week', 'quarter', 'hour', 'minute', 'second', 'decade']);
const DATE_PART = pick(['year', 'month', 'day', 'dow', 'isodow', 'doy', 'week', 'quarter', 'isoyear', 'epoch']);
const TIME_PART = fc.oneof(DATE_PART, pick(['hour', 'minute', 'second']));
const PATTERN = pick([
  'a%',
  '%a%',
  '%b',
  '_',
  'a_',
  '%a%d',
  'p_%d',
  '%\\%%',
  '%\\__',
  '%',
  '',
  'a%a',
  '%é%',
  '%😀',
  '__%',
]);
const MOMENT_KINDS = ['date', 'timestamp', 'timestamptz'];

export const namesOf = (...kinds) => Object.keys(COLUMNS).filter((name) => kinds.includes(COLUMNS[name].kind));
export const column = (name) => ({ sql: `s.${name}`, loose: COLUMNS[name].loose });
export const columnOf = (...kinds) => pick(namesOf(...kinds).map(column));
export const anyColumn = pick(Object.keys(COLUMNS).map(column));

/** One of a column's values, as a constant or from a subquery. */
function constantOf(name, type = COLUMNS[name].type.split(/[ (]/)[0]) {
  const { usual, odd = [] } = COLUMNS[name];
  const text = fc.oneof(pick(usual), pick(usual), pick([...odd, null]));
  const constant = text.map((value) => `${value === null ? 'NULL' : literal(value)}::${type}`);
  return fc.oneof(
    { arbitrary: constant, weight: 5 },
    { arbitrary: constant.map((value) => `(SELECT ${value})`), weight: 1 },
  );
}

function testsOf(name) {
  const { kind } = COLUMNS[name];
  const [self, value] = [column(name), constantOf(name)];
  const tests = [
    sql`${self} ${COMPARISON} ${value}`,
    sql`${value} ${COMPARISON} ${self}`,
    sql`${self} ${pick(['IN', 'NOT IN'])} (${value}, ${value}, ${value})`,
    sql`${self} BETWEEN SYMMETRIC ${value} AND ${value}`,
    sql`${self} ${pick(['IS NULL', 'IS NOT NULL'])}`,
    sql`${self} IS DISTINCT FROM ${value}`,
  ];
  if (kind === 'boolean')
    tests.push(sql`${self} ${pick(['', 'IS TRUE', 'IS NOT TRUE', 'IS NOT FALSE', 'IS UNKNOWN'])}`);
  if (kind === 'integer')
    tests.push(sql`${self} ${COMPARISON} ${fc.oneof(constantOf('num'), constantOf('f8'), constantOf('i8'))}`);
  if (kind === 'text') tests.push(...['LIKE', 'NOT LIKE', 'ILIKE'].map((op) => sql`${self} ${op} '${PATTERN}'`));
  if (MOMENT_KINDS.includes(kind)) {
    const moment = fc.oneof(constantOf('day'), constantOf('ts'), constantOf('tz'));
    tests.push(sql`${self} ${COMPARISON} ${moment}`, sql`${self}::${pick(MOMENT_KINDS)} ${COMPARISON} ${moment}`);
  }
  return fc.oneof(...tests);
}

const simpleTest = fc.oneof(
  { arbitrary: fc.oneof(...Object.keys(COLUMNS).map(testsOf)), weight: 12 },
  ...[['integer', 'numeric', 'float'], MOMENT_KINDS].map(
    (kinds) => sql`${columnOf(...kinds)} ${COMPARISON} ${columnOf(...kinds)}`,
  ),
  sql`s.qty % 3 = 1`,
  sql`length(s.word) ${COMPARISON} 1`,
);
const joined = (part) => sql`(${part} ${pick(['AND', 'OR', 'AND NOT', 'OR NOT'])} ${part})`;

/** It raises no error, since PostgreSQL does not promise to test every row with every condition. */
export const condition = fc
  .oneof(simpleTest, simpleTest, joined(simpleTest), joined(fc.oneof(simpleTest, joined(simpleTest))))
  .map((expression) => expression.sql);

const choice = (value) =>
  fc.oneof(
    sql`CASE WHEN ${condition} THEN ${value} ELSE ${value} END`,
    sql`CASE WHEN ${condition} THEN ${value} WHEN ${condition} THEN ${value} END`,
    sql`CASE s.status WHEN 'paid' THEN ${value} ELSE ${value} END`,
    sql`${pick(['coalesce', 'nullif', 'greatest'])}(${value}, ${value})`,
  );

/** Arithmetic may overflow, or divide by zero. A float is only ever made of a few quarters. */
export const { integer, numeric, float } = fc.letrec((tie) => {
  const nested = (leaf, ...others) =>
    fc.oneof({ maxDepth: 2, depthIdentifier: 'number', withCrossShrink: true }, leaf, leaf, ...others);
  const whole = fc.oneof(tie('integer'), pick(['1', '2', '(-1)', '100', '0']));
  const decimal = fc.oneof(tie('numeric'), whole, pick(['0.5', '1.10', '1e-20']));
  const quarters = fc.oneof(columnOf('float'), pick(['s.qty', '0.5::float4', "'-0'::float8"]));
  return {
    integer: nested(
      columnOf('integer'),
      sql`(${tie('integer')} ${pick(['+', '-', '*', '+', '*', '/', '%'])} ${whole})`,
      fc.oneof(
        sql`${tie('integer')}::${pick(['int8', 'int4', 'int2'])}`,
        sql`(- ${tie('integer')})`,
        sql`(${condition})::int`,
      ),
      fc.oneof(choice(whole), sql`abs(${tie('integer')})`, sql`(s.shipped - ${pick(['s.day', "date '2024-01-01'"])})`),
    ),
    numeric: nested(
      columnOf('numeric'),
      sql`(${tie('numeric')} ${pick(['+', '-', '*', '*', '/'])} ${decimal})`,
      fc.oneof(sql`(1 - ${tie('numeric')})`, sql`${tie('integer')}::numeric`, sql`round(${tie('numeric')}, 1)`),
      loose(fc.oneof(choice(tie('numeric')), sql`CASE WHEN ${condition} THEN ${tie('numeric')} ELSE 0 END`)),
    ),
    float: fc.oneof(
      columnOf('float'),
      sql`(${columnOf('float')} ${pick(['+', '-', '*'])} ${quarters})`,
      choice(columnOf('float')),
    ),
  };
});

const anyMoment = columnOf(...MOMENT_KINDS);
const timeOfDay = columnOf('timestamp', 'timestamptz');
export const moment = fc.oneof(
  anyMoment,
  sql`date_trunc('${UNIT}', ${anyMoment})${pick(['', '', '::date'])}`,
  sql`${anyMoment}::${pick(MOMENT_KINDS)}`,
  sql`(${columnOf('date')} ${pick(['+', '-'])} ${pick(['7', 's.qty', "interval '1 day'", "interval '90 minutes'"])})`,
  sql`(${timeOfDay} ${pick(["+ interval '1 day'", "- interval '36 hours'", "+ interval '1 month'", "AT TIME ZONE 'Asia/Kolkata'"])})`,
);

export const groupKey = fc.oneof(
  anyColumn,
  anyColumn,
  moment,
  fc.oneof(
    sql`extract(${DATE_PART} FROM ${columnOf('date')})`,
    sql`extract(${TIME_PART} FROM ${timeOfDay})`,
    sql`date_part('${TIME_PART}', ${anyMoment})`,
  ),
  fc.oneof(integer, numeric, sql`(${condition})`),
  // These tell apart values that are equal.
  fc.oneof(sql`${anyColumn}::text COLLATE "C"`, sql`scale(${columnOf('numeric')})`).map(({ sql }) => ({ sql })),
  fc.oneof(sql`upper(${columnOf('text')})`, sql`left(${columnOf('text')}, 1)`, sql`${columnOf('text')} COLLATE "C"`),
);

const exactly = (arbitrary) => arbitrary.map(({ sql }) => ({ sql }));
const number = fc.oneof(integer, numeric, float);
const ordered = fc.oneof(number, moment, columnOf('text', 'other'));

const call = fc.oneof(
  sql`count(*)`,
  exactly(sql`count(${fc.oneof(anyColumn, number)})`),
  exactly(sql`count(DISTINCT ${groupKey})`),
  { arbitrary: exactly(sql`${pick(['sum', 'avg'])}(${number})`), weight: 4 },
  { arbitrary: sql`${pick(['min', 'max'])}(${ordered})`, weight: 3 },
  sql`${pick(['bool_and', 'bool_or', 'every'])}(${condition})`,
  fc.oneof(sql`${pick(['sum', 'avg'])}(${pick(['s.huge', 's.span', 'DISTINCT s.qty'])})`, sql`var_pop(s.price)`),
);
export const aggregate = fc.oneof(call, call, sql`${call} FILTER (WHERE ${condition})`);
