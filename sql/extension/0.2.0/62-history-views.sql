
-- SELECT on a table is not enough: a rejected row is not subject to its policies, and has fields that were never loaded.
CREATE FUNCTION s3file_private.may_see(reader name, relation oid, owner oid, loaded_by name) RETURNS boolean STABLE
  RETURN pg_has_role(reader, owner, 'USAGE') OR loaded_by = reader AND has_any_column_privilege(reader, relation, 'INSERT');
COMMENT ON FUNCTION s3file_private.may_see IS 'Tells whether a role may see and delete an entry';

-- A view that named the unlogged table could not be planned on a standby.
CREATE FUNCTION s3file_private.unlogged_entries_for(reader name) RETURNS SETOF s3file_private.logged_history
  STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
BEGIN
  IF NOT pg_is_in_recovery() THEN
    RETURN QUERY SELECT * FROM s3file_private.unlogged_history
      WHERE reader IS NULL
        OR EXISTS (SELECT FROM pg_class c WHERE c.oid = target::oid AND s3file_private.may_see(reader, c.oid, c.relowner, loaded_by));
  END IF;
END $$;
COMMENT ON FUNCTION s3file_private.unlogged_entries_for IS 'Gives a role''s unlogged entries, or for NULL all';
CREATE FUNCTION s3file_private.unlogged_entries() RETURNS SETOF s3file_private.logged_history
  STABLE LANGUAGE c AS 'MODULE_PATHNAME', 's3file_for_reader';
COMMENT ON FUNCTION s3file_private.unlogged_entries IS 'Gives the current role''s unlogged entries';

CREATE VIEW s3file_private.visible_entries AS
  SELECT * FROM s3file_private.logged_history
  WHERE EXISTS (SELECT FROM pg_class c WHERE c.oid = target::oid AND s3file_private.may_see(current_user, c.oid, c.relowner, loaded_by))
  UNION ALL SELECT * FROM s3file_private.unlogged_entries();
COMMENT ON VIEW s3file_private.visible_entries IS 'The entries that the current role may see';

CREATE OR REPLACE VIEW s3file.ingested WITH (security_barrier) AS
  SELECT target, path, version, rows, loaded_at, loaded_by, rejected
  FROM s3file_private.visible_entries WHERE line IS NULL AND settled IS NULL AND reason IS NULL AND keys IS NULL;
COMMENT ON VIEW s3file.ingested IS 'The files that ingest has loaded. Delete a row to have its file loaded again';

-- OFFSET 0 keeps a condition on the reason or the source from being tested before may_see, even if it is leakproof.
-- EXPLAIN would tell any role how many entries met it.
CREATE VIEW s3file.rejected WITH (security_barrier) AS
  SELECT target,
    CASE WHEN line IS NULL THEN path ELSE s3file_private.file_path(path) END AS path,
    CASE WHEN line IS NULL THEN version ELSE s3file_private.file_version(version) END AS version,
    line, copies.reason, copies.source, loaded_at AS rejected_at
  FROM s3file_private.visible_entries entry, LATERAL (SELECT reason, source, generate_series(1, rows) OFFSET 0) copies
  WHERE entry.reason IS NOT NULL;
COMMENT ON VIEW s3file.rejected IS 'The rows and files that ingest has set aside. Delete a whole file''s entry to have it tried again';

CREATE FUNCTION s3file_private.forget_entry() RETURNS trigger
  SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off LANGUAGE plpgsql AS $$
DECLARE
  entry record := old;
  is_row boolean := false;
BEGIN
  IF tg_op <> 'DELETE' THEN
    RAISE insufficient_privilege USING MESSAGE = 'only s3file.ingest adds to the history';
  END IF;
  IF tg_table_name = 'rejected' THEN
    is_row := old.line IS NOT NULL;
  ELSE
    DELETE FROM s3file_private.logged_history
    WHERE (target, path, s3file_private.file_version(version)) = (old.target, s3file_private.keys_path(old.path), old.version);
    DELETE FROM s3file_private.unlogged_history
    WHERE (target, path, s3file_private.file_version(version)) = (old.target, s3file_private.keys_path(old.path), old.version);
  END IF;
  IF is_row THEN
    entry.path := s3file_private.rejects_path(old.path);
    entry.version := s3file_private.row_version(old.version, old.line, old.reason, old.source);
  END IF;
  DELETE FROM s3file_private.logged_history WHERE (target, path, version) = (entry.target, entry.path, entry.version);
  IF NOT found THEN
    DELETE FROM s3file_private.unlogged_history WHERE (target, path, version) = (entry.target, entry.path, entry.version);
  END IF;
  -- Rows that are exactly alike share an entry, which went with the first of them.
  RETURN CASE WHEN found OR is_row THEN old END;
END $$;
COMMENT ON FUNCTION s3file_private.forget_entry IS 'Deletes from s3file.ingested or s3file.rejected';
CREATE TRIGGER forget_entry INSTEAD OF INSERT OR UPDATE OR DELETE ON s3file.ingested FOR EACH ROW
  EXECUTE FUNCTION s3file_private.forget_entry();
CREATE TRIGGER forget_entry INSTEAD OF INSERT OR UPDATE OR DELETE ON s3file.rejected FOR EACH ROW
  EXECUTE FUNCTION s3file_private.forget_entry();

