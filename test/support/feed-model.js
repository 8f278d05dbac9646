// Random feeds, held against a model that takes one row at a time. s3file.ingest and `s3file load` both run them.
import * as assert from 'uvu/assert';
import { put, s3 } from './index.js';
import { seeded } from './mutate.js';

const FIELDS = ['a', 'b', 'u'];
const DEFAULTS = { a: 7, b: null, u: null };
const UNREADABLE = 'x';
/** A value of `b` that the table's guard refuses, and one that it refuses only until the files are retried. */
const [REFUSED, EMBARGOED] = [13, 14];

const GUARDS = {
  none: () => '',
  check: (t) => `ALTER TABLE ${t} ADD CHECK (b <> ${REFUSED}), ADD CONSTRAINT embargo CHECK (b <> ${EMBARGOED})`,
  foreignKey: (t) => `CREATE TABLE ${t}_b (b int PRIMARY KEY); INSERT INTO ${t}_b SELECT generate_series(0, 12);
    ALTER TABLE ${t} ADD FOREIGN KEY (b) REFERENCES ${t}_b`,
  trigger: (t) => `CREATE FUNCTION ${t}() RETURNS trigger LANGUAGE plpgsql AS
      $$BEGIN IF new.b = TG_ARGV[0]::int THEN RAISE 'refused'; END IF; RETURN new; END$$;
    CREATE TRIGGER guard BEFORE INSERT OR UPDATE ON ${t} FOR EACH ROW EXECUTE FUNCTION ${t}(${REFUSED});
    CREATE TRIGGER embargo AFTER INSERT OR UPDATE ON ${t} FOR EACH ROW EXECUTE FUNCTION ${t}(${EMBARGOED})`,
};
const LIFTS = {
  none: () => 'SELECT',
  check: (t) => `ALTER TABLE ${t} DROP CONSTRAINT embargo`,
  foreignKey: (t) => `INSERT INTO ${t}_b VALUES (${EMBARGOED})`,
  trigger: (t) => `DROP TRIGGER embargo ON ${t}`,
};

function randomFeed(random) {
  const onError = random.pick(['skip_rows', 'skip_rows', 'skip_file']);
  const guard = random.pick(Object.keys(GUARDS));
  const isPartitioned = random(3) === 0;
  return {
    guard,
    isPartitioned,
    hasSecondIndex: !isPartitioned && random(3) === 0,
    keyType: random.pick(['int', 'numeric', 'text']),
    onError,
    onConflict: random.pick(['update', 'update', 'update', 'skip', 'error']),
    maxErrors: onError === 'skip_rows' && random(2) ? random(4) : undefined,
    maxFiles: random(2) ? 1 + random(3) : undefined,
  };
}

/** A record has the fields that JSON.stringify writes. Each file's first has them all, so the file lacks no column. */
function randomRecords(random, feed) {
  const faults = random.pick([0, 1, 1, 4]);
  const keys = feed.onConflict === 'error' ? 400 : random.pick([2, 12]);
  const records = Array.from({ length: 1 + random(40) }, (_, at) => {
    const sometimes = (value) => (at === 0 || random(keys === 2 ? 20 : 3) > 0 ? value : undefined);
    return {
      id: (1 + random(keys)) * random.pick([1, 1, 1, -1]),
      a: sometimes(random(100)),
      b: sometimes(random(5) ? random(13) : null),
      u: sometimes(random(3) ? null : random(150)),
    };
  });
  const spoilers = [{ a: UNREADABLE }, { a: null }, { b: REFUSED }, { b: EMBARGOED }, { b: EMBARGOED }];
  for (let count = 0; count < faults; count++) Object.assign(random.pick(records), random.pick(spoilers));
  return records;
}

class Model {
  /** By key: the row, and for each column the day of the newest file that has set it. */
  table = new Map();
  /** By file: its rejected lines, or [null] if it is rejected whole. */
  rejected = new Map();
  isEmbargoed = true;

  constructor(feed) {
    this.feed = feed;
  }

  accepts(table, row) {
    const { guard, hasSecondIndex } = this.feed;
    const isRefused = guard !== 'none' && (row.b === REFUSED || (row.b === EMBARGOED && this.isEmbargoed));
    const isTaken = row.u !== null && [...table.values()].some((old) => old.row.id !== row.id && old.row.u === row.u);
    return row.a !== null && !isRefused && !(hasSecondIndex && isTaken);
  }

