-- A view holds the OID of the function that it calls, and PostgreSQL has no command that gives a function more
-- arguments. So the catalog is changed in place, from a template that PostgreSQL has checked. The function keeps
-- its OID, privileges and dependents, and the planner fills in the new defaults for a view's call.
CREATE FUNCTION s3file_private.set_arguments(target regprocedure, arguments text) RETURNS void
  SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
DECLARE
  template oid;
BEGIN
  EXECUTE (SELECT format('CREATE FUNCTION s3file_private.template(%s) RETURNS %s LANGUAGE c AS %L, %L',
                         arguments, pg_get_function_result(oid), probin, prosrc)
           FROM pg_proc WHERE oid = target);
  template := 's3file_private.template'::text::regproc;

  UPDATE pg_proc SET (pronargs, pronargdefaults, proargtypes, proallargtypes, proargmodes, proargnames, proargdefaults) =
    (SELECT pronargs, pronargdefaults, proargtypes, proallargtypes, proargmodes, proargnames, proargdefaults
     FROM pg_proc WHERE oid = template)
  WHERE oid = target;
  INSERT INTO pg_depend
    SELECT classid, target, objsubid, refclassid, refobjid, refobjsubid, deptype FROM pg_depend
    WHERE classid = 'pg_proc'::regclass AND objid = template AND refclassid = 'pg_type'::regclass
    EXCEPT SELECT * FROM pg_depend WHERE classid = 'pg_proc'::regclass AND objid = target;

  DROP FUNCTION s3file_private.template;
END $$;

-- Gives every overload of a function more arguments, after its last input, so that no position changes.
CREATE FUNCTION s3file_private.append_arguments(function_name name, added text) RETURNS void
  SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
BEGIN
  PERFORM s3file_private.set_arguments(p.oid, left(arguments, inputs) || ', ' || added || substr(arguments, inputs + 1))
  FROM pg_proc p, pg_get_function_arguments(p.oid) arguments, length(split_part(arguments, ', OUT ', 1)) inputs
  WHERE pronamespace = 's3file'::regnamespace AND proname = function_name AND probin = 'MODULE_PATHNAME';
END $$;

CREATE FUNCTION s3file_private.comment_on_overloads(function_name name, comment text) RETURNS void
  SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
DECLARE
  overload regprocedure;
BEGIN
  FOR overload IN
    SELECT oid FROM pg_proc WHERE pronamespace = 's3file'::regnamespace AND proname = function_name AND probin = 'MODULE_PATHNAME'
  LOOP
    EXECUTE format('COMMENT ON FUNCTION %s IS %L', overload, comment);
  END LOOP;
END $$;

REVOKE ALL ON FUNCTION s3file_private.set_arguments, s3file_private.append_arguments, s3file_private.comment_on_overloads
  FROM PUBLIC;

-- The GRANT and REVOKE lines of an earlier release's dump name that release's signatures. See fdw/grants.c.
CREATE FUNCTION s3file_private.complete_signatures() RETURNS event_trigger
  LANGUAGE c AS 'MODULE_PATHNAME', 's3file_complete_signatures';
CREATE EVENT TRIGGER s3file_complete_signatures ON ddl_command_start WHEN TAG IN ('GRANT', 'REVOKE')
  EXECUTE FUNCTION s3file_private.complete_signatures();
ALTER EVENT TRIGGER s3file_complete_signatures ENABLE ALWAYS;

