
-- A table's history must last exactly as long as its rows. So that of unlogged and temporary tables is kept in an
-- unlogged table, which a crash empties along with them, and which no publication includes.
--
-- A feed is a table and a path argument, and `feed` is a digest of that path. Besides a row for each file, a feed may
-- have one row that holds what its files have settled, such as the order of day and month.
ALTER TABLE s3file_private.history ADD feed uuid, ADD settled text;
CREATE UNLOGGED TABLE s3file_private.unlogged_history (LIKE s3file_private.history INCLUDING ALL);
DROP INDEX s3file_private.history_target_idx;

-- A standby cannot read an unlogged table at all.
CREATE FUNCTION s3file_private.unlogged_history_rows() RETURNS SETOF s3file_private.history
  STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
BEGIN
  IF NOT pg_is_in_recovery() THEN
    RETURN QUERY TABLE s3file_private.unlogged_history;
  END IF;
END $$;
GRANT EXECUTE ON FUNCTION s3file_private.unlogged_history_rows() TO PUBLIC;

-- Both tables are dumped as one, so that --exclude-table-data=s3file_private.history leaves out all that is private.
SELECT pg_extension_config_dump('s3file_private.history',
  'WHERE NOT temporary AND EXISTS (SELECT FROM pg_catalog.pg_class c WHERE c.oid = target) '
  'UNION ALL SELECT * FROM s3file_private.unlogged_history_rows() '
  'WHERE NOT temporary AND EXISTS (SELECT FROM pg_catalog.pg_class c WHERE c.oid = target)');

-- Moves a table's history to where it belongs, and returns whether that is the logged table. A partitioned table's rows
-- are in its partitions, so they decide. If they are of both kinds, nothing moves and the result is NULL.
CREATE FUNCTION s3file_private.place_history(relation regclass) RETURNS boolean
  SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
DECLARE
  logged boolean;
BEGIN
  -- Unlike pg_partition_tree, this locks no partition.
  WITH RECURSIVE tree AS (
    SELECT oid, relkind, relpersistence FROM pg_class WHERE oid = relation
    UNION ALL
    SELECT c.oid, c.relkind, c.relpersistence
    FROM tree JOIN pg_inherits i ON i.inhparent = tree.oid JOIN pg_class c ON c.oid = i.inhrelid WHERE tree.relkind = 'p')
  SELECT CASE WHEN bool_and(relpersistence = 'p') THEN true WHEN bool_and(relpersistence <> 'p') THEN false END INTO logged
  FROM tree WHERE relkind <> 'p' OR NOT EXISTS (SELECT FROM tree WHERE relkind <> 'p');

  IF logged AND EXISTS (SELECT FROM s3file_private.unlogged_history WHERE target = relation) THEN
    WITH moved AS (DELETE FROM s3file_private.unlogged_history WHERE target = relation RETURNING *)
    INSERT INTO s3file_private.history TABLE moved ON CONFLICT DO NOTHING;
  ELSIF NOT logged AND EXISTS (SELECT FROM s3file_private.history WHERE target = relation) THEN
    WITH moved AS (DELETE FROM s3file_private.history WHERE target = relation RETURNING *)
    INSERT INTO s3file_private.unlogged_history TABLE moved ON CONFLICT DO NOTHING;
  END IF;
  RETURN logged;
END $$;

DELETE FROM s3file_private.history WHERE temporary AND NOT EXISTS (SELECT FROM pg_class c WHERE c.oid = target::oid);
SELECT s3file_private.place_history(target) FROM (SELECT DISTINCT target FROM s3file_private.history) targets;

-- A restore puts all history into the logged table.
CREATE FUNCTION s3file_private.place_added_history() RETURNS trigger
  SECURITY DEFINER SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
BEGIN
  PERFORM s3file_private.place_history(target) FROM (SELECT DISTINCT target FROM added) targets;
  RETURN NULL;
END $$;
CREATE TRIGGER place_added AFTER INSERT ON s3file_private.history REFERENCING NEW TABLE AS added
  EXECUTE FUNCTION s3file_private.place_added_history();

-- SET LOGGED, SET UNLOGGED and changes of partitions.
CREATE FUNCTION s3file_private.place_altered_history() RETURNS event_trigger
  SECURITY DEFINER SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
