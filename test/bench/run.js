// npm run bench [-- WORD…] [--rows N] [--turns N] [--only REGEXP] [--chart FILE]
// Runs the cases whose file names hold a WORD, and of their comparisons those whose titles match REGEXP.
import { readdirSync, writeFileSync } from 'node:fs';
import { availableParallelism, totalmem } from 'node:os';
import { parseArgs } from 'node:util';
import { closeStack } from '../support/lifecycle.js';
import { startBench } from './bench.js';
import { chartOf } from './chart.js';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    rows: { type: 'string', default: '2000000' },
    turns: { type: 'string', default: '5' },
    only: { type: 'string', default: '' },
    chart: { type: 'string' },
  },
});
const cases = readdirSync(new URL('cases', import.meta.url))
  .filter((name) => positionals.length === 0 || positionals.some((word) => name.includes(word)))
  .sort();

const figure = (number) =>
  number < 1000 ? String(Number(number.toPrecision(3))) : Math.round(number).toLocaleString('en');
const verdict = (target, met) => (target === undefined ? '' : `${target}${met ? '' : ', missed'}`);
const printTable = (head, rows) =>
  rows.length > 0 &&
  console.log(`\n${[head, head.map(() => '---'), ...rows].map((row) => `| ${row.join(' | ')} |`).join('\n')}`);

try {
  const bench = await startBench({
    rows: Number(values.rows),
    turns: Number(values.turns),
    only: new RegExp(values.only),
  });
  for (const name of cases) await (await import(`./cases/${name}`)).default(bench);

  console.log(
    `${availableParallelism()} ${process.arch} cores, ${Math.round(totalmem() / 2 ** 30)} GB, Node ${process.version}, PostgreSQL ${bench.postgres.major}`,
  );
  printTable(
    ['work', 'peer', 's3file', 'peer', 'ratio', 'target'],
    bench.comparisons.map(({ work, peer, ours, theirs, ratio, target }) => [
      work,
      peer,
      `${figure(ours)} s`,
      `${figure(theirs)} s`,
      `${ratio.toFixed(2)}×`,
      verdict(target && `${target}×`, ratio >= target),
    ]),
  );
  printTable(
    ['measure', 'result', 'target'],
    bench.figures.map(({ what, value, unit, most, least }) => [
      what,
      `${figure(value)} ${unit}`,
      most ? verdict(`under ${most}`, value < most) : verdict(least && `over ${least}`, value > least),
    ]),
  );
  if (values.chart) writeFileSync(values.chart, chartOf(bench.comparisons));
} finally {
  await closeStack();
}
process.exit(0);
