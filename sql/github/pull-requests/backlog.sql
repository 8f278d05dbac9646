-- title: Pull-request backlog
-- chart: area y=open
-- The pull requests open at the end of each day, drafts included. One that was reopened counts as open throughout.
WITH days AS (
  SELECT day AS day_start, least(day + interval '24 hours', ends_at) AS day_end
  FROM github.period, generate_series(starts_at, ends_at, interval '24 hours') AS day
  WHERE day < ends_at
), pulls AS MATERIALIZED (
  SELECT created_at, coalesce(closed_at, 'infinity') AS closed_at FROM github.pulls
)
SELECT (day_start AT TIME ZONE 'UTC')::date AS day,
  count(*) FILTER (WHERE closed_at >= day_end) AS open,
  count(*) FILTER (WHERE created_at >= day_start) AS opened,
  count(*) FILTER (WHERE closed_at < day_end) AS closed
FROM days
LEFT JOIN pulls ON created_at < day_end AND closed_at >= day_start
GROUP BY day_start
ORDER BY day_start DESC;
