/*
 * The record of loaded files, which no role may write for itself.
 *
 * Loads of one table take turns, and each reads what has been committed by the
 * time its turn comes, whatever its own snapshot. So at every isolation level,
 * a file is loaded by exactly one transaction that commits.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/namespace.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "ingest.h"

static Oid
history_table(void)
{
	return get_relname_relid("history", get_namespace_oid("s3file_private", false));
}

static Oid
history_owner(void)
{
	HeapTuple	tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(history_table()));
	Oid			owner;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "s3file_private.history does not exist");
	owner = ((Form_pg_class) GETSTRUCT(tuple))->relowner;
	ReleaseSysCache(tuple);
	return owner;
}

/* An error's rollback restores the role and the search path. */
static void
run_as_owner(const char *sql, int count, Oid *types, Datum *values)
{
	Oid			caller;
	int			security;
	int			level;
	SPIPlanPtr	plan;

	GetUserIdAndSecContext(&caller, &security);
	SetUserIdAndSecContext(history_owner(), security | SECURITY_LOCAL_USERID_CHANGE | SECURITY_RESTRICTED_OPERATION);
	level = NewGUCNestLevel();
	set_config_option("search_path", "pg_catalog, pg_temp", PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
	plan = SPI_prepare(sql, count, types);
	if (SPI_execute_snapshot(plan, values, NULL, GetLatestSnapshot(), InvalidSnapshot, false, true, 0) < 0)
		elog(ERROR, "could not run: %s", sql);
	SPI_freeplan(plan);
	AtEOXact_GUC(true, level);
	SetUserIdAndSecContext(caller, security);
}

/* The parameters are the table, whether it is temporary, the caller, and the files' paths, versions and rows. */
static void
run_over_files(const char *sql, Relation table, List *files)
{
	int			count = list_length(files);
	Datum	   *paths = palloc(count * sizeof(Datum));
	Datum	   *versions = palloc(count * sizeof(Datum));
	Datum	   *rows = palloc(count * sizeof(Datum));
	Oid			types[] = {REGCLASSOID, BOOLOID, TEXTOID, TEXTARRAYOID, TEXTARRAYOID, INT8ARRAYOID};
	Datum		values[lengthof(types)];

	for (int i = 0; i < count; i++)
	{
		IngestFile *file = list_nth(files, i);

		paths[i] = CStringGetTextDatum(file->path);
		versions[i] = CStringGetTextDatum(file->version);
		rows[i] = Int64GetDatum(file->rows);
	}
	values[0] = ObjectIdGetDatum(RelationGetRelid(table));
	values[1] = BoolGetDatum(RelationUsesLocalBuffers(table));
	values[2] = CStringGetTextDatum(GetUserNameFromId(GetUserId(), false));
	values[3] = PointerGetDatum(construct_array(paths, count, TEXTOID, -1, false, TYPALIGN_INT));
	values[4] = PointerGetDatum(construct_array(versions, count, TEXTOID, -1, false, TYPALIGN_INT));
	values[5] = PointerGetDatum(construct_array(rows, count, INT8OID, 8, FLOAT8PASSBYVAL, TYPALIGN_DOUBLE));
	run_as_owner(sql, lengthof(types), types, values);
}

void
history_lock(Relation table)
{
	LockDatabaseObject(history_table(), RelationGetRelid(table), 0, ExclusiveLock);

	/* Nothing else removes what temporary tables leave behind. */
	if (RelationUsesLocalBuffers(table))
		run_as_owner("DELETE FROM s3file_private.history WHERE ctid = ANY (ARRAY("
					 "  SELECT ctid FROM s3file_private.history"
					 "  WHERE temporary AND NOT EXISTS (SELECT FROM pg_class c WHERE c.oid = target::oid)"
					 "    AND current_setting('transaction_isolation') = 'read committed' FOR UPDATE SKIP LOCKED))", 0, NULL, NULL);
}

void
history_look_up(Relation table, List *files)
{
	run_over_files("SELECT (SELECT bool_or(h.version = f.version) FROM s3file_private.history h WHERE h.target = $1 AND h.path = f.path)"
				   " FROM unnest($4, $5) WITH ORDINALITY f(path, version, position) ORDER BY f.position", table, files);
	for (int i = 0; i < list_length(files); i++)
	{
		bool		never;
		Datum		same = SPI_getbinval(SPI_tuptable->vals[i], SPI_tuptable->tupdesc, 1, &never);

		((IngestFile *) list_nth(files, i))->seen = never ? SEEN_NEVER : DatumGetBool(same) ? SEEN_THIS_VERSION : SEEN_OTHER_VERSION;
	}
	SPI_freetuptable(SPI_tuptable);
}

void
history_record(Relation table, List *files)
{
	run_over_files("INSERT INTO s3file_private.history (target, temporary, loaded_by, path, version, rows)"
				   " SELECT $1, $2, $3, * FROM unnest($4, $5, $6)", table, files);
}
