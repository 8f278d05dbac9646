/*
 * PostgreSQL lets a role with USAGE on a server change its own user mapping. On
 * a superuser's server, a role whose mapping has no keys gets the sidecar's own
 * credentials, so every way to lose those keys is refused here.
 *
 * An anonymous server gives such a role nothing. So there, a role that has no keys
 * may write a mapping with none, as it must to bring a token of its own.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_user_mapping.h"
#include "commands/defrem.h"
#include "miscadmin.h"

#include "s3file.h"

#define KEY_OPTION "access_key_id"
#define ANONYMOUS "anonymous"
#define WHY_GUARDED "A role with no keys in its mapping gets the sidecar's own credentials, with or without role_arn."

static bool
may_get_own_credentials(ForeignServer *server)
{
	return server && is_store_server(server) && superuser_arg(server->owner);
}

static bool
has_keys(ForeignServer *server, Oid role)
{
	return option_value(mapping_of(server, role), KEY_OPTION) != NULL;
}

static bool
is_guarded(ForeignServer *server, Oid role)
{
	return may_get_own_credentials(server) && !has_privs_of_role(GetUserId(), server->owner) &&
		(!option_is_on(server->options, ANONYMOUS) || has_keys(server, role));
}

static void
refuse(const char *action, ForeignServer *server)
{
	/* The statement may hold secrets. */
	ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("permission denied to %s a user mapping for foreign server \"%s\"", action, server->servername),
			errdetail(WHY_GUARDED), errhint("Ask a superuser to do it."), errhidestmt(true), errhidecontext(true));
}

static Oid
role_of(RoleSpec *user)
{
	return user->roletype == ROLESPEC_PUBLIC ? InvalidOid : get_rolespec_oid(user, true);
}

/* The options as an ALTER would leave them. */
static List *
after_changes(List *options, List *changes)
{
	ListCell   *cell;

	foreach(cell, changes)
	{
		DefElem    *change = lfirst(cell);

		options = change->defaction == DEFELEM_DROP ? without_option(options, change->defname) :
			with_option(options, change->defname, defGetString(change));
	}
	return options;
}

/* The roles that have mappings of their own, and the servers of those. */
static void
list_mappings(List **roles, List **servers)
{
	Relation	catalog = table_open(UserMappingRelationId, AccessShareLock);
	SysScanDesc scan = systable_beginscan(catalog, InvalidOid, false, NULL, 0, NULL);
	HeapTuple	tuple;

	*roles = *servers = NIL;
	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		Form_pg_user_mapping mapping = (Form_pg_user_mapping) GETSTRUCT(tuple);
		ForeignServer *server = GetForeignServerExtended(mapping->umserver, FSV_MISSING_OK);

		if (server == NULL || !OidIsValid(mapping->umuser))
			continue;
		*roles = lappend_oid(*roles, mapping->umuser);
		*servers = lappend(*servers, server);
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
}

/* A role's own mapping hides the public one, also one that is made later. */
static void
guard_created(CreateUserMappingStmt *statement)
{
	ForeignServer *server = GetForeignServerByName(statement->servername, true);

	if (is_guarded(server, role_of(statement->user)) && option_value(statement->options, KEY_OPTION) == NULL)
		refuse("leave the keys out of", server);
}

/* Dropping role_arn empties a mapping that never had keys. */
static void
guard_altered(AlterUserMappingStmt *statement)
{
	ForeignServer *server = GetForeignServerByName(statement->servername, true);
	Oid			role = role_of(statement->user);

	if (is_guarded(server, role) && option_value(after_changes(mapping_of(server, role), statement->options), KEY_OPTION) == NULL)
		refuse("leave the keys out of", server);
}

static void
guard_dropped(DropUserMappingStmt *statement)
{
	ForeignServer *server = GetForeignServerByName(statement->servername, true);

	if (is_guarded(server, role_of(statement->user)))
		refuse("drop", server);
}

/* DROP OWNED drops the roles' mappings too. */
static void
guard_owned(DropOwnedStmt *statement)
{
	List	   *roles;
	List	   *servers;
	ListCell   *role;
	ListCell   *server;
	ListCell   *owner;

	list_mappings(&roles, &servers);
	forboth(role, roles, server, servers)
		foreach(owner, statement->roles)
			if (lfirst_oid(role) == role_of(lfirst(owner)) && is_guarded(lfirst(server), lfirst_oid(role)))
				refuse("drop", lfirst(server));
}

/* What a role was free to write on an anonymous server must not bring it the sidecar's credentials later. */
static void
guard_server(AlterForeignServerStmt *statement)
{
	ForeignServer *altered = GetForeignServerByName(statement->servername, true);
	List	   *roles;
	List	   *servers;
	ListCell   *role;
	ListCell   *server;

	/* PostgreSQL will refuse anyone but the owner, who alone is to learn what the mappings lack. */
	if (!may_get_own_credentials(altered) || !has_privs_of_role(GetUserId(), altered->owner) ||
		!option_is_on(altered->options, ANONYMOUS) || option_is_on(after_changes(altered->options, statement->options), ANONYMOUS))
		return;
	list_mappings(&roles, &servers);
	forboth(role, roles, server, servers)
		if (((ForeignServer *) lfirst(server))->serverid == altered->serverid && !superuser_arg(lfirst_oid(role)) && !has_keys(altered, lfirst_oid(role)))
			ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
					errmsg("foreign server \"%s\" must stay anonymous while the user mapping of \"%s\" has no keys",
						   altered->servername, GetUserNameFromId(lfirst_oid(role), false)),
					errdetail(WHY_GUARDED), errhint("Drop that mapping first, or give it keys."));
}

PG_FUNCTION_INFO_V1(s3file_guard_mappings);
Datum
s3file_guard_mappings(PG_FUNCTION_ARGS)
{
	Node	   *statement = triggering_statement(fcinfo);

	if (IsA(statement, CreateUserMappingStmt))
		guard_created((CreateUserMappingStmt *) statement);
	else if (IsA(statement, AlterUserMappingStmt))
		guard_altered((AlterUserMappingStmt *) statement);
	else if (IsA(statement, DropUserMappingStmt))
		guard_dropped((DropUserMappingStmt *) statement);
	else if (IsA(statement, DropOwnedStmt))
		guard_owned((DropOwnedStmt *) statement);
	else if (IsA(statement, AlterForeignServerStmt))
		guard_server((AlterForeignServerStmt *) statement);
	PG_RETURN_VOID();
}
