-- The history of a lake table, by its path or as a foreign table.
CREATE FUNCTION s3file.snapshots(path text, format text DEFAULT NULL)
  RETURNS TABLE (id bigint, parent_id bigint, committed_at timestamptz, operation text, is_current boolean, summary jsonb)
  ROWS 100 STABLE PARALLEL RESTRICTED LANGUAGE c AS 'MODULE_PATHNAME', 's3file_snapshots';
CREATE FUNCTION s3file.snapshots(foreign_table regclass)
  RETURNS TABLE (id bigint, parent_id bigint, committed_at timestamptz, operation text, is_current boolean, summary jsonb)
  ROWS 100 STRICT STABLE PARALLEL RESTRICTED LANGUAGE c AS 'MODULE_PATHNAME', 's3file_table_snapshots';

