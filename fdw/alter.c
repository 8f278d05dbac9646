/*
 * Keeps each column of a foreign table on its field through ALTER, by writing
 * down in options what the catalogs would forget, so that a dump keeps it too.
 *
 * - A renamed column gets its old name as `source_name`.
 * - An added column is `optional`, with its default as `missing_value`. As in an
 *   ordinary table, a later change of the default does not change old rows.
 * - A dropped column is noted in the table's `dropped_columns`, since files with
 *   no header are read by position. src/sources/files/positions.ts reads that.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/reloptions.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/heap.h"
#include "catalog/pg_inherits.h"
#include "executor/spi.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
#include "utils/json.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "s3file.h"

/* ---- What the command changed ---- */

static ForeignServer *
server_of(Oid relid)
{
	return get_rel_relkind(relid) == RELKIND_FOREIGN_TABLE ? GetForeignServer(GetForeignTable(relid)->serverid) : NULL;
}

static bool
reads_files(Oid relid)
{
	ForeignServer *server = server_of(relid);

	return server && is_store_server(server);
}

/* The foreign tables among the relation itself, the tables made OF it if it is a type, and their partitions and children. */
static List *
foreign_tables_under(Oid relid)
{
	List	   *roots = list_make1_oid(relid);
	List	   *tables = NIL;
	ListCell   *root;
	ListCell   *cell;

	if (get_rel_relkind(relid) == RELKIND_COMPOSITE_TYPE)
		roots = selected_oids(psprintf("SELECT oid FROM pg_catalog.pg_class WHERE reloftype OPERATOR(pg_catalog.=) '%u'", get_rel_type_id(relid)));
	foreach(root, roots)
		foreach(cell, find_all_inheritors(lfirst_oid(root), NoLock, NULL))
			if (get_rel_relkind(lfirst_oid(cell)) == RELKIND_FOREIGN_TABLE)
			{
				/* The command has locked it already, unless IF NOT EXISTS or a merged column kept it from reaching this child. */
				LockRelationOid(lfirst_oid(cell), AccessShareLock);
				tables = lappend_oid(tables, lfirst_oid(cell));
			}
	return tables;
}

static List *
altered_tables(void)
{
	List	   *tables = NIL;
	ListCell   *cell;

	foreach(cell, relations_of_command("{table,foreign table,composite type,table column,foreign table column,composite type column}"))
		tables = list_concat(tables, foreign_tables_under(lfirst_oid(cell)));
	return tables;
}

/* Whether the column existed when this command of the transaction began, and if so its options then. The table must be locked. */
static bool
find_former_column(Oid relid, AttrNumber number, CommandId command, List **options)
{
	Relation	catalog = table_open(AttributeRelationId, AccessShareLock);
	/* The statement's own snapshot may be older than its locks. Registering makes a copy. */
	Snapshot	before = RegisterSnapshot(GetLatestSnapshot());
	ScanKeyData keys[2];
	SysScanDesc scan;
	HeapTuple	tuple;
	bool		existed;

	before->curcid = command;
	ScanKeyInit(&keys[0], Anum_pg_attribute_attrelid, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(relid));
	ScanKeyInit(&keys[1], Anum_pg_attribute_attnum, BTEqualStrategyNumber, F_INT2EQ, Int16GetDatum(number));
	scan = systable_beginscan(catalog, AttributeRelidNumIndexId, true, before, lengthof(keys), keys);
	existed = HeapTupleIsValid(tuple = systable_getnext(scan));
	*options = NIL;
	if (existed)
	{
		bool		isnull;
		Datum		stored = heap_getattr(tuple, Anum_pg_attribute_attfdwoptions, RelationGetDescr(catalog), &isnull);

		*options = isnull ? NIL : untransformRelOptions(stored);
	}
	systable_endscan(scan);
	UnregisterSnapshot(before);
	table_close(catalog, AccessShareLock);
	return existed;
}

static bool
has_column_option(Oid relid, AttrNumber number, const char *name)
{
	return option_value(GetForeignColumnOptions(relid, number), name) != NULL;
}

/* ---- Renamed columns ---- */

static void
keep_renamed(RenameStmt *statement)
{
	ListCell   *cell;

	foreach(cell, altered_tables())
	{
		Oid			relid = lfirst_oid(cell);
		ForeignServer *server = server_of(relid);
		AttrNumber	number = get_attnum(relid, statement->newname);

		if (server && (is_store_server(server) || remote_declaration(server)) && !has_column_option(relid, number, "source_name"))
			set_column_option(relid, number, "source_name", statement->subname);
	}
}

/* ---- Added columns ---- */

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

static Node *
written_default(ColumnDef *definition)
{
	ListCell   *cell;

	foreach(cell, definition->constraints)
		if (lfirst_node(Constraint, cell)->contype == CONSTR_DEFAULT)
			return lfirst_node(Constraint, cell)->raw_expr;
	return NULL;
}

/* A literal counts as a constant even if its casts depend on settings, as those to money and timestamptz do. */
static bool
is_literal(Node *raw)
{
	while (raw && IsA(raw, TypeCast))
		raw = ((TypeCast *) raw)->arg;
	return raw && IsA(raw, A_Const);
}

