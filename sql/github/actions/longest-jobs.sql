-- title: Longest jobs
-- chart: bar y=total_hours
-- The twenty jobs that took the most runner time in all, reruns included.
WITH times AS (
  SELECT concat_ws(' / ', workflow, name) AS job, extract(epoch FROM completed_at - started_at) AS seconds
  FROM github.executed_jobs
  JOIN github.period ON started_at >= starts_at AND started_at < ends_at
)
SELECT job,
  count(*) AS executions,
  round(sum(seconds) / 3600, 1) AS total_hours,
  round(avg(seconds) / 60, 1) AS mean_minutes,
  round(max(seconds) / 60, 1) AS longest_minutes
FROM times
GROUP BY job
ORDER BY sum(seconds) DESC, job
LIMIT 20;
