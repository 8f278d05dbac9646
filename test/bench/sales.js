// The data and the queries of the analytics cases: sales of 12 columns, and two small tables to join them with.

/** `hash` makes the same rows on every run. Only `id` is sorted. */
const salesIn = (rows) => `
  SELECT i AS id,
    (hash(i, 1) % 200000)::int AS customer_id,
    (hash(i, 2) % 500)::int AS store_id,
    timestamp '2023-01-01' + to_seconds((hash(i, 3) % 63072000)::bigint) AS sold_at,
    date '2023-01-01' + (hash(i, 4) % 760)::int AS ship_date,
    ['new', 'paid', 'packed', 'shipped', 'returned'][1 + (hash(i, 5) % 5)::int] AS status,
    ['web', 'shop', 'phone'][1 + (hash(i, 6) % 3)::int] AS channel,
    (1 + hash(i, 7) % 50)::int AS quantity,
    ((hash(i, 8) % 100000)::int * 0.01)::decimal(12, 2) AS price,
    ((hash(i, 9) % 11)::int * 0.01)::decimal(4, 2) AS discount,
    hash(i, 10) % 7 = 0 AS gift,
    CASE WHEN hash(i, 11) % 10 > 0 THEN
      words[1 + (hash(i, 12) % 12)::int] || ' ' || words[1 + (hash(i, 13) % 12)::int] || ' ' || hash(i, 14) % 100000
    END AS note
  FROM range(1, ${rows + 1}) r(i),
    (SELECT string_split('amber birch cobalt delta ember fjord granite harbor indigo juniper kelp lumen', ' ') AS words)
  ORDER BY i`;

/** Has DuckDB write the file, once, and gives its local path. */
export const salesFile = (bench, format) =>
  bench.derive(`sales.${format}`, async (path) => {
    await bench.duck(`COPY (${salesIn(2 * bench.rows)}) TO '${path}' (FORMAT ${format})`);
  });

export const createSalesView = (format, moreArguments = '') =>
  `CREATE TEMP VIEW sales AS SELECT * FROM s3file.${format}_load('s3://mybucket/sales.${format}'${moreArguments})`;

/** Both databases run these as they stand. */
export const SMALL_TABLES = `
  CREATE TABLE stores AS SELECT i::int AS store_id, 'region ' || i % 8 AS region FROM generate_series(0, 499) g(i);
  CREATE TABLE key_accounts AS SELECT (i * 997)::int AS customer_id, 'account ' || i AS account FROM generate_series(1, 100) g(i)`;

/** Each reads a view named `sales`, and gives its rows in one order. */
export const QUERIES = {
  'pricing summary': `
    SELECT status, channel, sum(quantity), sum(price), sum(price * (1 - discount)), avg(quantity), avg(price), count(*)
    FROM sales WHERE ship_date <= date '2024-12-01' GROUP BY 1, 2 ORDER BY 1, 2`,
  'filtered revenue': `
    SELECT sum(price * discount) FROM sales
    WHERE ship_date >= date '2024-01-01' AND ship_date < date '2025-01-01' AND discount BETWEEN 0.05 AND 0.07 AND quantity < 24`,
  'counts by month': `SELECT date_trunc('month', sold_at)::date, count(*) FROM sales GROUP BY 1 ORDER BY 1`,
  'minima and maxima': 'SELECT min(price), max(price), min(ship_date), max(ship_date), max(quantity) FROM sales',
  'conditional shares': `
    SELECT channel, avg(CASE WHEN status = 'returned' THEN 1 ELSE 0 END), count(*) FILTER (WHERE gift), count(*)
    FROM sales GROUP BY 1 ORDER BY 1`,
  'distinct counts': 'SELECT channel, count(DISTINCT store_id) FROM sales GROUP BY 1 ORDER BY 1',
  'top ten customers': `
    SELECT customer_id, sum(price * quantity) AS spent FROM sales GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10`,
  'ten latest rows': 'SELECT id, sold_at, customer_id, price FROM sales ORDER BY sold_at DESC, id LIMIT 10',
  'lookup of one customer': 'SELECT id, ship_date, status, price FROM sales WHERE customer_id = 4242 ORDER BY id',
  'substring search': `SELECT count(*) FROM sales WHERE note LIKE '%fjord 12%'`,
  'join, revenue by region': `
    SELECT region, sum(price * quantity), count(*) FROM sales JOIN stores USING (store_id) GROUP BY 1 ORDER BY 1`,
  'join, 100 key accounts': `
    SELECT account, count(*), max(price) FROM sales JOIN key_accounts USING (customer_id) GROUP BY 1 ORDER BY 1`,
};

/** DuckDB's averages are doubles and PostgreSQL's are numerics, so long fractions are compared to 12 digits. */
export const comparable = (rows) =>
  rows.map((row) =>
    row.map((cell) => (/^-?\d+\.(\d{7,}|0+)$/.test(cell) ? String(Number(Number(cell).toPrecision(12))) : cell)),
  );
