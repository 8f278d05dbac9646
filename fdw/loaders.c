/* Which loaders are installed, and what arguments they take. All of it is read from the catalog. */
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

/* ---- Signatures ---- */

char *
format_of_function(Oid function)
{
	char	   *name = get_func_name(function);
	char	   *end = strrchr(name, '_');

	return end ? pnstrdup(name, end - name) : finds_format(function) ? FORMAT_AUTO : NULL;
}

bool
is_format_open(const char *format)
{
	return format == NULL || pg_strcasecmp(format, FORMAT_AUTO) == 0;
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
takes_path(Oid function)
{
	return parameter_position(function, "path") == 0;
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

/* The support function that every loader has. */
static Oid
load_support(void)
{
	Oid			argument = INTERNALOID;

	return GetSysCacheOid3(PROCNAMEARGSNSP, Anum_pg_proc_oid, CStringGetDatum("load_support"), PointerGetDatum(buildoidvector(&argument, 1)),
						   ObjectIdGetDatum(get_namespace_oid(S3FILE_PRIVATE_SCHEMA, true)));
}

/* Only a superuser can give a function a support function. */
bool
is_loader(Oid function)
{
	Oid			support = get_func_support(function);

	return OidIsValid(support) && support == load_support();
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
	Oid			support = load_support();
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

		if (form->classid == ProcedureRelationId && takes_path(form->objid) && !finds_format(form->objid))
			loaders = lappend_oid(loaders, form->objid);
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	list_sort(loaders, list_oid_cmp);
	return loaders;
}

Oid
private_type(const char *name)
{
	return GetSysCacheOid2(TYPENAMENSP, Anum_pg_type_oid, CStringGetDatum(name), ObjectIdGetDatum(get_namespace_oid(S3FILE_PRIVATE_SCHEMA, false)));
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