BEGIN
  PERFORM s3file_private.place_history(relation)
  FROM pg_event_trigger_ddl_commands(), LATERAL (SELECT objid::regclass UNION SELECT pg_partition_ancestors(objid)) a (relation)
  WHERE object_type = 'table'
    AND (EXISTS (SELECT FROM s3file_private.history WHERE target = relation)
         OR EXISTS (SELECT FROM s3file_private.unlogged_history WHERE target = relation));
  -- A restore with --disable-triggers gets past place_added, and then alters the history's own table.
  IF EXISTS (SELECT FROM pg_event_trigger_ddl_commands() WHERE objid = 's3file_private.history'::regclass) THEN
    PERFORM s3file_private.place_history(target) FROM (SELECT DISTINCT target FROM s3file_private.history) targets;
  END IF;
END $$;
CREATE EVENT TRIGGER s3file_place_altered ON ddl_command_end WHEN TAG IN ('ALTER TABLE')
  EXECUTE FUNCTION s3file_private.place_altered_history();
ALTER EVENT TRIGGER s3file_place_altered ENABLE ALWAYS;

-- When a publisher drops a table, its history is deleted under a name that no longer exists, so a subscriber keeps it.
-- The history of a new table of that name would then break the primary key, and halt the subscription.
CREATE FUNCTION s3file_private.replace_replicated_history() RETURNS trigger
  SECURITY DEFINER SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
BEGIN
  DELETE FROM s3file_private.history WHERE (target, path, version) = (new.target, new.path, new.version);
  RETURN new;
END $$;
CREATE TRIGGER replace_replicated BEFORE INSERT ON s3file_private.history FOR EACH ROW
  EXECUTE FUNCTION s3file_private.replace_replicated_history();
ALTER TABLE s3file_private.history ENABLE REPLICA TRIGGER replace_replicated;

CREATE OR REPLACE FUNCTION s3file_private.forget_tables() RETURNS event_trigger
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
    DELETE FROM s3file_private.unlogged_history WHERE target = ANY (tables::regclass[]);
  END IF;
END $$;

CREATE OR REPLACE VIEW s3file.ingested WITH (security_barrier) AS
  SELECT target, path, version, rows, loaded_at, loaded_by
  FROM (TABLE s3file_private.history UNION ALL SELECT * FROM s3file_private.unlogged_history_rows()) history
  WHERE settled IS NULL AND EXISTS (
    SELECT FROM pg_class c WHERE c.oid = target::oid
      AND (pg_has_role(c.relowner, 'USAGE') OR loaded_by = current_user AND has_any_column_privilege(c.oid, 'INSERT')));

CREATE FUNCTION s3file_private.forget_file() RETURNS trigger
  SECURITY DEFINER SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
BEGIN
  IF tg_op <> 'DELETE' THEN
    RAISE insufficient_privilege USING MESSAGE = 'only s3file.ingest adds to the history';
  END IF;
  DELETE FROM s3file_private.history WHERE (target, path, version) = (old.target, old.path, old.version);
  IF NOT found THEN
    DELETE FROM s3file_private.unlogged_history WHERE (target, path, version) = (old.target, old.path, old.version);
  END IF;
  RETURN CASE WHEN found THEN old END;
END $$;
CREATE TRIGGER forget_file INSTEAD OF INSERT OR UPDATE OR DELETE ON s3file.ingested FOR EACH ROW
  EXECUTE FUNCTION s3file_private.forget_file();

REVOKE ALL ON FUNCTION s3file_private.place_history, s3file_private.place_added_history,
  s3file_private.replace_replicated_history, s3file_private.forget_file FROM PUBLIC;

-- Default privileges must not let anyone else write history.
DO $$
DECLARE
  grantee text;
BEGIN
  FOR grantee IN
    SELECT DISTINCT CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END
    FROM pg_class c, aclexplode(c.relacl) a
    WHERE c.oid = 's3file_private.unlogged_history'::regclass::oid AND a.grantee <> c.relowner
  LOOP
    EXECUTE format('REVOKE ALL ON s3file_private.unlogged_history FROM %s', grantee);
  END LOOP;
END $$;

