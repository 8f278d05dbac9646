/*
 * Keeps each column of a foreign table on its field through ALTER, by writing
 * down in options what the catalogs would forget, so that a dump keeps it too.
 *
 * - A renamed column gets its old name as `source_name`.
 * - An added column is `optional`, with its default as `missing_value`. As in an
 *   ordinary table, a later change of the default does not change old rows.
 * - A dropped column is noted in the table's `dropped_columns`, since files with
 *   no header are read by position. src/scan/positions.ts reads that.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/reloptions.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_inherits.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteHandler.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
#include "utils/json.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "s3file.h"

static ForeignServer *
server_of(Oid relid)
{
	return get_rel_relkind(relid) == RELKIND_FOREIGN_TABLE ? GetForeignServer(GetForeignTable(relid)->serverid) : NULL;
}

static bool
reads_files(Oid relid)
{
	ForeignServer *server = server_of(relid);

	return server && is_our_server(server);
}

/* The tables that the command altered, with their partitions and children. The command holds their locks. */
static List *
altered_tables(void)
{
	List	   *tables = NIL;
	ListCell   *cell;

	foreach(cell, relations_of_command("{table,foreign table,table column,foreign table column}"))
		tables = list_concat_unique_oid(tables, find_all_inheritors(lfirst_oid(cell), NoLock, NULL));
	return tables;
}

/* ALTER TABLE ONLY and IF NOT EXISTS leave some columns of that name as they were. */
static bool
was_just_changed(Oid relid, const char *column)
{
	HeapTuple	tuple = SearchSysCacheAttName(relid, column);
	bool		changed = tuple && TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetXmin(tuple->t_data));

	if (tuple)
		ReleaseSysCache(tuple);
	return changed;
}

static bool
has_column_option(Oid relid, const char *column, const char *name)
{
	return option_value(GetForeignColumnOptions(relid, get_attnum(relid, column)), name) != NULL;
}

static void
add_column_option(Oid relid, const char *column, const char *name, const char *value)
{
	if (!has_column_option(relid, column, name))
		alter_table(relid, psprintf("ALTER %s OPTIONS (ADD %s %s)", quote_identifier(column), name, quote_literal_cstr(value)));
}

/* ---- Renamed and added columns ---- */

static void
keep_renamed(RenameStmt *statement)
{
	ListCell   *cell;

	foreach(cell, altered_tables())
	{
		ForeignServer *server = server_of(lfirst_oid(cell));

		if (server && (is_our_server(server) || is_redshift_server(server)))
			add_column_option(lfirst_oid(cell), statement->newname, "source_name", statement->subname);
	}
}

