CREATE FUNCTION s3file_private.handler() RETURNS fdw_handler
  STRICT LANGUAGE c AS 'MODULE_PATHNAME', 's3file_handler';
CREATE FUNCTION s3file_private.validator(text[], oid) RETURNS void
  STRICT LANGUAGE c AS 'MODULE_PATHNAME', 's3file_validator';
CREATE FOREIGN DATA WRAPPER s3file HANDLER s3file_private.handler VALIDATOR s3file_private.validator;

-- Gives a foreign table that was defined with () the columns of its files.
CREATE FUNCTION s3file_private.infer_table() RETURNS event_trigger
  LANGUAGE c AS 'MODULE_PATHNAME', 's3file_infer_table';
CREATE EVENT TRIGGER s3file_infer_table ON ddl_command_end WHEN TAG IN ('CREATE FOREIGN TABLE')
  EXECUTE FUNCTION s3file_private.infer_table();
-- Bulk loads often set session_replication_role to replica, which silences an ordinary trigger.
ALTER EVENT TRIGGER s3file_infer_table ENABLE ALWAYS;

