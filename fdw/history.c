/*
 * The record of loaded files, which no role may write for itself. Its tables
 * are described in sql/extension/0.2.0/60-history.sql.
 *
 * Loads of one table take turns, and each reads what has been committed by the
 * time its turn comes, whatever its own snapshot. So at every isolation level,
 * a file is loaded by exactly one transaction that commits.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/namespace.h"
#include "executor/spi.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "ingest.h"

/* The key of the row that holds what the feed has settled. */
#define SETTLED_ROW "$1, 'feed ' || $4, ''"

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
	MemoryContext context = CurrentMemoryContext;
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
	MemoryContextSwitchTo(context);
}

/* $1 is the table, $2 whether it is temporary, $3 the caller and $4 the feed. Up to four more may follow. */
static void
run_for_feed(History *history, const char *sql, int count, Oid *more_types, Datum *more_values)
{
	Oid			types[8] = {REGCLASSOID, BOOLOID, TEXTOID, UUIDOID};
	Datum		values[8] = {
		ObjectIdGetDatum(RelationGetRelid(history->table)), BoolGetDatum(RelationUsesLocalBuffers(history->table)),
		CStringGetTextDatum(GetUserNameFromId(GetUserId(), false)), UUIDPGetDatum(&history->feed)
	};

	for (int i = 0; i < count; i++)
	{
		types[4 + i] = more_types[i];
		values[4 + i] = more_values[i];
	}
	run_as_owner(sql, 4 + count, types, values);
}

/* $5 to $8 are the files' paths, versions, rows and other paths. */
static void
run_over_files(History *history, const char *sql, List *files)
{
	int			count = list_length(files);
	Datum	   *paths = palloc(count * sizeof(Datum));
	Datum	   *versions = palloc(count * sizeof(Datum));
	Datum	   *rows = palloc(count * sizeof(Datum));
	Datum	   *other_paths = palloc(count * sizeof(Datum));
	Oid			types[] = {TEXTARRAYOID, TEXTARRAYOID, INT8ARRAYOID, TEXTARRAYOID};
	Datum		values[lengthof(types)];

	for (int i = 0; i < count; i++)
	{
		IngestFile *file = list_nth(files, i);

		paths[i] = CStringGetTextDatum(file->path);
		versions[i] = CStringGetTextDatum(file->version);
		rows[i] = Int64GetDatum(file->rows);
		other_paths[i] = file->other_path ? CStringGetTextDatum(file->other_path) : paths[i];
	}
	values[0] = PointerGetDatum(construct_array(paths, count, TEXTOID, -1, false, TYPALIGN_INT));
	values[1] = PointerGetDatum(construct_array(versions, count, TEXTOID, -1, false, TYPALIGN_INT));
	values[2] = PointerGetDatum(construct_array(rows, count, INT8OID, 8, FLOAT8PASSBYVAL, TYPALIGN_DOUBLE));
	values[3] = PointerGetDatum(construct_array(other_paths, count, TEXTOID, -1, false, TYPALIGN_INT));
	run_for_feed(history, sql, lengthof(types), types, values);
}

/* A path argument may be too long for an index. It is hashed as UTF-8, since a dump may be restored in another encoding. */
static pg_uuid_t
digest_of(const char *path)
{
	Datum		digest = DirectFunctionCall1(sha256_bytea, CStringGetTextDatum(pg_server_to_any(path, strlen(path), PG_UTF8)));
	pg_uuid_t	id;

	memcpy(id.data, VARDATA_ANY(DatumGetByteaPP(digest)), UUID_LEN);
	return id;
}

