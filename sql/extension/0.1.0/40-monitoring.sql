CREATE FUNCTION s3file.status(OUT reachable boolean, OUT versions_match boolean, OUT extension_version text,
                              OUT sidecar_version text, OUT problem text)
  LANGUAGE c AS 'MODULE_PATHNAME', 's3file_status';

CREATE FUNCTION s3file_private.progress()
  RETURNS TABLE (pid integer, role name, path text, bytes_done bigint, bytes_total bigint, rows bigint, started_at timestamptz)
  ROWS 10 LANGUAGE c AS 'MODULE_PATHNAME', 's3file_progress';
CREATE VIEW s3file.progress AS SELECT * FROM s3file_private.progress();
GRANT SELECT ON s3file.progress TO PUBLIC;

