import assert from 'node:assert/strict';
import { timed } from '../bench.js';
import { withRelease } from '../release.js';
import { createSalesView, QUERIES, SMALL_TABLES, salesFile } from '../sales.js';

/** The release takes seconds for a query, so each side is warmed up by one query, and runs each of them once. */
export default async function (bench) {
  await withRelease(bench.endpoints.fast, async (release) => {
    const sessions = [bench.sql, release];
    const onBoth = (statement) => Promise.all(sessions.map((session) => session.query(statement)));
    await onBoth(`${SMALL_TABLES}; ANALYZE stores, key_accounts`);
    for (const [format, more] of [
      ['parquet', ''],
      ['csv', ', infer_types => true'],
    ]) {
      await salesFile(bench, format);
      await onBoth(createSalesView(format, more));
      await onBoth(QUERIES['pricing summary']);
      const ratios = [];
      for (const [name, query] of Object.entries(QUERIES)) {
        const ours = await timed(() => bench.sql.rows(query));
        const theirs = await timed(() => release.rows(query));
        assert.deepEqual(ours.result, theirs.result, `${name}: the answers differ`);
        ratios.push(theirs.seconds / ours.seconds);
      }
      bench.note(
        `the least gain of the twelve queries on sales.${format}`,
        Math.min(...ratios),
        "times 0.1.0's speed",
        { least: 1 },
      );
      await onBoth('DROP VIEW sales');
    }
    await onBoth('DROP TABLE stores, key_accounts');
  });
}
