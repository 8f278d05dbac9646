/*
 * PostgreSQL lets a role with USAGE on a server change its own user mapping. On
 * a superuser's server, a role whose mapping has no keys gets the sidecar's own
 * credentials, so every way to lose those keys is refused here.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_user_mapping.h"
#include "miscadmin.h"

#include "s3file.h"

#define KEY_OPTION "access_key_id"

/* An anonymous server gives a role with no keys nothing. */
static bool
is_guarded(ForeignServer *server)
{
	return server && is_store_server(server) && superuser_arg(server->owner) && !option_is_on(server->options, "anonymous") &&
		!has_privs_of_role(GetUserId(), server->owner);
}

static void
refuse(const char *action, ForeignServer *server)
{
	/* The statement may hold secrets. */
	ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("permission denied to %s a user mapping for foreign server \"%s\"", action, server->servername),
			errdetail("A role with no keys in its mapping gets the sidecar's own credentials, with or without role_arn."),
			errhint("Ask a superuser to do it."), errhidestmt(true), errhidecontext(true));
}

/* Dropping role_arn empties a mapping that never had keys. */
static bool
leaves_no_keys(AlterUserMappingStmt *statement)
{
	ForeignServer *server = GetForeignServerByName(statement->servername, true);
	Oid			role = statement->user->roletype == ROLESPEC_PUBLIC ? InvalidOid : get_rolespec_oid(statement->user, true);
	bool		has_keys = server && option_value(mapping_of(server, role), KEY_OPTION);
	ListCell   *cell;

	foreach(cell, statement->options)
		if (strcmp(lfirst_node(DefElem, cell)->defname, KEY_OPTION) == 0)
			has_keys = lfirst_node(DefElem, cell)->defaction != DEFELEM_DROP;
	return !has_keys;
}

static void
guard_server(const char *name, const char *action)
{
	ForeignServer *server = GetForeignServerByName(name, true);

	if (is_guarded(server))
		refuse(action, server);
}

/* DROP OWNED drops the roles' mappings too. */
static void
guard_owned(List *roles)
{
	Relation	catalog = table_open(UserMappingRelationId, AccessShareLock);
	SysScanDesc scan = systable_beginscan(catalog, InvalidOid, false, NULL, 0, NULL);
	HeapTuple	tuple;
	ListCell   *cell;

	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		Form_pg_user_mapping mapping = (Form_pg_user_mapping) GETSTRUCT(tuple);
		ForeignServer *server = GetForeignServerExtended(mapping->umserver, FSV_MISSING_OK);

		foreach(cell, roles)
			if (OidIsValid(mapping->umuser) && mapping->umuser == get_rolespec_oid(lfirst(cell), true) && is_guarded(server))
				refuse("drop", server);
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
}

PG_FUNCTION_INFO_V1(s3file_guard_mappings);
Datum
s3file_guard_mappings(PG_FUNCTION_ARGS)
{
	Node	   *statement = triggering_statement(fcinfo);

	if (IsA(statement, DropUserMappingStmt))
		guard_server(((DropUserMappingStmt *) statement)->servername, "drop");
	else if (IsA(statement, DropOwnedStmt))
		guard_owned(((DropOwnedStmt *) statement)->roles);
	else if (IsA(statement, AlterUserMappingStmt) && leaves_no_keys((AlterUserMappingStmt *) statement))
		guard_server(((AlterUserMappingStmt *) statement)->servername, "leave the keys out of");
	/* A role's own mapping hides the public one, also one that is made later. */
	else if (IsA(statement, CreateUserMappingStmt) && option_value(((CreateUserMappingStmt *) statement)->options, KEY_OPTION) == NULL)
		guard_server(((CreateUserMappingStmt *) statement)->servername, "leave the keys out of");
	PG_RETURN_VOID();
}
