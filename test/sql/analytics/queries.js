// Random queries, as `{ sql, loose, ordered }`. FROM_ITEM stands for the input, and `loose` has a flag for each output column.
import fc from 'fast-check';
import { COLUMNS } from './data.js';
import { aggregate, anyColumn, column, columnOf, condition, groupKey, pick, sql } from './expressions.js';

export const FROM_ITEM = '«input»';

const optional = (arbitrary) => fc.oneof(fc.constant(''), arbitrary);
const where = optional(sql`WHERE ${condition}`);
const several = (arbitrary, minLength, maxLength) => fc.array(arbitrary, { minLength, maxLength });
const listOf = (expressions) => expressions.map((each) => each.sql).join(', ');

function select(outputs, rest, ordered = false) {
  return {
    sql: `SELECT ${listOf(outputs)} ${rest.sql ?? rest}`,
    loose: outputs.map(({ loose }) => Boolean(loose)),
    ordered,
  };
}

/** `from` is everything from FROM to just before GROUP BY. */
function grouped(from, key, call) {
  const having = fc.oneof(fc.constant(''), optional(pick(['HAVING count(*) > 2', 'HAVING max(s.qty) < 12'])));
  return fc.tuple(from, several(key, 0, 2), several(call, 1, 3), having).map(([source, keys, calls, test]) => {
    const groupBy = keys.length > 0 ? `GROUP BY ${keys.map((_, at) => at + 1)}` : '';
    return select([...keys, ...calls], `${source.sql} ${groupBy} ${test}`);
  });
}

/** A row is named by its id, so the other column has just one right spelling. */
const rowsOf = (from, ...more) =>
  fc.tuple(anyColumn, from).map(([{ sql }, rest]) => select([column('id'), { sql }, ...more], rest));

const safeSortKey = fc.oneof(
  anyColumn,
  anyColumn,
  anyColumn,
  sql`${columnOf('text')} COLLATE "C"`,
  sql`(s.price * s.qty)`,
);
const DIRECTION = pick(['', 'DESC', 'NULLS FIRST', 'DESC NULLS LAST']);

/** Where the order leaves a choice of rows, the query shows only what they have in common. */
function firstRows(from, count) {
  // Only the first key may raise an error, since no other is needed of every row.
  const first = fc.tuple(fc.oneof(safeSortKey, safeSortKey, groupKey), DIRECTION);
  const keys = fc.tuple(first, several(fc.tuple(safeSortKey, DIRECTION), 0, 2)).map(([key, more]) => [key, ...more]);
  return fc
    .tuple(from, keys, count, pick(['', '', 'OFFSET 3']), pick(['by id', 'keys only', 'ties']))
    .map(([source, sort, rows, offset, way]) => {
      const order = `${source.sql} ORDER BY ${sort.map(([{ sql }, direction]) => `${sql} ${direction}`)}`;
      if (way === 'ties') return select([column('id')], `${order} FETCH FIRST ${rows} ROWS WITH TIES`);
      if (way === 'by id')
        return select([column('id'), column('word')], `${order}, s.id LIMIT ${rows} ${offset}`, true);
      return select(
        sort.map(([each]) => each),
        `${order} LIMIT ${rows} ${offset}`,
        true,
      );
    });
}

// ---- Over every column, with anything that PostgreSQL allows ----

const plainFrom = sql`FROM ${FROM_ITEM} ${where}`;
const small = pick([
  'picks p',
  'raw_picks p',
  "(SELECT * FROM picks WHERE label = '2') p",
  '(SELECT * FROM picks WHERE weight > 9) p',
]);
const KEYS =
  'id part qty key price status gift shipped sold i2 i4 i8 f4 f8 num wide day ts tz word bytewise english caseless'.split(
    ' ',
  );
