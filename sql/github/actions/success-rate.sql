-- title: Success rate by day
-- chart: line y=success_percent,first_try_percent
-- The share of each day's runs that passed, in the end and without a rerun.
-- Cancelled, skipped and unfinished runs do not count.
WITH runs AS (
  SELECT min(created_at) AS created_at,
    (array_agg(conclusion ORDER BY run_attempt DESC))[1] AS conclusion,
    bool_or(run_attempt = 1 AND conclusion = 'success') AS passed_at_once
  FROM github.run_attempts
  GROUP BY id
)
SELECT (created_at AT TIME ZONE 'UTC')::date AS day,
  count(*) AS runs,
  count(*) FILTER (WHERE conclusion <> 'success') AS failed,
  round(100.0 * count(*) FILTER (WHERE conclusion = 'success') / count(*), 1) AS success_percent,
  round(100.0 * count(*) FILTER (WHERE passed_at_once) / count(*), 1) AS first_try_percent
FROM runs
JOIN github.period ON created_at >= starts_at AND created_at < ends_at
WHERE conclusion IN ('success', 'failure', 'timed_out', 'startup_failure')
GROUP BY day
ORDER BY day DESC;
