
-- A foreign table's column keeps its field through ALTER. See fdw/alter.c. PostgreSQL lets any of these rename a column.
CREATE FUNCTION s3file_private.keep_fields() RETURNS event_trigger
  LANGUAGE c AS 'MODULE_PATHNAME', 's3file_keep_fields';
CREATE EVENT TRIGGER s3file_keep_fields ON ddl_command_end
  WHEN TAG IN ('ALTER FOREIGN TABLE', 'ALTER TABLE', 'ALTER TYPE', 'ALTER VIEW', 'ALTER MATERIALIZED VIEW')
  EXECUTE FUNCTION s3file_private.keep_fields();
ALTER EVENT TRIGGER s3file_keep_fields ENABLE ALWAYS;

CREATE FUNCTION s3file_private.note_dropped_column(relation oid, number smallint, name text) RETURNS void
  STRICT LANGUAGE c AS 'MODULE_PATHNAME', 's3file_note_dropped_column';
REVOKE ALL ON FUNCTION s3file_private.note_dropped_column FROM PUBLIC;

-- With CASCADE, nearly any DROP can take a column with it. This is not in C, so that other drops do not load the library.
CREATE FUNCTION s3file_private.note_dropped() RETURNS event_trigger
  SECURITY DEFINER SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
DECLARE
  dropped record;
BEGIN
  -- From the left, so that the columns before each are those that are still there.
  FOR dropped IN
    SELECT * FROM pg_event_trigger_dropped_objects() WHERE object_type = 'foreign table column' ORDER BY objid, objsubid
  LOOP
    PERFORM s3file_private.note_dropped_column(dropped.objid, dropped.objsubid::smallint, dropped.address_names[3]);
  END LOOP;
END $$;
CREATE EVENT TRIGGER s3file_note_dropped ON sql_drop EXECUTE FUNCTION s3file_private.note_dropped();
ALTER EVENT TRIGGER s3file_note_dropped ENABLE ALWAYS;

-- In 0.1.0, dropping a column moved the later ones to other fields. Such a table keeps its rows, since its owner may
-- have meant that: the files may have lost the field, or the column may have been a folder's.
DO $$
DECLARE
  shifted regclass;
BEGIN
  FOR shifted IN
    SELECT DISTINCT ftrelid
    FROM pg_foreign_table
      JOIN pg_foreign_server s ON s.oid = ftserver
      JOIN pg_foreign_data_wrapper w ON w.oid = s.srvfdw AND w.fdwname = 's3file'
      JOIN pg_attribute lost ON lost.attrelid = ftrelid AND lost.attisdropped
      JOIN pg_attribute later ON later.attrelid = ftrelid AND later.attnum > lost.attnum AND NOT later.attisdropped
    WHERE EXISTS (SELECT FROM pg_options_to_table(ftoptions) WHERE CASE option_name WHEN 'header' THEN NOT option_value::boolean END)
      AND NOT EXISTS (SELECT FROM pg_options_to_table(later.attfdwoptions) WHERE option_name = 'source_name')
  LOOP
    RAISE WARNING 'foreign table % has no header and has lost a column, so its later columns may read the wrong fields', shifted
      USING HINT = 'Check its rows. To put a column on field 3, give it the option source_name ''column_3''.';
  END LOOP;
END $$;
