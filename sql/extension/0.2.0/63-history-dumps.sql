
-- pg_dump reads a table with the privileges of the role that runs it, and turns row-level security off. So history is
-- dumped and restored through this table, which is always empty: its dump condition adds the entries that the role may
-- see, and its triggers store what is copied into it. It has the name that 0.1.0's dumps and --exclude-table-data use.
CREATE TABLE s3file_private.history (LIKE s3file_private.logged_history INCLUDING DEFAULTS INCLUDING INDEXES);
COMMENT ON TABLE s3file_private.history IS 'Stands for the ingest history in dumps, and holds no rows itself';

-- This is how a table stops being dumped.
ALTER EXTENSION s3file DROP TABLE s3file_private.logged_history;
ALTER EXTENSION s3file ADD TABLE s3file_private.logged_history;
SELECT pg_extension_config_dump('s3file_private.history', 'UNION ALL SELECT * FROM s3file_private.dumped_entries()');

-- A publisher that still runs 0.1.0 sends its history under this name. A subscription would ignore a table that it has
-- not been told of, and ALTER SUBSCRIPTION ... REFRESH cannot run in a transaction.
INSERT INTO pg_subscription_rel
  SELECT srsubid, 's3file_private.history'::regclass, srsubstate, srsublsn FROM pg_subscription_rel
  WHERE srrelid = 's3file_private.logged_history'::regclass AND srsubstate IN ('s', 'r');

-- A dump has all the history or fails, since a table restored without it would be given its files again.
CREATE FUNCTION s3file_private.dumped_entries_for(reader name) RETURNS SETOF s3file_private.logged_history
  STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
DECLARE
  hidden record;
BEGIN
  IF NOT has_table_privilege(reader, 's3file_private.logged_history', 'SELECT') THEN
    SELECT target, c.relowner::regrole AS owner INTO hidden
    FROM (TABLE s3file_private.logged_history UNION ALL SELECT * FROM s3file_private.unlogged_entries_for(NULL::name)) entries
      JOIN pg_class c ON c.oid = target::oid
    WHERE NOT temporary AND NOT s3file_private.may_see(reader, c.oid, c.relowner, loaded_by) LIMIT 1;
    IF found THEN
      RAISE insufficient_privilege USING
        MESSAGE = format('permission denied for the ingest history of table %s', hidden.target),
        DETAIL = 'Restored without its history, the table would be given its files again.',
        HINT = format('Dump as a member of %s or of pg_read_all_data, or leave out all history with --exclude-table-data=s3file_private.history.',
                      hidden.owner);
    END IF;
  END IF;
  RETURN QUERY
    SELECT * FROM (TABLE s3file_private.logged_history UNION ALL SELECT * FROM s3file_private.unlogged_entries_for(NULL::name)) entries
    WHERE NOT temporary AND EXISTS (SELECT FROM pg_class c WHERE c.oid = target::oid);
END $$;
COMMENT ON FUNCTION s3file_private.dumped_entries_for IS 'Gives all entries, if the role may see them all';
CREATE FUNCTION s3file_private.dumped_entries() RETURNS SETOF s3file_private.logged_history
  STABLE LANGUAGE c AS 'MODULE_PATHNAME', 's3file_for_reader';
COMMENT ON FUNCTION s3file_private.dumped_entries IS 'Gives all entries, for pg_dump';

-- This runs as the restoring role, which may write only the history of its own tables, and only in its own name.
CREATE FUNCTION s3file_private.check_restored() RETURNS trigger
  SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
BEGIN
  IF has_table_privilege('s3file_private.logged_history'::regclass, 'INSERT') THEN
    RETURN new;
  END IF;
  IF NOT EXISTS (SELECT FROM pg_class WHERE oid = new.target::oid AND relkind IN ('r', 'p') AND pg_has_role(relowner, 'USAGE')) THEN
    RAISE insufficient_privilege USING MESSAGE = format('must be owner of table %s to restore its ingest history', new.target);
  END IF;
  IF NOT EXISTS (SELECT FROM pg_roles WHERE rolname = new.loaded_by AND pg_has_role(oid, 'USAGE')) THEN
    IF current_setting('s3file_private.warned', true) IS DISTINCT FROM 'on' THEN
      RAISE WARNING USING MESSAGE = format('ingest history that other roles wrote, such as %I, is restored as loaded by %I', new.loaded_by, current_user),
        HINT = 'To keep loaded_by, restore as a superuser or as a member of those roles.';
      PERFORM set_config('s3file_private.warned', 'on', true);
    END IF;
    new.loaded_by := current_user;
  END IF;
  RETURN new;
END $$;
COMMENT ON FUNCTION s3file_private.check_restored IS 'Checks that a role may restore an entry';

CREATE FUNCTION s3file_private.store_restored() RETURNS trigger
  SECURITY DEFINER SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
BEGIN
  IF NOT s3file_private.is_logged(new.target) THEN
    INSERT INTO s3file_private.unlogged_history VALUES (new.*) ON CONFLICT DO NOTHING;
  ELSE
    INSERT INTO s3file_private.logged_history VALUES (new.*) ON CONFLICT DO NOTHING;
  END IF;
  RETURN NULL;
END $$;
COMMENT ON FUNCTION s3file_private.store_restored IS 'Puts a restored entry where it belongs';

-- Triggers fire in the order of their names.
CREATE TRIGGER check_restored BEFORE INSERT ON s3file_private.history FOR EACH ROW EXECUTE FUNCTION s3file_private.check_restored();
CREATE TRIGGER store_restored BEFORE INSERT ON s3file_private.history FOR EACH ROW EXECUTE FUNCTION s3file_private.store_restored();
ALTER TABLE s3file_private.history ENABLE ALWAYS TRIGGER check_restored, ENABLE ALWAYS TRIGGER store_restored;

-- A restore with --disable-triggers would leave its entries in the empty table, where ingest never looks.
CREATE FUNCTION s3file_private.keep_restoring() RETURNS event_trigger
  SECURITY DEFINER SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
BEGIN
  IF EXISTS (SELECT FROM pg_event_trigger_ddl_commands() JOIN pg_trigger ON tgrelid = objid
             WHERE objid = 's3file_private.history'::regclass AND tgname IN ('check_restored', 'store_restored') AND tgenabled <> 'A') THEN
    ALTER TABLE s3file_private.history ENABLE ALWAYS TRIGGER check_restored, ENABLE ALWAYS TRIGGER store_restored;
  END IF;
END $$;
COMMENT ON FUNCTION s3file_private.keep_restoring IS 'Keeps the triggers that restore history enabled';
CREATE EVENT TRIGGER s3file_keep_restoring ON ddl_command_end WHEN TAG IN ('ALTER TABLE')
  EXECUTE FUNCTION s3file_private.keep_restoring();
ALTER EVENT TRIGGER s3file_keep_restoring ENABLE ALWAYS;

