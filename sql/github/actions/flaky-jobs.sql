-- title: Flaky jobs
-- chart: bar y=flaky_runs
-- Jobs that failed and then passed in a rerun of the same run, so with no change to the code.
WITH outcomes AS (
  SELECT concat_ws(' / ', workflow, name) AS job, min(run_created_at) AS created_at,
    min(run_attempt) FILTER (WHERE conclusion IN ('failure', 'timed_out'))
      < max(run_attempt) FILTER (WHERE conclusion = 'success') AS is_flaky
  FROM github.executed_jobs
  JOIN github.period ON run_created_at >= starts_at AND run_created_at < ends_at
  GROUP BY run_id, workflow, name
)
SELECT job,
  count(*) FILTER (WHERE is_flaky) AS flaky_runs,
  count(*) AS runs,
  round(100.0 * count(*) FILTER (WHERE is_flaky) / count(*), 1) AS flaky_percent,
  (max(created_at) FILTER (WHERE is_flaky) AT TIME ZONE 'UTC')::date AS last_seen
FROM outcomes
GROUP BY job
HAVING bool_or(is_flaky)
ORDER BY flaky_runs DESC, job;