const keyPair = fc.oneof(
  { arbitrary: pick(KEYS.map((name) => [`s.${name}`, `p.${name}`])), weight: 4 },
  pick([
    ['s.ts::date', 'p.day'],
    ['s.tz::date', 'p.day'],
    ['s.ts::timestamptz', 'p.tz'],
    ['s.qty::text', 'p.label'],
    ['s.qty', 'p.weight + 1'],
    ['s.i2::float8', 'p.f4'],
    ['s.word COLLATE caseless', 'p.caseless'],
  ]),
);
const equality = keyPair.map(([outer, inner]) => `${outer} = ${inner}`);
const on = fc.oneof(
  equality,
  equality,
  sql`${equality} AND ${fc.oneof(equality, condition, pick(['s.qty > p.weight']))}`,
);
const joinFrom = fc.oneof(
  sql`FROM ${FROM_ITEM} ${pick(['JOIN', 'JOIN', 'JOIN', 'LEFT JOIN', 'RIGHT JOIN'])} ${small} ON ${on} ${where}`,
  sql`FROM ${FROM_ITEM} JOIN ${small} ON ${on} ${pick(['JOIN', 'LEFT JOIN'])} picks q ON q.qty = s.qty ${where}`,
  sql`FROM ${FROM_ITEM} FULL JOIN ${small} ON s.key = p.key`,
);
const semiFrom = fc.oneof(
  sql`FROM ${FROM_ITEM} WHERE ${pick(['', '', 'NOT'])} EXISTS (SELECT FROM ${small} WHERE ${on})`,
  fc.tuple(keyPair, pick(['IN', 'IN', 'NOT IN']), small).map(([[outer, inner], op, table]) => ({
    sql: `FROM ${FROM_ITEM} WHERE ${outer} ${op} (SELECT ${inner} FROM ${table})`,
  })),
);
const smallKey = pick([{ sql: 'p.label' }, { sql: 'p.weight' }]);
const mixedCall = pick(
  ['sum(s.qty * p.weight)', 'sum(p.weight)', 'count(p.id)', 'max(p.label)', 'count(DISTINCT p.label)'].map((sql) => ({
    sql,
  })),
);

const filters = rowsOf(sql`FROM ${FROM_ITEM} WHERE ${condition}`);
const aggregates = fc.oneof(
  { arbitrary: grouped(plainFrom, groupKey, aggregate), weight: 12 },
  fc
    .tuple(several(groupKey, 1, 2), plainFrom)
    .map(([keys, from]) => select([{ ...keys[0], sql: `DISTINCT ${keys[0].sql}` }, ...keys.slice(1)], from)),
  fc
    .tuple(aggregate, plainFrom)
    .map(([call, from]) => select([column('status'), column('flag'), call], `${from.sql} GROUP BY ROLLUP (1, 2)`)),
);
const tops = firstRows(plainFrom, pick([1, 2, 10, 300, 0, '(SELECT 5)']));
const joins = fc.oneof(
  rowsOf(joinFrom, { sql: 'p.label' }),
  rowsOf(semiFrom),
  grouped(joinFrom, fc.oneof(smallKey, smallKey, groupKey), fc.oneof(aggregate, aggregate, mixedCall)),
  grouped(semiFrom, groupKey, aggregate),
  fc
    .tuple(keyPair, small)
    .map(([[outer, inner], table]) =>
      select(
        [{ sql: 'p.label' }, { sql: 'g.n' }],
        `FROM (SELECT ${outer} AS k, count(*) AS n FROM ${FROM_ITEM} GROUP BY 1) g JOIN ${table} ON g.k = ${inner}`,
      ),
    ),
);

