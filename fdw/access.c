/*
 * Decides whether a role may read a path, and with which credentials. The
 * server's scope goes to the sidecar too, which holds every object that a glob
 * or a manifest names to it.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "s3file.h"
#include "access.h"

char *
as_folder(const char *path)
{
	return psprintf("%s%s", path, path[0] != '\0' && path[strlen(path) - 1] == '/' ? "" : "/");
}

/* A scope is a folder, with or without its last slash, or one key: `raw` does not cover `raw-private/x`. */
static bool
covers(const char *scope, const char *path)
{
	size_t		length = scope ? strlen(scope) : 0;

	return length > 0 && strncmp(scope, path, length) == 0 && (scope[length - 1] == '/' || path[length] == '/' || path[length] == '\0');
}

bool
has_mapping(ForeignServer *server, Oid role)
{
	return SearchSysCacheExists2(USERMAPPINGUSERSERVER, ObjectIdGetDatum(role), ObjectIdGetDatum(server->serverid));
}

/* The role's own mapping, or else the public one, or NIL. */
List *
mapping_of(ForeignServer *server, Oid role)
{
	return has_mapping(server, role) || has_mapping(server, InvalidOid) ? GetUserMapping(role, server->serverid)->options : NIL;
}

static char *
refuse(bool missing_ok, const char *path, const char *detail, const char *hint)
{
	if (!missing_ok)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE), errmsg("permission denied for %s", path),
				errdetail_internal("%s", detail), hint ? errhint("%s", hint) : 0);
	return NULL;
}

bool
server_admits(ForeignServer *server, const char *path, Oid role, bool missing_ok)
{
	if (server_aclcheck(server->serverid, role, ACL_USAGE) != ACLCHECK_OK)
		refuse(missing_ok, path, psprintf("Role \"%s\" has no USAGE on foreign server \"%s\".",
										  GetUserNameFromId(role, false), server->servername), NULL);
	else if (!covers(option_value(server->options, "scope"), path))
		refuse(missing_ok, path, psprintf("It is outside the scope of foreign server \"%s\".", server->servername), NULL);
	else
		return true;
	return false;
}

char *
store_of_server(ForeignServer *server, const char *path, Oid role, bool missing_ok)
{
	Jsonb	   *declaration = store_declaration();
	List	   *mapping = mapping_of(server, role);
	bool		has_keys = option_value(mapping, "access_key_id") != NULL;
	bool		anonymous = !has_keys && option_is_on(server->options, "anonymous");
	StringInfoData json;

	if (!server_admits(server, path, role, missing_ok))
		return NULL;
	if (!has_keys && !anonymous && !superuser_arg(server->owner))
		return refuse(missing_ok, path,
					  psprintf("The sidecar's own credentials do not serve foreign server \"%s\", since no superuser owns it.", server->servername),
					  "Put access_key_id and secret_access_key in a user mapping, or set the server's anonymous option.");

	initStringInfo(&json);
	appendStringInfoChar(&json, '{');
	/* `writable` matters only here, and `anonymous` gives way to a mapping's keys. */
	append_declared_options(&json, without_option(without_option(server->options, "writable"), "anonymous"), rules_for(declaration, "server"));
	if (anonymous)
		json_boolean(&json, "anonymous", true);
	append_declared_options(&json, anonymous ? without_option(mapping, "role_arn") : mapping, rules_for(declaration, "mapping"));
	appendStringInfoChar(&json, '}');
	return json.data;
}

/*
 * A superuser has USAGE on every server, without having chosen to. One that
 * another role owns must not get to answer its reads or to receive its exports.
 */
static bool
may_choose(ForeignServer *server, Oid role, bool writing)
{
	return is_store_server(server) && server_aclcheck(server->serverid, role, ACL_USAGE) == ACLCHECK_OK &&
		(!superuser_arg(role) || superuser_arg(server->owner)) && (!writing || superuser_arg(role) || option_is_on(server->options, "writable"));
}

/* Of two servers with one scope, the one that was made first. */
ForeignServer *
closest_server(const char *path, Oid role, bool writing)
{
	Relation	catalog = table_open(ForeignServerRelationId, AccessShareLock);
	SysScanDesc scan = systable_beginscan(catalog, ForeignServerOidIndexId, true, NULL, 0, NULL);
	ForeignServer *closest = NULL;
	HeapTuple	tuple;

	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		ForeignServer *server = GetForeignServerExtended(((Form_pg_foreign_server) GETSTRUCT(tuple))->oid, FSV_MISSING_OK);
		char	   *scope = server ? option_value(server->options, "scope") : NULL;

		if (covers(scope, path) && may_choose(server, role, writing) &&
			(closest == NULL || strlen(scope) > strlen(option_value(closest->options, "scope"))))
			closest = server;
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return closest;
}

char *
store_for_path(const char *path, bool writing, bool missing_ok)
{
	return store_for_role(path, GetUserId(), writing, missing_ok);
}

char *
store_for_role(const char *path, Oid role, bool writing, bool missing_ok)
{
	ForeignServer *server = closest_server(path, role, writing);

	if (server)
		return store_of_server(server, path, role, missing_ok);
	if (superuser_arg(role))
		return "{}";
	return refuse(missing_ok, path,
				  psprintf("Role \"%s\" has USAGE on no %sforeign server whose scope covers it.",
						   GetUserNameFromId(role, false), writing ? "writable " : ""),
				  "A superuser can create an s3file server with that scope, and grant USAGE on it.");
}
