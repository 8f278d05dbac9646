// Each report in sql/github/, on a history small enough that its figures were worked out from the comments here.

import * as assert from 'uvu/assert';
import { readReports } from '../../dist/tools/report/definition.js';
import { test } from '../support/test.js';
import { HOUR, iso, Repository, seconds } from './repository.js';
import { NOW, openViews, REPORTS, setUp } from './support.js';

/** The period ends as June 2026 begins, on a Monday. */
const may = (day, time = '00:00') => seconds(`2026-05-${String(day).padStart(2, '0')}T${time}:00Z`);

function addRuns(repository) {
  const lint = (wait) => ({ name: 'lint', wait, steps: { Lint: 360 }, warnings: ['A warning in every run'] });
  const tests = (wait, Test, ...failures) => ({
    wait,
    steps: { Build: 600, Test },
    ...(failures.length > 0 && {
      conclusion: 'failure',
      failures: [...failures, 'Process completed with exit code 1.'],
    }),
  });
  const add = (at, ...jobs) => repository.addRun(at, { jobs });

  add(may(28, '12:00'), tests(0, 600, 'Once in the period'));
  // Takes 1,830 s. Its tests overlap both jobs of the next run, which makes three at once.
  add(may(29, '10:00'), tests(30, 1200), lint(60));
  // Flaky. The rerun lists the lint job again, though it did not run again.
  const flaky = add(may(29, '10:10'), tests(90, 600, 'Timed out after 30s\n  at a.js'), lint(120));
  repository.rerun(flaky, may(29, '12:00'), [tests(10, 1800)]);
  // Takes 3,610 s, past midnight, and ends in the very second that the next run's lint job starts.
  add(may(29, '23:50'), tests(10, 3000), { name: 'deploy', wait: 0, steps: {}, conclusion: 'skipped' });
  // Broken, not flaky.
  const broken = add(may(30, '00:20'), tests(20, 1200, 'Timed out after 45s', 'Once in the period'), lint(1810));
  repository.rerun(broken, may(30, '02:00'), [tests(10, 1200, 'Once in the period')]);
  add(may(30, '09:00'), { wait: 0, steps: {}, conclusion: 'cancelled' });
  Object.assign(add(may(30, '15:00')).attempts[0], { status: 'completed', conclusion: 'startup_failure' });
  add(may(31, '23:00'), { conclusion: null });
}

function addPulls(repository) {
  const add = (at, author, ...reviews) => {
    const pull = repository.addPull(at, { author });
    for (const [hours, ...review] of reviews) repository.review(pull, at + hours * HOUR, ...review);
    return pull;
  };
  const noise = [
    [1, 'checker[bot]', 'COMMENTED'],
    [2, 'user-1', 'COMMENTED'],
  ];
  repository.merge(add(may(19), 'user-1', ...noise, [4, 'user-2', 'CHANGES_REQUESTED'], [10, 'user-2']), may(20));
  repository.merge(add(may(20), 'user-2', [10, 'user-3']), may(30));
  add(may(21), 'user-1', [0, 'user-3', 'PENDING']);
  repository.merge(add(may(29, '12:00'), 'user-3', [2, 'user-2', 'COMMENTED']), may(30, '12:00'));
  add(may(1), 'user-4', [24, 'user-3']);
  repository.update(add(may(10), 'user-1'), may(18));
  // By an account that has been deleted.
  repository.close(add(may(26), null, [6, 'user-2']), may(31, '06:00'));
  for (const day of [1, 31]) repository.addPull(may(day), { draft: true });
}

function addCommitsAndIssues(repository) {
  repository.commit(may(17, '23:59'));
  repository.commit(may(18));
  const side = repository.commit(may(24, '23:59'), { author: null, onBranch: true });
  repository.commit(may(25));
  repository.commit(may(26), { parents: [repository.head, side] });
  repository.close(repository.addIssue(may(3)), may(27));
  repository.close(repository.addIssue(may(19)), may(28));
  repository.addIssue(may(20));
}

const URL = 'https://github.example/example-org/example-repo/pull';

/** The days that each report covers, and its whole result. Ten days begin in the week of the 18th. */
const FIGURES = {
  'actions/success-rate': [3, '2026-05-30|2|2|0.0|0.0', '2026-05-29|3|0|100.0|66.7'],
  // 1,830 and 3,610 s: the median is 2,720 s, and nine tenths of the way is 3,432 s.
  'actions/run-duration': [3, '2026-05-29|2|45.3|57.2'],
  // 20 s; and 10, 30 and 90 s.
  'actions/queue-time': [3, '2026-05-30|1|20.0|20.0', '2026-05-29|3|30.0|78.0'],
  // 30 + 20 + 40 + 60 + 30 + 30 minutes, of which 6 × 10 to build.
  'actions/longest-jobs': [3, 'CI / test|6|3.5|35.0|60.0', 'CI / lint|3|0.3|6.0|6.0'],
  'actions/longest-steps': [
    3,
    'CI / test / Test|6|2.5|25.0',
    'CI / test / Build|6|1.0|10.0',
    'CI / lint / Lint|3|0.3|6.0',
  ],
  'actions/flaky-jobs': [3, 'CI / test|1|4|25.0|2026-05-29'],
  'actions/repeated-failures': [3, 'Timed out after Ns|2|2026-05-29|2026-05-30'],
  'actions/peak-concurrency': [3, '2026-05-31|0', '2026-05-30|2', '2026-05-29|3'],
  // Six are open as the 29th begins.
  'pull-requests/backlog': [3, '2026-05-31|5|1|1', '2026-05-30|5|0|2', '2026-05-29|7|1|0'],
  // 2 and 6 hours; and 4, 10 and never.
  'pull-requests/time-to-first-review': [10, '2026-05-25|2|0|4.0|5.6', '2026-05-18|2|1|7.0|9.4'],
  // 24 and 240 hours; and 24.
  'pull-requests/time-to-merge': [10, '2026-05-25|2|132.0|218.4', '2026-05-18|1|24.0|24.0'],
  'pull-requests/stale': [14, `#5 Change 5|user-4|30|2026-05-01|${URL}/5`, `#6 Change 6|user-1|14|2026-05-10|${URL}/6`],
  'pull-requests/top-reviewers': [14, 'user-2|3|4|2|1', 'user-3|1|1|1|0'],
  'repository/commits': [10, '2026-05-25|1|1', '2026-05-18|2|2'],
  'repository/issues': [10, '2026-05-25|0|2', '2026-05-18|2|0'],
};

const reports = await readReports(REPORTS);
let client;

test.before(async () => {
  const { repository, destination, sync } = await setUp(new Repository());
  for (const add of [addRuns, addPulls, addCommitsAndIssues]) add(repository);
  await sync();
  client = await openViews(destination);
  // The reports' days are UTC's, whatever the session's zone.
  await client.query(`SET TimeZone = 'Pacific/Auckland'; SET github.until = '${iso(NOW)}'`);
});
test.after(() => client?.end());

test('every report has its figures here, and a title, a description and a chart', () => {
  const complete = reports.filter(({ sql, description, chart }) => sql.startsWith('-- title:') && description && chart);
  assert.equal(
    complete.map(({ name }) => name),
    Object.keys(FIGURES).sort(),
  );
  assert.is(complete.length, reports.length);
});

for (const { name, sql } of reports) {
  test(name, async () => {
    const [days, ...expected] = FIGURES[name];
    await client.query(`SET github.days = ${days}`);
    assert.equal(
      (await client.rows(sql)).map((row) => row.join('|')),
      expected,
    );
  });
}

test.run();
