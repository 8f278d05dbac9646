/* Who may call the loaders. `read` and `describe` give a role no format whose own loader it is denied. */
#include "postgres.h"

#include "catalog/objectaccess.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"

#include "s3file.h"

void
require_execute(Oid function)
{
	if (function_aclcheck(function, GetUserId(), ACL_EXECUTE) != ACLCHECK_OK)
		aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_FUNCTION, get_func_name(function));
	InvokeFunctionExecuteHook(function);
}

bool
may_execute(Oid function, Oid role)
{
	return OidIsValid(function) && function_aclcheck(function, role, ACL_EXECUTE) == ACLCHECK_OK;
}

static bool
is_from_first_release(Oid function)
{
	char	   *format = format_of_function(function);
	char	   *name = get_func_name(function);
	ListCell   *cell;

	foreach(cell, format ? released_formats() : NIL)
		if (strcmp(format, lfirst(cell)) == 0)
			return true;
	return strcmp(name, "list") == 0 || strcmp(name, "fingerprint") == 0;
}

/*
 * PUBLIC may execute any new function, and a REVOKE that was run or dumped
 * before the function existed cannot have named it. So PUBLIC's privilege
 * serves only a role that may use one of the first release's loaders.
 */
static bool
may_use_newer_function(Oid function, Oid role)
{
	ListCell   *cell;

	foreach(cell, released_formats())
		if (may_execute(loader_of_format(lfirst(cell)), role))
			return true;
	return !may_execute(function, ACL_ID_PUBLIC);
}

bool
may_use(Oid function, Oid role)
{
	return may_execute(function, role) && (is_from_first_release(function) || may_use_newer_function(function, role));
}

static int
usable_loaders(List *loaders)
{
	int			count = 0;
	ListCell   *cell;

	foreach(cell, loaders)
		count += may_use(lfirst_oid(cell), GetUserId());
	return count;
}

bool
check_reader(Oid function, bool missing_ok)
{
	if (finds_format(function) ? usable_loaders(file_loaders()) > 0 : is_from_first_release(function) || may_use_newer_function(function, GetUserId()))
		return true;
	if (!missing_ok)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE), errmsg("permission denied for function %s", get_func_name(function)),
				errdetail("Role \"%s\" has been denied the loaders, such as s3file.%s_load.",
						  GetUserNameFromId(GetUserId(), false), (char *) linitial(released_formats())));
	return false;
}

bool
check_format(Oid function, const char *format, bool missing_ok)
{
	Oid			loader = loader_of_format(format);
	/* `describe` needs the format's own describing function too. */
	List	   *needed = lcons_oid(loader, overloads_of(psprintf("%s_%s", format, get_func_name(function))));
	ListCell   *cell;

	if (!OidIsValid(loader))
	{
		if (missing_ok)
			return false;
		require_updated();
		raise_sidecar_error(ERRCODE_PROTOCOL_VIOLATION, "the s3file sidecar sent a format that has no loader", NULL, NULL);
	}
	foreach(cell, needed)
		if (!may_use(lfirst_oid(cell), GetUserId()))
		{
			if (!missing_ok)
				aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_FUNCTION, get_func_name(lfirst_oid(cell)));
			return false;
		}
	return true;
}

bool
may_read_every_format(Oid function)
{
	ListCell   *cell;

	foreach(cell, file_loaders())
		if (!check_format(function, format_of_function(lfirst_oid(cell)), true))
			return false;
	return true;
}
