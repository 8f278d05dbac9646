
-- A loader has dozens of arguments, which \df prints on one line. These two views are narrow enough for a terminal.
CREATE VIEW s3file.functions AS
  SELECT DISTINCT ON (proname) proname AS name,
    concat_ws(', ', nullif(array_to_string(proargnames[:pronargs - pronargdefaults], ', '), ''),
              CASE WHEN pronargdefaults > 0 THEN '...' END) AS arguments,
    obj_description(oid, 'pg_proc') AS description
  FROM pg_proc WHERE pronamespace = 's3file'::regnamespace
  ORDER BY proname, pronargs - pronargdefaults, pronargs DESC;

-- The overloads of a function differ only in which types of text they take, and in whether `columns` comes second.
CREATE VIEW s3file.arguments AS
  SELECT proname AS function, position::integer, name,
    CASE typcategory WHEN 'S' THEN 'text' ELSE format_type(type, NULL) END AS type, position <= required AS required
  FROM (SELECT DISTINCT ON (proname) proname, proargnames[:pronargs] AS names, proargtypes::oid[] AS types,
          pronargs - pronargdefaults AS required
        FROM pg_proc WHERE pronamespace = 's3file'::regnamespace
        ORDER BY proname, pronargs - pronargdefaults, pronargs DESC) AS shortest,
    unnest(names, types) WITH ORDINALITY AS argument (name, type, position)
    JOIN pg_type ON pg_type.oid = type
  ORDER BY proname, position;

GRANT SELECT ON s3file.functions, s3file.arguments TO PUBLIC;

-- The loaders and the wrappers have their comments in 20-signatures.sql.
COMMENT ON SCHEMA s3file IS 'Reads and writes files in S3. For a short list of its functions: TABLE s3file.functions';
SELECT s3file_private.comment_on_overloads(name, comment) FROM (VALUES
  ('read', 'Reads a file, a glob or a folder, in any format'),
  ('describe', 'Lists the columns of read'),
  ('list', 'Lists the objects that a path matches'),
  ('fingerprint', 'Gives a value that changes with the files'),
  ('snapshots', 'Lists the snapshots of a lake table'),
  ('unload', 'Writes the result of a query to files'),
  ('ingest', 'Loads each file into a table once'),
  ('status', 'Gives the state and version of the sidecar')
) AS comments (name, comment);
COMMENT ON VIEW s3file.functions IS 'The functions of s3file, one to a line';
COMMENT ON VIEW s3file.arguments IS 'The arguments of each function of s3file';
COMMENT ON VIEW s3file.progress IS 'The reads and exports that are running';
COMMENT ON TYPE s3file.column_list IS 'Text that lists columns and their types, such as ''id bigint, name text''';

COMMENT ON SCHEMA s3file_private IS 'The internals of s3file, which no query needs to name';
COMMENT ON TYPE s3file_private.path IS 'A literal path. Reading one has the columns of its files inferred';
COMMENT ON TYPE s3file_private.inferred IS 'Stands for a loader''s columns until they have been inferred';

COMMENT ON FUNCTION s3file_private.path_in IS 'The input function of s3file_private.path, which infers the columns of the call';
COMMENT ON FUNCTION s3file_private.path_out IS 'The output function of s3file_private.path';
COMMENT ON FUNCTION s3file_private.column_list_in IS 'The input function of s3file.column_list, which gives the call those columns';
COMMENT ON FUNCTION s3file_private.column_list_out IS 'The output function of s3file.column_list';
COMMENT ON FUNCTION s3file_private.column_list_recv IS 'The binary input function of s3file.column_list';
COMMENT ON FUNCTION s3file_private.column_list_send IS 'The binary output function of s3file.column_list';
COMMENT ON FUNCTION s3file_private.load_support IS 'Gives the planner an estimate of a loader''s rows';
COMMENT ON FUNCTION s3file_private.progress IS 'Gives the rows of s3file.progress';
COMMENT ON FUNCTION s3file_private.set_arguments IS 'For updates: changes a function''s arguments and keeps its OID';
COMMENT ON FUNCTION s3file_private.append_arguments IS 'For updates: gives every overload of a function more arguments';
COMMENT ON FUNCTION s3file_private.comment_on_overloads IS 'For updates: gives every overload of a function a comment';
COMMENT ON FUNCTION s3file_private.complete_signatures IS 'Lets GRANT and REVOKE name a function as an earlier release did';
COMMENT ON FUNCTION s3file_private.infer_table IS 'Infers the columns of a foreign table that was defined with none';
COMMENT ON FUNCTION s3file_private.settle_views IS 'Stores in a new view how its files spell dates and numbers';
COMMENT ON FUNCTION s3file_private.settle_again IS 'Looks at the files again when a foreign table is given another path';
COMMENT ON FUNCTION s3file_private.guard_mappings IS 'Keeps a role from trading its own keys for the sidecar''s credentials';
COMMENT ON FUNCTION s3file_private.keep_fields IS 'Keeps each column of a foreign table on its field through ALTER';
COMMENT ON FUNCTION s3file_private.note_dropped IS 'Finds the columns of foreign tables that a command has dropped';
COMMENT ON FUNCTION s3file_private.note_dropped_column IS 'Notes a dropped column in the options of its foreign table';
