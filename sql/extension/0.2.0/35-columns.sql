
-- A foreign table's column keeps its field through ALTER. See fdw/alter.c. PostgreSQL lets any of these rename a column.
CREATE FUNCTION s3file_private.keep_fields() RETURNS event_trigger
  LANGUAGE c AS 'MODULE_PATHNAME', 's3file_keep_fields';
CREATE EVENT TRIGGER s3file_keep_fields ON ddl_command_end
  WHEN TAG IN ('ALTER FOREIGN TABLE', 'ALTER TABLE', 'ALTER VIEW', 'ALTER MATERIALIZED VIEW')
  EXECUTE FUNCTION s3file_private.keep_fields();
ALTER EVENT TRIGGER s3file_keep_fields ENABLE ALWAYS;

CREATE FUNCTION s3file_private.note_dropped() RETURNS event_trigger
  LANGUAGE c AS 'MODULE_PATHNAME', 's3file_note_dropped';
CREATE EVENT TRIGGER s3file_note_dropped ON sql_drop
  WHEN TAG IN ('ALTER FOREIGN TABLE', 'ALTER TABLE', 'DROP TYPE', 'DROP DOMAIN', 'DROP COLLATION', 'DROP SCHEMA',
               'DROP EXTENSION', 'DROP OWNED')
  EXECUTE FUNCTION s3file_private.note_dropped();
ALTER EVENT TRIGGER s3file_note_dropped ENABLE ALWAYS;
