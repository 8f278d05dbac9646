-- title: Run duration
-- chart: line y=median_minutes,p90_minutes
-- From a run's creation to the end of its last job, for runs that passed on their first attempt.
WITH durations AS (
  SELECT run_created_at AS created_at, extract(epoch FROM max(completed_at) - run_created_at) AS seconds
  FROM github.executed_jobs
  JOIN github.period ON run_created_at >= starts_at AND run_created_at < ends_at
  WHERE run_attempt = 1 AND run_conclusion = 'success'
  GROUP BY run_id, run_created_at
)
SELECT (created_at AT TIME ZONE 'UTC')::date AS day,
  count(*) AS runs,
  round(percentile_cont(0.5) WITHIN GROUP (ORDER BY seconds)::numeric / 60, 1) AS median_minutes,
  round(percentile_cont(0.9) WITHIN GROUP (ORDER BY seconds)::numeric / 60, 1) AS p90_minutes
FROM durations
GROUP BY day
ORDER BY day DESC;
