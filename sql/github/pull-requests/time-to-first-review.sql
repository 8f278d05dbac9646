-- title: Time to first review
-- chart: line y=median_hours,p90_hours
-- From opening a pull request to its first review by another person, by the week it was opened.
-- Drafts and reviews by bots do not count.
WITH waits AS MATERIALIZED (
  SELECT created_at, draft, extract(epoch FROM min(submitted_at) - created_at) AS seconds
  FROM github.pulls AS pull
  LEFT JOIN github.reviews ON pull_number = number AND (reviewer = author OR reviewer LIKE '%[bot]') IS NOT TRUE
  GROUP BY pull.id, created_at, draft
)
SELECT date_trunc('week', created_at AT TIME ZONE 'UTC')::date AS week,
  count(seconds) AS reviewed,
  count(*) - count(seconds) AS not_reviewed,
  round(percentile_cont(0.5) WITHIN GROUP (ORDER BY seconds)::numeric / 3600, 1) AS median_hours,
  round(percentile_cont(0.9) WITHIN GROUP (ORDER BY seconds)::numeric / 3600, 1) AS p90_hours
FROM waits
JOIN github.period ON created_at >= first_monday AND created_at < ends_at
WHERE draft IS NOT TRUE
GROUP BY week
ORDER BY week DESC;
