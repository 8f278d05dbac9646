-- A dump of a view that reads ingest's first three columns WITH ORDINALITY has no alias for the fourth. See fdw/ordinality.c.
CREATE FUNCTION s3file_private.keep_ordinality() RETURNS event_trigger
  LANGUAGE c AS 'MODULE_PATHNAME', 's3file_keep_ordinality';
COMMENT ON FUNCTION s3file_private.keep_ordinality IS 'Completes the aliases of a restored ingest';
CREATE EVENT TRIGGER s3file_keep_ordinality ON ddl_command_start WHEN TAG IN ('CREATE VIEW', 'CREATE FUNCTION', 'CREATE PROCEDURE')
  EXECUTE FUNCTION s3file_private.keep_ordinality();
ALTER EVENT TRIGGER s3file_keep_ordinality ENABLE ALWAYS;

