/* Which loaders are installed, what arguments they take, and who may call them. All of it is read from the catalog. */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/namespace.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_extension.h"
#include "commands/extension.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/catcache.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "s3file.h"

/* The formats of 0.1.0. No later one is ever added: see may_use_newer_function. */
static const char *const first_formats[] = {"csv", "json", "xml", "txt", "parquet"};

/* ---- Signatures ---- */

char *
format_of_function(Oid function)
{
	char	   *name = get_func_name(function);
	char	   *end = strchr(name, '_');

	return end ? pnstrdup(name, end - name) : finds_format(function) ? FORMAT_AUTO : NULL;
}

List *
parameter_names(Oid function)
{
	HeapTuple	tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
	List	   *list = NIL;
	Oid		   *types;
	char	  **names;
	char	   *modes;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for function %u", function);
	get_func_arg_info(tuple, &types, &names, &modes);
	for (int i = 0; names && i < ((Form_pg_proc) GETSTRUCT(tuple))->pronargs; i++)
		list = lappend(list, names[i]);
	ReleaseSysCache(tuple);
	return list;
}

int
parameter_position(Oid function, const char *name)
{
	ListCell   *cell;

	foreach(cell, parameter_names(function))
		if (strcmp(lfirst(cell), name) == 0)
			return foreach_current_index(cell);
	return -1;
}

bool
finds_format(Oid function)
{
	return parameter_position(function, "format") >= 0;
}

List *
overloads_of(const char *name)
{
	CatCList   *candidates = SearchSysCacheList1(PROCNAMEARGSNSP, CStringGetDatum(name));
	Oid			schema = get_namespace_oid(S3FILE_SCHEMA, true);
	List	   *overloads = NIL;

	for (int i = 0; i < candidates->n_members; i++)
	{
		Form_pg_proc form = (Form_pg_proc) GETSTRUCT(&candidates->members[i]->tuple);

		if (form->pronamespace == schema)
			overloads = lappend_oid(overloads, form->oid);
	}
	ReleaseSysCacheList(candidates);
	return overloads;
}

/* Only a superuser can give a function a support function, or put one in our private schema. */
bool
is_loader(Oid function)
{
	Oid			support = get_func_support(function);

	return OidIsValid(support) && get_func_namespace(support) == get_namespace_oid("s3file_private", true) &&
		strcmp(get_func_name(support), "load_support") == 0;
}

Oid
loader_named(const char *name)
{
	ListCell   *cell;

	foreach(cell, overloads_of(name))
		if (is_loader(lfirst_oid(cell)))
			return lfirst_oid(cell);
	return InvalidOid;
}

Oid
loader_of_format(const char *format)
{
	return loader_named(psprintf("%s_load", format));
}

List *
file_loaders(void)
{
	Oid			support = get_func_support(loader_of_format(first_formats[0]));
	Relation	catalog = table_open(DependRelationId, AccessShareLock);
	List	   *loaders = NIL;
	ScanKeyData keys[2];
	SysScanDesc scan;
	HeapTuple	tuple;

	/* Every loader depends on the one support function. */
	ScanKeyInit(&keys[0], Anum_pg_depend_refclassid, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(ProcedureRelationId));
	ScanKeyInit(&keys[1], Anum_pg_depend_refobjid, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(support));
	scan = systable_beginscan(catalog, DependReferenceIndexId, true, NULL, lengthof(keys), keys);
	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		Form_pg_depend form = (Form_pg_depend) GETSTRUCT(tuple);

		if (form->classid == ProcedureRelationId && parameter_position(form->objid, "path") == 0 && !finds_format(form->objid))
			loaders = lappend_oid(loaders, form->objid);
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	list_sort(loaders, list_oid_cmp);
	return loaders;
}

/* ---- The version of the SQL objects ---- */

char *
outdated_version(void)
{
	Relation	catalog = table_open(ExtensionRelationId, AccessShareLock);
	char	   *version = NULL;
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple	tuple;
	bool		isnull;

	ScanKeyInit(&key, Anum_pg_extension_extname, BTEqualStrategyNumber, F_NAMEEQ, CStringGetDatum("s3file"));
	scan = systable_beginscan(catalog, ExtensionNameIndexId, true, NULL, 1, &key);
	if (HeapTupleIsValid(tuple = systable_getnext(scan)))
		version = TextDatumGetCString(heap_getattr(tuple, Anum_pg_extension_extversion, RelationGetDescr(catalog), &isnull));
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return version && strcmp(version, S3FILE_VERSION) != 0 ? version : NULL;
}

void
require_updated(void)
{
	char	   *version = outdated_version();

	if (version)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE), errmsg(OUTDATED_MESSAGE, version));
}

/* ---- Privileges ---- */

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

	for (int i = 0; format && i < lengthof(first_formats); i++)
		if (strcmp(format, first_formats[i]) == 0)
			return true;
	return strcmp(name, "list") == 0 || strcmp(name, "fingerprint") == 0;
}

/*
 * PUBLIC may execute any new function, and a REVOKE that was run or dumped
 * before the function existed cannot have named it. So PUBLIC's privilege
 * serves only a role that may use one of the first release's loaders.
 */
static bool
may_use_newer_function(Oid function)
{
	for (int i = 0; i < lengthof(first_formats); i++)
		if (may_execute(loader_of_format(first_formats[i]), GetUserId()))
			return true;
	return !may_execute(function, ACL_ID_PUBLIC);
}

static bool
may_use(Oid function)
{
	return may_execute(function, GetUserId()) && (is_from_first_release(function) || may_use_newer_function(function));
}

static int
usable_loaders(List *loaders)
{
	int			count = 0;
	ListCell   *cell;

	foreach(cell, loaders)
		count += may_use(lfirst_oid(cell));
	return count;
}

bool
check_reader(Oid function, bool missing_ok)
{
	if (finds_format(function) ? usable_loaders(file_loaders()) > 0 : is_from_first_release(function) || may_use_newer_function(function))
		return true;
	if (!missing_ok)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE), errmsg("permission denied for function %s", get_func_name(function)),
				errdetail("Role \"%s\" has been denied the loaders, such as s3file.csv_load.", GetUserNameFromId(GetUserId(), false)));
	return false;
}

bool
check_format(Oid function, const char *format, bool missing_ok)
{
	Oid			loader = loader_of_format(format);
	/* `describe` stands for csv_describe too. */
	List	   *needed = lcons_oid(loader, overloads_of(psprintf("%s_%s", format, get_func_name(function))));
	ListCell   *cell;

	if (!OidIsValid(loader))
	{
		if (missing_ok)
			return false;
		require_updated();
		raise_corrupt("a format that has no loader");
	}
	foreach(cell, needed)
		if (!may_use(lfirst_oid(cell)))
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
