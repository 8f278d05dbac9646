
-- Only fdw/history.c adds to this. A regclass follows a rename, and is dumped as the table's name.
CREATE TABLE s3file_private.history (
  target regclass NOT NULL,
  path text COLLATE "C" NOT NULL,
  version text COLLATE "C" NOT NULL,
  rows bigint NOT NULL,
  loaded_at timestamptz NOT NULL DEFAULT now(),
  loaded_by name NOT NULL,
  temporary boolean NOT NULL,
  PRIMARY KEY (target, path, version)
);
CREATE INDEX ON s3file_private.history (target) WHERE temporary;
SELECT pg_extension_config_dump('s3file_private.history',
  'WHERE NOT temporary AND EXISTS (SELECT FROM pg_catalog.pg_class c WHERE c.oid = target)');

CREATE VIEW s3file.ingested WITH (security_barrier) AS
  SELECT target, path, version, rows, loaded_at, loaded_by FROM s3file_private.history
  WHERE EXISTS (
    SELECT FROM pg_class c WHERE c.oid = target::oid
      AND (pg_has_role(c.relowner, 'USAGE') OR loaded_by = current_user AND has_any_column_privilege(c.oid, 'INSERT')));

-- Default privileges must not let anyone else write history.
DO $$
DECLARE
  relation regclass;
  grantee text;
BEGIN
  FOR relation, grantee IN
    SELECT DISTINCT c.oid, CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END
    FROM pg_class c, aclexplode(c.relacl) a
    WHERE c.oid IN ('s3file_private.history'::regclass::oid, 's3file.ingested'::regclass::oid) AND a.grantee <> c.relowner
  LOOP
    EXECUTE format('REVOKE ALL ON %s FROM %s', relation, grantee);
  END LOOP;
END $$;
GRANT SELECT, DELETE ON s3file.ingested TO PUBLIC;

-- History goes with its table. No trigger sees a temporary table go, so a new table also clears what its OID may have left.
CREATE FUNCTION s3file_private.forget_tables() RETURNS event_trigger
  SECURITY DEFINER SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
DECLARE
  tables oid[];
BEGIN
  IF tg_event = 'sql_drop' THEN
    tables := ARRAY(SELECT objid FROM pg_event_trigger_dropped_objects() WHERE object_type = 'table');
  ELSE
    tables := ARRAY(SELECT objid FROM pg_event_trigger_ddl_commands()
                    WHERE object_type = 'table' AND command_tag IN ('CREATE TABLE', 'CREATE TABLE AS', 'SELECT INTO'));
  END IF;
  IF tables <> '{}' THEN
    DELETE FROM s3file_private.history WHERE target = ANY (tables::regclass[]);
  END IF;
END $$;
CREATE EVENT TRIGGER s3file_forget_dropped ON sql_drop EXECUTE FUNCTION s3file_private.forget_tables();
CREATE EVENT TRIGGER s3file_forget_reused ON ddl_command_end
  WHEN TAG IN ('CREATE TABLE', 'CREATE TABLE AS', 'SELECT INTO', 'CREATE SCHEMA')
  EXECUTE FUNCTION s3file_private.forget_tables();
ALTER EVENT TRIGGER s3file_forget_dropped ENABLE ALWAYS;
ALTER EVENT TRIGGER s3file_forget_reused ENABLE ALWAYS;

CREATE FUNCTION s3file.ingest(target regclass, INOUT path text, format text DEFAULT NULL, on_change text DEFAULT NULL,
                              ignore_extra_columns boolean DEFAULT NULL, options jsonb DEFAULT '{}',
                              OUT version text, OUT rows bigint) RETURNS SETOF record
  ROWS 100 LANGUAGE c AS 'MODULE_PATHNAME', 's3file_ingest';
