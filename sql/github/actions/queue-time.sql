-- title: Queue time
-- chart: line y=median_seconds,p90_seconds
-- From a run's creation to the start of its first job. Reruns do not count.
WITH waits AS (
  SELECT run_created_at AS created_at, extract(epoch FROM min(started_at) - run_created_at) AS seconds
  FROM github.executed_jobs
  JOIN github.period ON run_created_at >= starts_at AND run_created_at < ends_at
  WHERE run_attempt = 1 AND run_conclusion IS NOT NULL
  GROUP BY run_id, run_created_at
)
SELECT (created_at AT TIME ZONE 'UTC')::date AS day,
  count(*) AS runs,
  round(percentile_cont(0.5) WITHIN GROUP (ORDER BY seconds)::numeric, 1) AS median_seconds,
  round(percentile_cont(0.9) WITHIN GROUP (ORDER BY seconds)::numeric, 1) AS p90_seconds
FROM waits
GROUP BY day
ORDER BY day DESC;
