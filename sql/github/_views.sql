-- Creates the schema github, with views of what `s3file sync github` keeps under a prefix:
--
--   psql -v prefix=s3://bucket/prefix/ -f sql/github/_views.sql
--
-- A sync only ever adds rows, so each view takes the row of each record that was synced last.
-- Run it again to point the views at another prefix.
--
-- PostgreSQL has no statistics on these views. After a filter it may expect one row, and join by a nested loop
-- that takes quadratic time. So the reports join first, in a MATERIALIZED query, and filter afterwards.

\set ON_ERROR_STOP on
\if :{?prefix}
\else
  DO $$ BEGIN RAISE 'Name the folder to read: psql -v prefix=s3://bucket/prefix/ -f _views.sql'; END $$;
\endif
SELECT regexp_replace(:'prefix', '/?$', '/') AS folder \gset

BEGIN;
SET LOCAL client_min_messages = warning;
CREATE SCHEMA IF NOT EXISTS github;

-- Each attempt of each run.
\set path :folder 'runs/'
CREATE OR REPLACE VIEW github.run_attempts AS
SELECT DISTINCT ON (id, run_attempt) *
FROM s3file.parquet_load(:'path', allow_empty => true, columns =>
  'id bigint, run_attempt integer, run_number bigint, workflow_id bigint, name text, path text,
  display_title text, event text, status text, conclusion text, head_branch text, head_sha text,
  actor text, check_suite_id bigint, created_at timestamptz, run_started_at timestamptz,
  updated_at timestamptz, html_url text, synced_at timestamptz')
ORDER BY id, run_attempt, synced_at DESC;

-- Each run, as its latest attempt.
CREATE OR REPLACE VIEW github.runs AS
SELECT DISTINCT ON (id) * FROM github.run_attempts ORDER BY id, run_attempt DESC;

\set path :folder 'jobs/'
CREATE OR REPLACE VIEW github.jobs AS
SELECT DISTINCT ON (id) *
FROM s3file.parquet_load(:'path', allow_empty => true, columns =>
  'id bigint, run_id bigint, run_attempt integer, name text, status text, conclusion text,
  labels text[], runner_name text, created_at timestamptz, started_at timestamptz,
  completed_at timestamptz, html_url text, synced_at timestamptz')
ORDER BY id, synced_at DESC;

\set path :folder 'steps/'
CREATE OR REPLACE VIEW github.steps AS
SELECT DISTINCT ON (job_id, number) *
FROM s3file.parquet_load(:'path', allow_empty => true, columns =>
  'job_id bigint, number integer, run_id bigint, name text, status text, conclusion text,
  started_at timestamptz, completed_at timestamptz, synced_at timestamptz')
ORDER BY job_id, number, synced_at DESC;

\set path :folder 'pulls/'
CREATE OR REPLACE VIEW github.pulls AS
SELECT DISTINCT ON (id) *
FROM s3file.parquet_load(:'path', allow_empty => true, columns =>
  'id bigint, number integer, title text, state text, draft boolean, author text,
  author_association text, labels text[], base_ref text, head_ref text, head_sha text,
  additions bigint, deletions bigint, changed_files integer, merged_by text,
  created_at timestamptz, updated_at timestamptz, closed_at timestamptz, merged_at timestamptz,
  html_url text, synced_at timestamptz')
ORDER BY id, synced_at DESC;

\set path :folder 'reviews/'
CREATE OR REPLACE VIEW github.reviews AS
SELECT DISTINCT ON (id) *
FROM s3file.parquet_load(:'path', allow_empty => true, columns =>
  'id bigint, pull_number integer, reviewer text, state text, commit_id text,
  submitted_at timestamptz, synced_at timestamptz')
ORDER BY id, synced_at DESC;

\set path :folder 'issues/'
CREATE OR REPLACE VIEW github.issues AS
SELECT DISTINCT ON (id) *
FROM s3file.parquet_load(:'path', allow_empty => true, columns =>
  'id bigint, number integer, title text, state text, state_reason text, author text, labels text[],
  assignees text[], comments integer, created_at timestamptz, updated_at timestamptz,
  closed_at timestamptz, html_url text, synced_at timestamptz')
ORDER BY id, synced_at DESC;

\set path :folder 'commits/'
CREATE OR REPLACE VIEW github.commits AS
SELECT DISTINCT ON (sha) *
FROM s3file.parquet_load(:'path', allow_empty => true, columns =>
  'sha text, parents text[], author text, author_name text, message text, authored_at timestamptz,
  committed_at timestamptz, synced_at timestamptz')
ORDER BY sha, synced_at DESC;

-- A job's annotations have its id as their check_run_id.
\set path :folder 'annotations/'
CREATE OR REPLACE VIEW github.annotations AS
SELECT DISTINCT ON (check_run_id, number) *
FROM s3file.parquet_load(:'path', allow_empty => true, columns =>
  'check_run_id bigint, number integer, run_id bigint, check_name text, annotation_level text,
  path text, start_line bigint, title text, message text, completed_at timestamptz,
  synced_at timestamptz')
ORDER BY check_run_id, number, synced_at DESC;

-- The finished jobs that used a runner, with what their attempt of the run was. A rerun of failed jobs also
-- lists the others again, with new ids and their old times; those copies are left out.
CREATE OR REPLACE VIEW github.executed_jobs AS
SELECT id, name, conclusion, labels, runner_name, created_at, started_at, completed_at,
  workflow, run_id, run_attempt, run_created_at, run_conclusion, head_branch
FROM (
  SELECT job.*, run.name AS workflow, run.created_at AS run_created_at, run.conclusion AS run_conclusion, head_branch,
    rank() OVER (PARTITION BY run_id, job.name, started_at, completed_at ORDER BY job.run_attempt) = 1 AS is_original
  FROM github.jobs AS job
  LEFT JOIN github.run_attempts AS run ON run.id = job.run_id AND run.run_attempt = job.run_attempt
) AS jobs
WHERE is_original
  AND completed_at >= started_at
  AND conclusion <> 'skipped'
  AND (conclusion <> 'cancelled' OR runner_name <> '');

-- The time that the reports cover: the last 90 days, unless the settings github.days and github.until say otherwise.
-- It starts at midnight UTC, and for weekly figures on a Monday, so that the first day or week is whole.
CREATE OR REPLACE VIEW github.period AS
SELECT date_trunc('day', ends_at - days * interval '24 hours', 'UTC') AS starts_at,
  date_trunc('week', ends_at - days * interval '24 hours', 'UTC') AS first_monday,
  ends_at
FROM coalesce(nullif(current_setting('github.until', true), '')::timestamptz, now()) AS ends_at,
  coalesce(nullif(current_setting('github.days', true), '')::integer, 90) AS days;

-- A key=value folder fills the column of its name, so a prefix such as id=7/ would replace every id.
SELECT count(*) > 0 AS hides_a_column FROM information_schema.columns
WHERE table_schema = 'github' AND strpos(lower(:'folder'), '/' || column_name || '=') > 0 \gset
\if :hides_a_column
  DO $$ BEGIN RAISE 'A key=value folder in the prefix is named like a column. Sync to another prefix.'; END $$;
\endif

COMMIT;
