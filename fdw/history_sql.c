/* No role may write the history for itself, so history.c's statements run in the name of its owner. */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/namespace.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "history_sql.h"

#define FEED_ARGUMENTS 4
#define MAX_MORE_ARGUMENTS 6

Oid
history_table(void)
{
	return get_relname_relid("logged_history", get_namespace_oid("s3file_private", false));
}

static Oid
history_owner(void)
{
	HeapTuple	tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(history_table()));
	Oid			owner;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "s3file_private.logged_history does not exist");
	owner = ((Form_pg_class) GETSTRUCT(tuple))->relowner;
	ReleaseSysCache(tuple);
	return owner;
}

static void
set_for_statement(const char *name, const char *value)
{
	set_config_option(name, value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
}

/* An error's rollback restores the role and the settings. */
void
run_as_owner(const char *sql, int count, Oid *types, Datum *values)
{
	MemoryContext context = CurrentMemoryContext;
	Oid			caller;
	int			security;
	int			level;
	SPIPlanPtr	plan;

	GetUserIdAndSecContext(&caller, &security);
	SetUserIdAndSecContext(history_owner(), security | SECURITY_LOCAL_USERID_CHANGE | SECURITY_RESTRICTED_OPERATION);
	level = NewGUCNestLevel();
	set_for_statement("search_path", "pg_catalog, pg_temp");
	/* After one file with many rejected rows, the planner expects as many entries of every file. */
	set_for_statement("enable_seqscan", "off");
	set_for_statement("enable_bitmapscan", "off");
	set_for_statement("jit", "off");
	plan = SPI_prepare(sql, count, types);
	if (SPI_execute_snapshot(plan, values, NULL, GetLatestSnapshot(), InvalidSnapshot, false, true, 0) < 0)
		elog(ERROR, "could not run: %s", sql);
	SPI_freeplan(plan);
	AtEOXact_GUC(true, level);
	SetUserIdAndSecContext(caller, security);
	MemoryContextSwitchTo(context);
}

void
run_for_feed(History *history, const char *sql, int count, Oid *more_types, Datum *more_values)
{
	Oid			types[FEED_ARGUMENTS + MAX_MORE_ARGUMENTS] = {REGCLASSOID, BOOLOID, TEXTOID, UUIDOID};
	Datum		values[lengthof(types)] = {
		ObjectIdGetDatum(history->table), BoolGetDatum(history->temporary),
		CStringGetTextDatum(GetUserNameFromId(GetUserId(), false)), UUIDPGetDatum(&history->feed)
	};

	for (int i = 0; i < count; i++)
	{
		types[FEED_ARGUMENTS + i] = more_types[i];
		values[FEED_ARGUMENTS + i] = more_values[i];
	}
	run_as_owner(sql, FEED_ARGUMENTS + count, types, values);
}

Datum
result_value(int row)
{
	bool		isnull;
	Datum		value = SPI_getbinval(SPI_tuptable->vals[row], SPI_tuptable->tupdesc, 1, &isnull);

	return isnull ? 0 : value;
}

void
run_over_items(History *history, const char *sql, List *items, ItemValues values_of, int count, const Oid *elements)
{
	MemoryContext scratch = AllocSetContextCreate(CurrentMemoryContext, "s3file history", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	ArrayBuildState *arrays[MAX_MORE_ARGUMENTS];
	Oid			types[MAX_MORE_ARGUMENTS];
	Datum		values[MAX_MORE_ARGUMENTS];
	ListCell   *cell;

	for (int i = 0; i < count; i++)
		arrays[i] = initArrayResult(elements[i], scratch, false);
	foreach(cell, items)
	{
		bool		nulls[MAX_MORE_ARGUMENTS] = {0};

		values_of(lfirst(cell), values, nulls);
		for (int i = 0; i < count; i++)
			accumArrayResult(arrays[i], values[i], nulls[i], elements[i], scratch);
	}
	for (int i = 0; i < count; i++)
	{
		types[i] = get_array_type(elements[i]);
		values[i] = makeArrayResult(arrays[i], scratch);
	}
	run_for_feed(history, sql, count, types, values);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
}