  /** Returns 'loaded', 'passed' or 'rejected'. */
  take(table, record, day) {
    const old = table.get(record.id);
    if (record.a === UNREADABLE || (old && this.feed.onConflict === 'error')) return 'rejected';
    if (old && this.feed.onConflict === 'skip') return 'passed';
    // Without on_conflict, a field that a record lacks is NULL, and not the default.
    if (this.feed.onConflict === 'error' && record.a === undefined) return 'rejected';
    const set = FIELDS.filter((name) => record[name] !== undefined && !(old?.days[name] > day));
    if (old && set.length === 0) return 'passed';
    const row = { id: record.id, ...DEFAULTS, ...old?.row };
    const days = { ...old?.days };
    for (const name of set) [row[name], days[name]] = [record[name], day];
    if (!this.accepts(table, row)) return 'rejected';
    table.set(record.id, { row, days });
    return 'loaded';
  }

  /** Returns the file's row of the result. */
  load({ name, day, records }) {
    const table = new Map(this.table);
    const fates = records.map((record) => this.take(table, record, day));
    const lines = fates.flatMap((fate, at) => (fate === 'rejected' ? [at + 1] : []));
    if (lines.length > (this.feed.onError === 'skip_file' ? 0 : (this.feed.maxErrors ?? Infinity))) {
      this.rejected.set(name, [null]);
      return `${name}|0|1`;
    }
    this.table = table;
    this.rejected.set(name, lines);
    return `${name}|${fates.filter((fate) => fate === 'loaded').length}|${lines.length}`;
  }
}

function createTable(rows, t, { keyType, isPartitioned, hasSecondIndex, guard }) {
  const partitions = [0, 1].map(
    (n) => `CREATE TABLE ${t}_${n} PARTITION OF ${t} FOR VALUES WITH (MODULUS 2, REMAINDER ${n})`,
  );
  return rows(`CREATE TABLE ${t} (id ${keyType} PRIMARY KEY, a int NOT NULL DEFAULT 7, b int, u int ${hasSecondIndex ? 'UNIQUE' : ''})
    ${isPartitioned ? `PARTITION BY HASH (id); ${partitions.join(';')}` : ''}; ${GUARDS[guard](t)}`);
}

/**
 * `rows(sql)` runs a query, `load(table, path, args)` gives the result's rows as `name|rows|rejected`, and `rejects(table)`
 * names the relation that lists the table's rejects.
 */
export async function checkFeed(seed, folder, { rows, load, rejects }) {
  const random = seeded(seed);
  const feed = randomFeed(random);
  const model = new Model(feed);
  const t = `model_${seed}`;
  const path = `s3://mybucket/${folder}/${seed}/`;
  const lines = async (sql) => (await rows(sql)).map((row) => row.join('|').replace(path, ''));
  const same = (actual, expected, what) => assert.equal(actual, expected, `${what} of ${JSON.stringify(feed)}`);
  const args = {
    on_conflict: feed.onConflict,
    on_error: feed.onError,
    max_errors: feed.maxErrors,
    max_files: feed.maxFiles,
  };
  const call = () => load(t, path, Object.fromEntries(Object.entries(args).filter(([, value]) => value !== undefined)));

  async function loadAll(files) {
    const queue = files.toSorted((x, y) =>
      feed.onConflict === 'error' ? x.name.localeCompare(y.name) : x.day - y.day,
    );
    while (queue.length > 0) {
      const expected = queue.splice(0, feed.maxFiles ?? queue.length).map((file) => model.load(file));
      same(await call(), expected, 'the result');
    }
    const table = [...model.table.values()].map(({ row }) => [row.id, row.a, row.b, row.u].join('|'));
    same((await lines(`TABLE ${t}`)).sort(), table.sort(), 'the table');
    const rejected = [...model.rejected].flatMap(([name, all]) => all.map((line) => [name, line].join('|')));
    const found = await lines(`SELECT path, line FROM ${rejects(t)} WHERE target = '${t}'::regclass`);
    same(found.sort(), rejected.sort(), 'the rejects');
  }

  await createTable(rows, t, feed);
  same(await call(), [], 'the first call');
  // Neither the names nor the order of arrival follow the days.
  const files = [1, 2, 3, 4, 5].map((day) => ({
    day,
    name: `${random(10)}${day}.jsonl`,
    records: randomRecords(random, feed),
  }));
  const early = files.filter(() => random(3) > 0);
  for (const due of [early, files.filter((file) => !early.includes(file))]) {
    for (const { day, name, records } of due) {
      await put(`${folder}/${seed}/${name}`, records.map((record) => JSON.stringify(record)).join('\n'));
      s3.bucket.find(`${folder}/${seed}/${name}`).modified = new Date(Date.UTC(2024, 0, day));
    }
    await loadAll(due);
  }
  await rows(`${LIFTS[feed.guard](t)}; DELETE FROM ${rejects(t)} WHERE target = '${t}'::regclass AND line IS NULL`);
  model.isEmbargoed = false;
  await loadAll(files.filter(({ name }) => model.rejected.get(name)[0] === null));
  same(await call(), [], 'the last call');
}
