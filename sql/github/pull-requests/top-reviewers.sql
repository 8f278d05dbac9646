-- title: Top reviewers
-- chart: bar y=pull_requests
-- The twenty people who reviewed the most pull requests of others.
WITH reviews AS MATERIALIZED (
  SELECT reviewer, review.state, submitted_at, pull_number, author
  FROM github.reviews AS review
  JOIN github.pulls ON number = pull_number
)
SELECT reviewer,
  count(DISTINCT pull_number) AS pull_requests,
  count(*) AS reviews,
  count(*) FILTER (WHERE state = 'APPROVED') AS approvals,
  count(*) FILTER (WHERE state = 'CHANGES_REQUESTED') AS changes_requested
FROM reviews
JOIN github.period ON submitted_at >= starts_at AND submitted_at < ends_at
WHERE reviewer IS DISTINCT FROM author AND reviewer NOT LIKE '%[bot]'
GROUP BY reviewer
ORDER BY pull_requests DESC, reviewer
LIMIT 20;
