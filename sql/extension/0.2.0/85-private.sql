
-- pg_dump names s3file_private.history, so the database's owner can use the schema. Nothing else in it is open unless it
-- is granted below, whatever the default privileges are. A grant on the history that 0.1.0 kept is left as it was.
DO $$
DECLARE
  object text;
  grantee text;
BEGIN
  FOR object, grantee IN
    SELECT DISTINCT name, CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END
    FROM (SELECT format('TABLE %s', oid::regclass), relowner, relacl FROM pg_class
          WHERE relnamespace = 's3file_private'::regnamespace AND relname <> 'logged_history' OR oid = 's3file.rejected'::regclass
          UNION ALL
          SELECT format('FUNCTION %s', oid::regprocedure), proowner, coalesce(proacl, acldefault('f', proowner)) FROM pg_proc
          WHERE pronamespace = 's3file_private'::regnamespace) objects (name, owner, acl),
      aclexplode(acl) a
    WHERE a.grantee <> owner
  LOOP
    EXECUTE format('REVOKE ALL ON %s FROM %s CASCADE', object, grantee);
  END LOOP;
  -- An overload that a role put here could be called by a SECURITY DEFINER function.
  FOR grantee IN
    SELECT DISTINCT CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END FROM pg_namespace, aclexplode(nspacl) a
    WHERE nspname = 's3file_private' AND a.grantee <> nspowner
  LOOP
    EXECUTE format('REVOKE CREATE ON SCHEMA s3file_private FROM %s CASCADE', grantee);
  END LOOP;
END $$;

GRANT USAGE ON SCHEMA s3file_private TO pg_database_owner;
GRANT SELECT, INSERT ON s3file_private.history TO PUBLIC;
GRANT SELECT, DELETE ON s3file.rejected TO PUBLIC;

-- Casts, views and pg_dump call these with the privileges of the current role.
GRANT EXECUTE ON FUNCTION
  s3file_private.path_in, s3file_private.path_out, s3file_private.column_list_in, s3file_private.column_list_out,
  s3file_private.progress, s3file_private.may_see, s3file_private.file_path, s3file_private.file_version,
  s3file_private.unlogged_entries, s3file_private.dumped_entries
  TO PUBLIC;

