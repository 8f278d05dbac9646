-- The result gains a last column. A view that was made before goes on reading the first three.
SELECT s3file_private.set_arguments(oid, pg_get_function_arguments(oid) || ', OUT rejected bigint')
FROM pg_proc WHERE pronamespace = 's3file'::regnamespace AND proname = 'ingest' AND probin = 'MODULE_PATHNAME';