History *
history_open(Relation table, const char *feed)
{
	History    *history = palloc(sizeof(History));
	bool		mixed;
	bool		logged;

	require_updated();
	LockDatabaseObject(history_table(), RelationGetRelid(table), 0, ExclusiveLock);

	*history = (History) {table, digest_of(feed)};
	run_for_feed(history, "SELECT s3file_private.place_history($1)", 0, NULL, NULL);
	logged = DatumGetBool(SPI_getbinval(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, 1, &mixed));
	if (mixed)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("\"%s\" has both logged and unlogged partitions", RelationGetRelationName(table)),
				errdetail("A crash would take only some of a file's rows, so the file could be neither skipped nor loaded again."),
				errhint("Make them all logged or all unlogged, or ingest into one partition."));
	history->kept_in = logged ? "s3file_private.history" : "s3file_private.unlogged_history";

	/* Nothing else removes what temporary tables leave behind. */
	if (RelationUsesLocalBuffers(table))
		run_as_owner("DELETE FROM s3file_private.unlogged_history WHERE ctid = ANY (ARRAY("
					 "  SELECT ctid FROM s3file_private.unlogged_history"
					 "  WHERE temporary AND NOT EXISTS (SELECT FROM pg_class c WHERE c.oid = target::oid)"
					 "    AND current_setting('transaction_isolation') = 'read committed' FOR UPDATE SKIP LOCKED))", 0, NULL, NULL);
	return history;
}

void
history_look_up(History *history, List *files)
{
	/* '0' is the character after the slash. */
	run_over_files(history, psprintf("SELECT coalesce("
									 "  (SELECT CASE bool_or(h.version = f.version) WHEN true THEN %d WHEN false THEN %d END"
									 "   FROM %s h WHERE h.target = $1 AND h.path IN (f.path, f.other_path)),"
									 "  (SELECT %d FROM %s h WHERE f.other_path = f.path || '/' AND h.target = $1"
									 "     AND h.path > f.other_path AND h.path < f.path || '0' ORDER BY h.path LIMIT 1), %d)"
									 " FROM unnest($5, $6, $8) WITH ORDINALITY f(path, version, other_path, position) ORDER BY f.position",
									 SEEN_THIS_VERSION, SEEN_OTHER_VERSION, history->kept_in, SEEN_INSIDE, history->kept_in, SEEN_NEVER), files);
	for (int i = 0; i < list_length(files); i++)
	{
		bool		isnull;

		((IngestFile *) list_nth(files, i))->seen = DatumGetInt32(SPI_getbinval(SPI_tuptable->vals[i], SPI_tuptable->tupdesc, 1, &isnull));
	}
	SPI_freetuptable(SPI_tuptable);
}

void
history_record(History *history, List *files)
{
	run_over_files(history, psprintf("INSERT INTO %s (target, temporary, loaded_by, feed, path, version, rows)"
									 " SELECT $1, $2, $3, $4, * FROM unnest($5, $6, $7)", history->kept_in), files);
}

char *
history_settled(History *history)
{
	/* A feed whose files have all been forgotten starts afresh. */
	run_for_feed(history, psprintf("DELETE FROM %s WHERE (target, path, version) = (" SETTLED_ROW ")"
								   " AND NOT EXISTS (SELECT FROM %s WHERE target = $1 AND feed = $4 AND settled IS NULL)",
								   history->kept_in, history->kept_in), 0, NULL, NULL);
	run_for_feed(history, psprintf("SELECT settled FROM %s WHERE (target, path, version) = (" SETTLED_ROW ")", history->kept_in), 0, NULL, NULL);
	return SPI_processed > 0 ? SPI_getvalue(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, 1) : NULL;
}

void
history_settle(History *history, const char *settled)
{
	Oid			type = TEXTOID;
	Datum		value = CStringGetTextDatum(settled);

	run_for_feed(history, psprintf("INSERT INTO %s (target, path, version, temporary, loaded_by, feed, rows, settled)"
								   " VALUES (" SETTLED_ROW ", $2, $3, $4, 0, $5)"
								   " ON CONFLICT (target, path, version) DO UPDATE SET settled = $5", history->kept_in), 1, &type, &value);
}
