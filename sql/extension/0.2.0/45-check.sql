-- It catches errors in subtransactions, so it cannot be part of a parallel plan.
CREATE FUNCTION s3file.check(path text DEFAULT NULL, server text DEFAULT NULL)
  RETURNS TABLE (step text, status text, detail text)
  ROWS 11 VOLATILE PARALLEL UNSAFE LANGUAGE c AS 'MODULE_PATHNAME', 's3file_check';
COMMENT ON FUNCTION s3file.check IS 'Tries each step of reading a path';
