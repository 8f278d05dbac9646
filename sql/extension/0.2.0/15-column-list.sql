-- The type of a loader's `columns`. It is text, except that its input function lets fdw/infer.c see a call whose
-- path is computed. Views are dumped with its name, so it is not private.
CREATE TYPE s3file.column_list;
CREATE FUNCTION s3file_private.column_list_in(cstring) RETURNS s3file.column_list
  STABLE STRICT LANGUAGE c AS 'MODULE_PATHNAME', 's3file_column_list_in';
CREATE FUNCTION s3file_private.column_list_out(s3file.column_list) RETURNS cstring
  IMMUTABLE STRICT LANGUAGE internal AS 'textout';
CREATE FUNCTION s3file_private.column_list_recv(internal) RETURNS s3file.column_list
  STABLE STRICT LANGUAGE internal AS 'textrecv';
CREATE FUNCTION s3file_private.column_list_send(s3file.column_list) RETURNS bytea
  STABLE STRICT LANGUAGE internal AS 'textsend';
CREATE TYPE s3file.column_list (
  INPUT = s3file_private.column_list_in, OUTPUT = s3file_private.column_list_out,
  RECEIVE = s3file_private.column_list_recv, SEND = s3file_private.column_list_send,
  LIKE = text, CATEGORY = 'S', PREFERRED = true
);
CREATE CAST (text AS s3file.column_list) WITHOUT FUNCTION AS IMPLICIT;
CREATE CAST (varchar AS s3file.column_list) WITHOUT FUNCTION AS IMPLICIT;
CREATE CAST (s3file.column_list AS text) WITHOUT FUNCTION AS IMPLICIT;
-- Default privileges may have withheld this, and a type is no way to read.
GRANT USAGE ON TYPE s3file.column_list TO PUBLIC;

SELECT s3file_private.set_arguments(oid, replace(pg_get_function_arguments(oid), ' columns text ', ' columns s3file.column_list '))
FROM pg_proc
WHERE pronamespace = 's3file'::regnamespace AND probin = 'MODULE_PATHNAME'
  AND proname IN ('csv_load', 'json_load', 'xml_load', 'txt_load', 'parquet_load');

