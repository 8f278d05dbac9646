
-- NULL stands for an argument's default, which src/unload/options.ts has.
CREATE FUNCTION s3file.unload(query text, INOUT path text, format text DEFAULT NULL, compression text DEFAULT NULL,
                              partition_by text DEFAULT NULL, max_file_size text DEFAULT NULL,
                              overwrite boolean DEFAULT NULL, header boolean DEFAULT NULL, delimiter text DEFAULT NULL,
                              null_string text DEFAULT NULL, escape_formulae boolean DEFAULT NULL,
                              options jsonb DEFAULT '{}', OUT rows bigint, OUT bytes bigint) RETURNS SETOF record
  ROWS 10 LANGUAGE c AS 'MODULE_PATHNAME', 's3file_unload';