/** The input is scanned again for each of four values, which the small side, a condition or the count depends on. */
const rescans = fc
  .oneof(
    sql`SELECT ${pick(['count(*)', 'sum(s.id)'])} FROM ${FROM_ITEM} JOIN ${small} ON ${on} WHERE p.weight = o.n`,
    sql`SELECT sum(g.n) FROM (SELECT s.qty, count(*) AS n FROM ${FROM_ITEM} GROUP BY 1) g JOIN ${small} USING (qty) WHERE p.weight = o.n`,
    sql`SELECT sum(s.price * o.n) FROM ${FROM_ITEM} WHERE ${pick(['s.qty > o.n', 's.part = o.n', 's.gift'])}`,
    sql`SELECT s.id FROM ${FROM_ITEM} ${optional(pick(['WHERE s.qty > o.n']))} ORDER BY ${anyColumn} ${DIRECTION}, s.id LIMIT ${pick(['o.n', '2'])}`,
    sql`SELECT s.id FROM ${FROM_ITEM} ORDER BY s.key FETCH FIRST (o.n * 20) ROWS WITH TIES`,
  )
  .map((inner) =>
    select(
      [{ sql: 'o.n' }, { sql: 'i.*' }],
      `FROM (VALUES (1), (0), (3), (1)) o(n), LATERAL (${inner.sql} OFFSET 0) i`,
    ),
  );

export const ANY_QUERY = { filters, aggregates, 'top-N': tops, joins, rescans };

// ---- Over the columns with only usual values, and with nothing that the sidecar does not know ----

const usualColumn = pick(
  Object.keys(COLUMNS)
    .filter((name) => !COLUMNS[name].odd)
    .map(column),
);
const expressions = (...texts) => pick(texts.map((sql) => ({ sql })));
const rareCondition = pick([
  's.key = 42',
  "s.status LIKE '%tu_n%' AND s.qty < 1.5",
  "s.status NOT LIKE '%e%' AND s.price BETWEEN 1 AND 20",
  "s.sold >= date '2024-11-03' AND s.qty::int8 IN (1, 20) AND s.gift",
  "s.shipped < timestamptz '2023-12-22 00:00Z'",
]);
const usualFrom = sql`FROM ${FROM_ITEM} ${optional(sql`WHERE ${fc.oneof(rareCondition, pick(['s.gift', 's.qty > 3 OR s.price < 0']))}`)}`;
const usualCall = sql`${expressions(
  ...[
    'count(*)',
    'sum(s.price * (1 - s.price) * s.qty)',
    'avg(s.qty)',
    'avg(s.price)',
    'min(s.sold)',
    'max(s.status)',
    'sum(s.key)',
  ],
  ...['bool_or(s.gift)', "sum(CASE WHEN s.status = 'paid' THEN s.price ELSE 0 END)", 'count(DISTINCT s.gift)'],
)} ${optional(pick(['FILTER (WHERE s.qty > 6)']))}`;
const usualKey = expressions(
  's.status',
  's.gift',
  's.part',
  "date_trunc('month', s.sold)",
  'extract(year FROM s.shipped)',
  'upper(s.status)',
);
const usualJoin = sql`FROM ${FROM_ITEM} ${pick(['JOIN', 'RIGHT JOIN'])} ${pick(['picks p', 'raw_picks p'])} ON ${pick([
  's.key = p.key',
  's.price = p.price',
  's.id = p.id AND s.status = p.status',
])}`;

/** Each is `[the line of EXPLAIN that shows it, queries]`. Few rows of such a query need to reach PostgreSQL. */
export const PUSHED_QUERY = {
  filters: ['Pushed Filter', sql`FROM ${FROM_ITEM} WHERE ${rareCondition}`.map((from) => select([column('id')], from))],
  aggregates: ['Partial Rows', grouped(usualFrom, usualKey, usualCall)],
  'top-N': [
    'Pushed Top-N',
    fc
      .tuple(usualFrom, usualColumn, DIRECTION)
      .map(([from, key, direction]) =>
        select([column('id')], `${from.sql} ORDER BY ${key.sql} ${direction}, s.id LIMIT 3`, true),
      ),
  ],
  joins: [
    'Pushed Join Keys',
    fc.oneof(
      usualJoin.map((from) => select([column('id'), { sql: 'p.label' }], from)),
      grouped(usualJoin, smallKey, usualCall),
      fc.constant(select([column('id')], `FROM ${FROM_ITEM} WHERE s.key IN (SELECT key FROM raw_picks)`)),
    ),
  ],
};
