-- title: Time to merge
-- chart: line y=median_hours,p90_hours
-- From opening a pull request to merging it, by the week it was merged.
WITH waits AS (
  SELECT merged_at, extract(epoch FROM merged_at - created_at) AS seconds
  FROM github.pulls
  JOIN github.period ON merged_at >= first_monday AND merged_at < ends_at
)
SELECT date_trunc('week', merged_at AT TIME ZONE 'UTC')::date AS week,
  count(*) AS merged,
  round(percentile_cont(0.5) WITHIN GROUP (ORDER BY seconds)::numeric / 3600, 1) AS median_hours,
  round(percentile_cont(0.9) WITHIN GROUP (ORDER BY seconds)::numeric / 3600, 1) AS p90_hours
FROM waits
GROUP BY week
ORDER BY week DESC;