/*
 * The default that the column was added with, or NULL if that is NULL or is not a
 * constant. The catalog's may be another, if the command also has a SET DEFAULT.
 */
static char *
constant_default(Oid relid, AttrNumber number, ColumnDef *definition)
{
	Node	   *raw = written_default(definition);
	Node	   *expression;
	Const	   *value;
	Oid			type;
	int32		typmod;
	Oid			collation;

	get_atttypetypmodcoll(relid, number, &type, &typmod, &collation);
	expression = raw ? cookDefault(make_parsestate(NULL), copyObject(raw), type, typmod, definition->colname, '\0') : get_typdefault(type);
	if (expression == NULL || (contain_mutable_functions(expression) && !is_literal(raw)))
		return NULL;
	value = (Const *) evaluate_expr(expression_planner((Expr *) expression), exprType(expression), exprTypmod(expression), exprCollation(expression));
	return value->constisnull ? NULL : lasting_text(value);
}

static void
mark_added(Oid relid, ColumnDef *definition)
{
	AttrNumber	number = get_attnum(relid, definition->colname);
	List	   *former;
	char	   *value;

	if (!reads_files(relid) || number <= 0 || has_column_option(relid, number, "optional"))
		return;
	/* IF NOT EXISTS, or a child's own column of that name, leaves a column as it was. */
	if (find_former_column(relid, number, GetActiveSnapshot()->curcid, &former))
		return;
	if (!has_column_option(relid, number, "missing_value") && (value = constant_default(relid, number, definition)) != NULL)
		set_column_option(relid, number, "missing_value", value);
	set_column_option(relid, number, "optional", "true");
}

static void
keep_added(AlterTableStmt *statement)
{
	List	   *definitions = NIL;
	ListCell   *table;
	ListCell   *cell;

	foreach(cell, statement->cmds)
		if (lfirst_node(AlterTableCmd, cell)->subtype == AT_AddColumn)
			definitions = lappend(definitions, lfirst_node(AlterTableCmd, cell)->def);
	/* The command that sets `inferred` is the one by which ddl.c gives a table its columns. */
	if (definitions == NIL || option_change(statement, "inferred"))
		return;
	foreach(table, altered_tables())
		foreach(cell, definitions)
			mark_added(lfirst_oid(table), lfirst_node(ColumnDef, cell));
}

PG_FUNCTION_INFO_V1(s3file_keep_fields);
Datum
s3file_keep_fields(PG_FUNCTION_ARGS)
{
	Node	   *statement = triggering_statement(fcinfo);
	RenameStmt *renaming = IsA(statement, RenameStmt) ? (RenameStmt *) statement : NULL;

	SPI_connect();
	if (renaming && (renaming->renameType == OBJECT_COLUMN || renaming->renameType == OBJECT_ATTRIBUTE))
		keep_renamed(renaming);
	else if (IsA(statement, AlterTableStmt))
		keep_added((AlterTableStmt *) statement);
	SPI_finish();
	PG_RETURN_VOID();
}

/* ---- Dropped columns ---- */

/* The column's source_name, or NULL. It went with the column, so it is read from before the command that dropped that. */
static char *
former_source_name(Oid relid, AttrNumber number)
{
	HeapTuple	row = SearchSysCacheCopy2(ATTNUM, ObjectIdGetDatum(relid), Int16GetDatum(number));
	List	   *options;

	if (!HeapTupleIsValid(row) || !((Form_pg_attribute) GETSTRUCT(row))->attisdropped ||
		!TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetXmin(row->t_data)))
		elog(ERROR, "this transaction has not dropped column %d of table %u", number, relid);
	find_former_column(relid, number, HeapTupleHeaderGetCmin(row->t_data), &options);
	return option_value(options, "source_name");
}

/* (table, column number, column name). Appends [how many columns stand before it, the name that the sidecar knew it by]. */
PG_FUNCTION_INFO_V1(s3file_note_dropped_column);
Datum
s3file_note_dropped_column(PG_FUNCTION_ARGS)
{
	Oid			relid = PG_GETARG_OID(0);
	AttrNumber	number = PG_GETARG_INT16(1);
	StringInfo	json = makeStringInfo();
	int			before = 0;
	Relation	table;
	char	   *earlier;
	char	   *name;

	if (!reads_files(relid))
		PG_RETURN_VOID();
	name = former_source_name(relid, number);
	table = table_open(relid, AccessShareLock);
	for (int i = 0; i < number - 1; i++)
		before += !TupleDescAttr(RelationGetDescr(table), i)->attisdropped;
	table_close(table, NoLock);
	earlier = option_value(GetForeignTable(relid)->options, DROPPED_COLUMNS);
	appendStringInfo(json, "%s%s[%d,", earlier ? earlier : "", earlier ? "," : "", before);
	escape_json(json, name ? name : text_to_cstring(PG_GETARG_TEXT_PP(2)));
	appendStringInfoChar(json, ']');
	set_table_option(relid, DROPPED_COLUMNS, json->data);
	PG_RETURN_VOID();
}