/* Text that reads back as the same value in any session. */
static char *
lasting_text(Const *value)
{
	int			level = NewGUCNestLevel();
	Oid			output;
	bool		varlena;
	char	   *text;

	set_config_option("datestyle", "ISO", PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
	set_config_option("intervalstyle", "postgres", PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
	set_config_option("extra_float_digits", "3", PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
	getTypeOutputInfo(value->consttype, &output, &varlena);
	text = OidOutputFunctionCall(output, value->constvalue);
	AtEOXact_GUC(true, level);
	return text;
}

/* NULL if the column's default is NULL, or is not a constant. */
static char *
constant_default(Oid relid, const char *column)
{
	Relation	table = table_open(relid, AccessShareLock);
	Node	   *expression = build_column_default(table, get_attnum(relid, column));
	Const	   *value;

	table_close(table, NoLock);
	if (expression == NULL || contain_var_clause(expression) || contain_mutable_functions(expression))
		return NULL;
	value = (Const *) evaluate_expr(expression_planner((Expr *) expression), exprType(expression), exprTypmod(expression), exprCollation(expression));
	return value->constisnull ? NULL : lasting_text(value);
}

static void
mark_added(Oid relid, const char *column)
{
	char	   *value;

	if (!reads_files(relid) || !was_just_changed(relid, column) || has_column_option(relid, column, "optional"))
		return;
	if ((value = constant_default(relid, column)) != NULL)
		add_column_option(relid, column, "missing_value", value);
	add_column_option(relid, column, "optional", "true");
}

static void
keep_added(AlterTableStmt *statement)
{
	ListCell   *command;
	ListCell   *table;

	/* This is how a table gets its inferred columns. */
	if (option_change(statement, "inferred"))
		return;
	foreach(command, statement->cmds)
	{
		AlterTableCmd *action = lfirst(command);

		foreach(table, action->subtype == AT_AddColumn ? altered_tables() : NIL)
			mark_added(lfirst_oid(table), castNode(ColumnDef, action->def)->colname);
	}
}

PG_FUNCTION_INFO_V1(s3file_keep_fields);
Datum
s3file_keep_fields(PG_FUNCTION_ARGS)
{
	Node	   *statement = triggering_statement(fcinfo);

	SPI_connect();
	if (IsA(statement, RenameStmt) && ((RenameStmt *) statement)->renameType == OBJECT_COLUMN)
		keep_renamed((RenameStmt *) statement);
	else if (IsA(statement, AlterTableStmt))
		keep_added((AlterTableStmt *) statement);
	SPI_finish();
	PG_RETURN_VOID();
}

/* ---- Dropped columns ---- */

/* The column's source_name, or NULL. It went with the column, but the snapshot of the dropping statement still sees it. */
static char *
former_source_name(Oid relid, int number, Snapshot before)
{
	Relation	catalog = table_open(AttributeRelationId, AccessShareLock);
	ScanKeyData keys[2];
	SysScanDesc scan;
	HeapTuple	tuple;
	char	   *name = NULL;

	ScanKeyInit(&keys[0], Anum_pg_attribute_attrelid, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(relid));
	ScanKeyInit(&keys[1], Anum_pg_attribute_attnum, BTEqualStrategyNumber, F_INT2EQ, Int16GetDatum(number));
	scan = systable_beginscan(catalog, AttributeRelidNumIndexId, true, before, lengthof(keys), keys);
	if (HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		bool		isnull;
		Datum		options = heap_getattr(tuple, Anum_pg_attribute_attfdwoptions, RelationGetDescr(catalog), &isnull);

		name = isnull ? NULL : option_value(untransformRelOptions(options), "source_name");
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return name;
}

/* Appends [how many columns stand before it, its name]. Whoever drops a type with CASCADE need not own the table. */
static void
note_dropped(Oid relid, int number, const char *name)
{
	Relation	table = table_open(relid, AccessShareLock);
	char	   *earlier = option_value(GetForeignTable(relid)->options, DROPPED_COLUMNS);
	StringInfo	json = makeStringInfo();
	Oid			owner = table->rd_rel->relowner;
	int			before = 0;
	Oid			caller;
	int			security;

	for (int i = 0; i < number - 1; i++)
		before += !TupleDescAttr(RelationGetDescr(table), i)->attisdropped;
	table_close(table, NoLock);
	appendStringInfo(json, "%s%s[%d,", earlier ? earlier : "", earlier ? "," : "", before);
	escape_json(json, name);
	appendStringInfoChar(json, ']');

	GetUserIdAndSecContext(&caller, &security);
	if (!has_privs_of_role(caller, owner))
		SetUserIdAndSecContext(owner, security | SECURITY_LOCAL_USERID_CHANGE | SECURITY_RESTRICTED_OPERATION);
	alter_table(relid, psprintf("OPTIONS (%s " DROPPED_COLUMNS " %s)", earlier ? "SET" : "ADD", quote_literal_cstr(json->data)));
	SetUserIdAndSecContext(caller, security);
}

PG_FUNCTION_INFO_V1(s3file_note_dropped);
Datum
s3file_note_dropped(PG_FUNCTION_ARGS)
{
	Snapshot	before = RegisterSnapshot(ActiveSnapshotSet() ? GetActiveSnapshot() : GetTransactionSnapshot());
	SPITupleTable *dropped;

	triggering_statement(fcinfo);
	SPI_connect();
	/* From the left, so that the columns before each are those that are still there. */
	if (SPI_execute("SELECT objid, objsubid, address_names[3] FROM pg_catalog.pg_event_trigger_dropped_objects()"
					" WHERE object_type OPERATOR(pg_catalog.=) 'foreign table column' ORDER BY 1, 2", false, 0) != SPI_OK_SELECT)
		elog(ERROR, "could not list the dropped columns");
	dropped = SPI_tuptable;
	for (uint64 i = 0; i < dropped->numvals; i++)
	{
		bool		isnull;
		Oid			relid = DatumGetObjectId(SPI_getbinval(dropped->vals[i], dropped->tupdesc, 1, &isnull));
		int			number = DatumGetInt32(SPI_getbinval(dropped->vals[i], dropped->tupdesc, 2, &isnull));
		char	   *name = former_source_name(relid, number, before);

		if (reads_files(relid))
			note_dropped(relid, number, name ? name : SPI_getvalue(dropped->vals[i], dropped->tupdesc, 3));
	}
	SPI_finish();
	UnregisterSnapshot(before);
	PG_RETURN_VOID();
}
