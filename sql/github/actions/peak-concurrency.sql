-- title: Peak concurrency
-- chart: bar
-- The most jobs that were running at the same moment on each day.
WITH changes AS (
  SELECT at, change
  FROM github.executed_jobs, LATERAL (VALUES (started_at, 1), (completed_at, -1)) AS ends (at, change)
  UNION ALL
  -- Midnight too, so that a day counts the jobs that it takes over from the day before.
  SELECT generate_series(starts_at, ends_at, interval '24 hours'), 0 FROM github.period
), levels AS (
  SELECT at, sum(sum(change)) OVER (ORDER BY at) AS running FROM changes GROUP BY at
)
SELECT (at AT TIME ZONE 'UTC')::date AS day, max(running) AS peak_jobs
FROM levels
JOIN github.period ON at >= starts_at AND at < ends_at
GROUP BY day
ORDER BY day DESC;
