-- title: Stale pull requests
-- chart: bar y=idle_days
-- Open pull requests, other than drafts, that nobody has touched for two weeks.
SELECT '#' || number || ' ' || title AS pull_request,
  author,
  floor(extract(epoch FROM ends_at - updated_at) / 86400) AS idle_days,
  (created_at AT TIME ZONE 'UTC')::date AS opened,
  html_url AS url
FROM github.pulls, github.period
WHERE state = 'open' AND draft IS NOT TRUE AND ends_at - updated_at >= interval '14 days'
ORDER BY updated_at, number;
