-- title: Longest steps
-- chart: bar y=total_hours
-- The twenty steps that took the most runner time in all, reruns included.
WITH times AS MATERIALIZED (
  SELECT concat_ws(' / ', job.workflow, job.name, step.name) AS step, step.conclusion, job.started_at,
    extract(epoch FROM step.completed_at - step.started_at) AS seconds
  FROM github.steps AS step
  JOIN github.executed_jobs AS job ON job.id = step.job_id
)
SELECT step,
  count(*) AS executions,
  round(sum(seconds) / 3600, 1) AS total_hours,
  round(avg(seconds) / 60, 1) AS mean_minutes
FROM times
JOIN github.period ON started_at >= starts_at AND started_at < ends_at
WHERE conclusion <> 'skipped' AND seconds >= 0
GROUP BY step
ORDER BY sum(seconds) DESC, step
LIMIT 20;
