
-- A table's history lasts as long as its rows: through DROP, SET UNLOGGED, changes of partitions and replication.

-- A partitioned table's rows are in its partitions, so they decide. If they are of both kinds, the result is NULL.
CREATE FUNCTION s3file_private.is_logged(relation regclass) RETURNS boolean
  STABLE SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
BEGIN
  -- Unlike pg_partition_tree, this locks no partition.
  RETURN (
    WITH RECURSIVE tree AS (
      SELECT oid, relkind, relpersistence FROM pg_class WHERE oid = relation
      UNION ALL
      SELECT c.oid, c.relkind, c.relpersistence
      FROM tree JOIN pg_inherits i ON i.inhparent = tree.oid JOIN pg_class c ON c.oid = i.inhrelid WHERE tree.relkind = 'p')
    SELECT CASE WHEN bool_and(relpersistence = 'p') THEN true WHEN bool_and(relpersistence <> 'p') THEN false END
    FROM tree WHERE relkind <> 'p' OR NOT EXISTS (SELECT FROM tree WHERE relkind <> 'p'));
END $$;
COMMENT ON FUNCTION s3file_private.is_logged IS 'Tells whether a table''s rows survive a crash';

-- Returns what is_logged does. If that is NULL, nothing moves.
CREATE FUNCTION s3file_private.place_history(relation regclass) RETURNS boolean
  SET search_path = pg_catalog, pg_temp SET enable_seqscan = off LANGUAGE plpgsql AS $$
DECLARE
  logged boolean := s3file_private.is_logged(relation);
BEGIN
  IF logged AND EXISTS (SELECT FROM s3file_private.unlogged_history WHERE target = relation) THEN
    WITH moved AS (DELETE FROM s3file_private.unlogged_history WHERE target = relation RETURNING *)
    INSERT INTO s3file_private.logged_history TABLE moved ON CONFLICT DO NOTHING;
  ELSIF NOT logged AND EXISTS (SELECT FROM s3file_private.logged_history WHERE target = relation) THEN
    WITH moved AS (DELETE FROM s3file_private.logged_history WHERE target = relation RETURNING *)
    INSERT INTO s3file_private.unlogged_history TABLE moved ON CONFLICT DO NOTHING;
  END IF;
  RETURN logged;
END $$;
COMMENT ON FUNCTION s3file_private.place_history IS 'Moves a table''s history to where it belongs';

DELETE FROM s3file_private.logged_history WHERE temporary AND NOT EXISTS (SELECT FROM pg_class c WHERE c.oid = target::oid);
SELECT s3file_private.place_history(target) FROM (SELECT DISTINCT target FROM s3file_private.logged_history) targets;

CREATE FUNCTION s3file_private.place_altered_history() RETURNS event_trigger
  SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off LANGUAGE plpgsql AS $$
DECLARE
  relation regclass;
BEGIN
  FOR relation IN
    SELECT a.relation FROM pg_event_trigger_ddl_commands(), LATERAL (SELECT objid::regclass UNION SELECT pg_partition_ancestors(objid)) a (relation)
    WHERE object_type = 'table'
  LOOP
    IF EXISTS (SELECT FROM s3file_private.logged_history WHERE target = relation)
        OR EXISTS (SELECT FROM s3file_private.unlogged_history WHERE target = relation) THEN
      PERFORM s3file_private.place_history(relation);
    END IF;
  END LOOP;
END $$;
COMMENT ON FUNCTION s3file_private.place_altered_history IS 'Calls place_history for altered tables';
CREATE EVENT TRIGGER s3file_place_altered ON ddl_command_end WHEN TAG IN ('ALTER TABLE')
  EXECUTE FUNCTION s3file_private.place_altered_history();
ALTER EVENT TRIGGER s3file_place_altered ENABLE ALWAYS;

CREATE OR REPLACE FUNCTION s3file_private.forget_tables() RETURNS event_trigger
  SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off LANGUAGE plpgsql AS $$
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
    DELETE FROM s3file_private.logged_history WHERE target = ANY (tables::regclass[]);
    DELETE FROM s3file_private.unlogged_history WHERE target = ANY (tables::regclass[]);
  END IF;
END $$;
COMMENT ON FUNCTION s3file_private.forget_tables IS 'Deletes the history of tables that are gone';

-- When a publisher drops a table, its history is deleted under a name that no longer exists, so a subscriber keeps it.
-- The history of a new table of that name would then break the primary key, and halt the subscription.
CREATE FUNCTION s3file_private.replace_replicated_history() RETURNS trigger
  SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off LANGUAGE plpgsql AS $$
BEGIN
  DELETE FROM s3file_private.logged_history WHERE (target, path, version) = (new.target, new.path, new.version);
  RETURN new;
END $$;
COMMENT ON FUNCTION s3file_private.replace_replicated_history IS 'Lets a publisher''s entry replace a stale one';
CREATE TRIGGER replace_replicated BEFORE INSERT ON s3file_private.logged_history FOR EACH ROW
  EXECUTE FUNCTION s3file_private.replace_replicated_history();
ALTER TABLE s3file_private.logged_history ENABLE REPLICA TRIGGER replace_replicated;

