-- A view that lists its columns remembers how its files spell them. See fdw/settle.c.
CREATE FUNCTION s3file_private.settle_views() RETURNS event_trigger
  LANGUAGE c AS 'MODULE_PATHNAME', 's3file_settle_views';
CREATE EVENT TRIGGER s3file_settle_views ON ddl_command_end
  WHEN TAG IN ('CREATE VIEW', 'CREATE MATERIALIZED VIEW', 'CREATE SCHEMA')
  EXECUTE FUNCTION s3file_private.settle_views();
ALTER EVENT TRIGGER s3file_settle_views ENABLE ALWAYS;

-- What was settled about a table's files does not hold for another path. ALTER TABLE works on foreign tables too.
CREATE FUNCTION s3file_private.settle_again() RETURNS event_trigger
  LANGUAGE c AS 'MODULE_PATHNAME', 's3file_settle_again';
CREATE EVENT TRIGGER s3file_settle_again ON ddl_command_end WHEN TAG IN ('ALTER FOREIGN TABLE', 'ALTER TABLE')
  EXECUTE FUNCTION s3file_private.settle_again();
ALTER EVENT TRIGGER s3file_settle_again ENABLE ALWAYS;

-- A role must not trade the keys that it was given for the sidecar's own. See fdw/mappings.c.
CREATE FUNCTION s3file_private.guard_mappings() RETURNS event_trigger
  LANGUAGE c AS 'MODULE_PATHNAME', 's3file_guard_mappings';
CREATE EVENT TRIGGER s3file_guard_mappings ON ddl_command_start
  WHEN TAG IN ('CREATE USER MAPPING', 'ALTER USER MAPPING', 'DROP USER MAPPING', 'DROP OWNED', 'ALTER SERVER')
  EXECUTE FUNCTION s3file_private.guard_mappings();
ALTER EVENT TRIGGER s3file_guard_mappings ENABLE ALWAYS;

