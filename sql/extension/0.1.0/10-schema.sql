\echo Use "CREATE EXTENSION s3file" to load this file. \quit

-- Made here rather than named in the control file, so that a schema which someone else owns is never adopted.
CREATE SCHEMA s3file;
GRANT USAGE ON SCHEMA s3file TO PUBLIC;

-- Nobody has USAGE on this schema, so no query can name the two types that fdw/infer.c describes.
CREATE SCHEMA s3file_private;

CREATE TYPE s3file_private.inferred AS ();

CREATE TYPE s3file_private.path;
CREATE FUNCTION s3file_private.path_in(cstring) RETURNS s3file_private.path
  STABLE LANGUAGE c AS 'MODULE_PATHNAME', 's3file_path_in';
CREATE FUNCTION s3file_private.path_out(s3file_private.path) RETURNS cstring
  IMMUTABLE STRICT LANGUAGE internal AS 'textout';
-- Preferred among string types, so that a bare literal picks it over varchar.
CREATE TYPE s3file_private.path (
  INPUT = s3file_private.path_in, OUTPUT = s3file_private.path_out, LIKE = text, CATEGORY = 'S', PREFERRED = true
);

REVOKE ALL ON TYPE s3file_private.inferred, s3file_private.path FROM PUBLIC;

