-- The same three forms as a file's loader has, with a query in place of the path.
CREATE FUNCTION s3file.redshift_load(query s3file_private.path, server text, options jsonb DEFAULT '{}')
  RETURNS SETOF s3file_private.inferred
  STABLE PARALLEL RESTRICTED LANGUAGE c AS 'MODULE_PATHNAME', 's3file_load_unbound';
CREATE FUNCTION s3file.redshift_load(query varchar, server text, options jsonb DEFAULT '{}') RETURNS SETOF record
  STABLE PARALLEL RESTRICTED SUPPORT s3file_private.load_support LANGUAGE c AS 'MODULE_PATHNAME', 's3file_load';
CREATE FUNCTION s3file.redshift_describe(query text, server text, options jsonb DEFAULT '{}')
  RETURNS TABLE (name text, type text, source_name text, example text, detected jsonb)
  STABLE PARALLEL RESTRICTED ROWS 20 LANGUAGE c AS 'MODULE_PATHNAME', 's3file_describe';

CREATE FUNCTION s3file_private.redshift_handler() RETURNS fdw_handler
  STRICT LANGUAGE c AS 'MODULE_PATHNAME', 's3file_redshift_handler';
CREATE FUNCTION s3file_private.redshift_validator(text[], oid) RETURNS void
  STRICT LANGUAGE c AS 'MODULE_PATHNAME', 's3file_redshift_validator';
CREATE FOREIGN DATA WRAPPER s3file_redshift
  HANDLER s3file_private.redshift_handler VALIDATOR s3file_private.redshift_validator;

