/*
 * The checks that PostgreSQL's COPY makes before it opens its file. They are not in a
 * function that can be called apart, so the tests hold these to them, message by message.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "access/table.h"
#include "access/xact.h"
#include "commands/extension.h"
#include "executor/executor.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_clause.h"
#include "parser/parse_collate.h"
#include "parser/parse_relation.h"
#include "utils/rls.h"

#include "copy.h"

/* Such a column has no value yet when the condition is tested. */
static void
refuse_generated_columns(Relation table, Node *condition)
{
	TupleDesc	row = RelationGetDescr(table);
	Bitmapset  *used = NULL;
	bool		uses_row;

	pull_varattnos(condition, 1, &used);
	uses_row = bms_is_member(InvalidAttrNumber - FirstLowInvalidHeapAttributeNumber, used);
	for (int i = 0; i < row->natts; i++)
		if (TupleDescAttr(row, i)->attgenerated && (uses_row || bms_is_member(i + 1 - FirstLowInvalidHeapAttributeNumber, used)))
			ereport(ERROR, errcode(ERRCODE_INVALID_COLUMN_REFERENCE), errmsg("generated columns are not supported in COPY FROM WHERE conditions"),
					errdetail("Column \"%s\" is a generated column.", NameStr(TupleDescAttr(row, i)->attname)));
}

static Node *
analyse_condition(CopyTarget *target, ParseNamespaceItem *item, Node *written)
{
	Node	   *condition;

	addNSItemToQuery(target->pstate, item, false, true, true);
	condition = transformWhereClause(target->pstate, written, EXPR_KIND_COPY_WHERE, "WHERE");
	assign_expr_collations(target->pstate, condition);
	refuse_generated_columns(target->table, condition);
	return (Node *) make_ands_implicit(canonicalize_qual((Expr *) eval_const_expressions(NULL, condition), false));
}

static void
require_privileges(CopyTarget *target, ParseNamespaceItem *item, bool is_from)
{
	Bitmapset **columns = is_from ? &permissions_of(item)->insertedCols : &permissions_of(item)->selectedCols;
	ListCell   *cell;

	permissions_of(item)->requiredPerms = is_from ? ACL_INSERT : ACL_SELECT;
	foreach(cell, target->columns)
		*columns = bms_add_member(*columns, lfirst_int(cell) - FirstLowInvalidHeapAttributeNumber);
	check_permissions(target->pstate);
}

static void
require_writable(Relation table)
{
	if (check_enable_rls(RelationGetRelid(table), InvalidOid, false) == RLS_ENABLED)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED), errmsg("COPY FROM not supported with row-level security"),
				errhint("Use s3file.ingest, or INSERT with s3file.read, which obey the policies."));
	if (!table->rd_islocaltemp)
		PreventCommandIfReadOnly("COPY FROM");
}

/* These keep a table's rows in other tables, and route them in a hook of their own, which does not see our statement. */
static const struct
{
	const char *extension;
	/* Gives a row if $1 is such a table. */
	const char *query;
}			routers[] = {
	{"citus", "SELECT FROM pg_catalog.pg_dist_partition WHERE logicalrelid::pg_catalog.oid OPERATOR(pg_catalog.=) $1"},
	{"timescaledb", "SELECT FROM _timescaledb_catalog.hypertable, pg_catalog.pg_class c, pg_catalog.pg_namespace n"
		" WHERE c.oid OPERATOR(pg_catalog.=) $1 AND n.oid OPERATOR(pg_catalog.=) relnamespace"
	" AND table_name OPERATOR(pg_catalog.=) relname AND schema_name OPERATOR(pg_catalog.=) nspname"},
};

static bool
finds_table(const char *query, Relation table)
{
	bool		found;

	SPI_connect();
	if (SPI_execute_with_args(query, 1, (Oid[]) {OIDOID}, (Datum[]) {ObjectIdGetDatum(RelationGetRelid(table))}, NULL, true, 1) != SPI_OK_SELECT)
		elog(ERROR, "could not run %s", query);
	found = SPI_processed > 0;
	SPI_finish();
	return found;
}

static void
refuse_routed(Relation table, bool is_from)
{
	for (int i = 0; i < lengthof(routers); i++)
		if (OidIsValid(get_extension_oid(routers[i].extension, true)) && finds_table(routers[i].query, table))
			ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("this COPY cannot reach the rows of \"%s\", which the extension %s keeps in other tables",
						   RelationGetRelationName(table), routers[i].extension),
					errhint("%s", is_from ? "Use INSERT with s3file.read." : "Try the COPY (SELECT ...) TO variant."));
}

CopyTarget *
open_copy_target(ParseState *pstate, CopyStmt *statement)
{
	CopyTarget *target = palloc0(sizeof(CopyTarget));
	LOCKMODE	lock = statement->is_from ? RowExclusiveLock : AccessShareLock;
	ParseNamespaceItem *item;

	if (statement->is_from)
	{
		PreventCommandIfParallelMode("COPY");
		PreventCommandDuringRecovery("COPY");
	}
	target->pstate = pstate;
	target->table = table_openrv(statement->relation, lock);
	item = addRangeTableEntryForRelation(pstate, target->table, lock, NULL, false, false);
	if (statement->whereClause)
		target->condition = analyse_condition(target, item, statement->whereClause);
	target->columns = CopyGetAttnums(RelationGetDescr(target->table), target->table, statement->attlist);
	require_privileges(target, item, statement->is_from);
	if (statement->is_from)
		require_writable(target->table);
	refuse_routed(target->table, statement->is_from);
	return target;
}
