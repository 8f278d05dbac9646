-- title: Repeated failure messages
-- chart: bar y=runs
-- Failure annotations that appeared in more than one run, by their first line, with each number written as N.
WITH failures AS (
  SELECT run_id, completed_at,
    regexp_replace(substring(message FROM '\S[^\r\n]*'), '\m\d+(\.\d+)*', 'N', 'g') AS message
  FROM github.annotations
  JOIN github.period ON completed_at >= starts_at AND completed_at < ends_at
  WHERE annotation_level = 'failure'
    AND message NOT LIKE 'Process completed with exit code%'  -- every failed step says this
)
SELECT message,
  count(DISTINCT run_id) AS runs,
  (min(completed_at) AT TIME ZONE 'UTC')::date AS first_seen,
  (max(completed_at) AT TIME ZONE 'UTC')::date AS last_seen
FROM failures
WHERE message IS NOT NULL
GROUP BY message
HAVING count(DISTINCT run_id) > 1
ORDER BY runs DESC, message
LIMIT 100;
