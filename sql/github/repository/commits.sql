-- title: Commits by week
-- chart: bar y=commits
-- Commits that reached the default branch, by the week they were made. Merge commits do not count.
SELECT date_trunc('week', committed_at AT TIME ZONE 'UTC')::date AS week,
  count(*) AS commits,
  count(DISTINCT coalesce(author, author_name)) AS authors
FROM github.commits
JOIN github.period ON committed_at >= first_monday AND committed_at < ends_at
WHERE cardinality(parents) < 2
GROUP BY week
ORDER BY week DESC;
