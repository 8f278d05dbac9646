-- title: Issues by week
-- chart: line
-- The issues opened and closed in each week.
SELECT date_trunc('week', at AT TIME ZONE 'UTC')::date AS week,
  count(*) FILTER (WHERE event = 'opened') AS opened,
  count(*) FILTER (WHERE event = 'closed') AS closed
FROM github.issues
CROSS JOIN LATERAL (VALUES (created_at, 'opened'), (closed_at, 'closed')) AS events (at, event)
JOIN github.period ON at >= first_monday AND at < ends_at
GROUP BY week
ORDER BY week DESC;
