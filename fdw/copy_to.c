/*
 * COPY TO, as an export. For one object in a format of PostgreSQL's, the statement is run
 * with STDOUT in the place of its path, and its lines are sent. Otherwise its rows are.
 */
#include "postgres.h"

#include "access/table.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "tcop/tcopprot.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "copy.h"
#include "unload.h"

typedef struct Export
{
	ParseState *pstate;
	CopyStmt   *statement;
	PlannedStmt *source;
	CopyRunner	run;
	void	   *run_argument;
	CopyPlan   *plan;
	Unload	   *unload;
	uint64		rows;
} Export;

/* ---- Lines that PostgreSQL writes ---- */

static void
begin_lines(void *argument)
{
	Export	   *export = argument;

	unload_begin_lines(export->unload, export->plan->output_type);
}

static void
write_line(void *argument, const char *data, size_t length)
{
	unload_line(((Export *) argument)->unload, data, length);
}

static void
run_to_stdout(void *argument)
{
	Export	   *export = argument;
	CopyStmt	statement = *export->statement;

	statement.filename = NULL;
	statement.options = export->plan->options;
	export->rows = export->run(&statement, export->run_argument);
}

static void
send_lines(void *export)
{
	capture_copy_output((CopyOutput) {begin_lines, write_line, export}, run_to_stdout);
}

/* ---- Rows that the sidecar writes ---- */

/* As in any COPY, the rows of child tables are left out, and so are generated columns. Policies apply to the query. */
static Node *
query_of_table(CopyTarget *target)
{
	Relation	table = target->table;
	SelectStmt *select = makeNode(SelectStmt);
	RangeVar   *from = makeRangeVar(get_namespace_name(RelationGetNamespace(table)), pstrdup(RelationGetRelationName(table)), -1);
	ListCell   *cell;

	if (table->rd_rel->relkind != RELKIND_RELATION && table->rd_rel->relkind != RELKIND_MATVIEW)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE), errmsg("cannot copy from \"%s\", which holds no rows of its own", from->relname),
				errhint("Try the COPY (SELECT ...) TO variant."));
	from->inh = false;
	select->fromClause = list_make1(from);
	foreach(cell, target->columns)
	{
		ColumnRef  *column = makeNode(ColumnRef);
		ResTarget  *result = makeNode(ResTarget);

		column->fields = list_make1(makeString(pstrdup(NameStr(TupleDescAttr(RelationGetDescr(table), lfirst_int(cell) - 1)->attname))));
		column->location = result->location = -1;
		result->val = (Node *) column;
		select->targetList = lappend(select->targetList, result);
	}
	table_close(table, NoLock);
	return (Node *) select;
}

static PlannedStmt *
plan_query(Export *export)
{
	CopyStmt   *statement = export->statement;
	const char *text = export->pstate->p_sourcetext;
	RawStmt    *raw = makeNode(RawStmt);
	List	   *queries;
	Query	   *query;

	raw->stmt = statement->relation ? query_of_table(open_copy_target(export->pstate, statement)) : statement->query;
	raw->stmt_location = export->source->stmt_location;
	raw->stmt_len = export->source->stmt_len;
	queries = pg_analyze_and_rewrite_fixedparams(raw, text, NULL, 0, NULL);
	if (list_length(queries) != 1)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED), errmsg("rules that add or remove statements are not supported for COPY"));
	query = linitial_node(Query, queries);
	if (query->utilityStmt)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED), errmsg("COPY (SELECT INTO) is not supported"));
	if (query->commandType != CMD_SELECT && query->returningList == NIL)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED), errmsg("COPY query must have a RETURNING clause"));
	return pg_plan_query(query, text, CURSOR_OPT_PARALLEL_OK, NULL);
}

static void
send_rows(void *argument)
{
	Export	   *export = argument;
	PlannedStmt *planned = plan_query(export);
	QueryDesc  *query;

	/* The query sees what the transaction's earlier commands have done. */
	PushCopiedSnapshot(GetActiveSnapshot());
	UpdateActiveSnapshotCommandId();
	query = CreateQueryDesc(planned, export->pstate->p_sourcetext, GetActiveSnapshot(), InvalidSnapshot,
							unload_receiver(export->unload), NULL, NULL, 0);
	ExecutorStart(query, 0);
	run_to_end(query);
	ExecutorFinish(query);
	ExecutorEnd(query);
	FreeQueryDesc(query);
	PopActiveSnapshot();
	export->rows = unload_count(export->unload);
}

uint64
copy_to(ParseState *pstate, CopyStmt *statement, PlannedStmt *source, CopyRunner run, void *argument)
{
	Export		export = {pstate, statement, source, run, argument, plan_copy(pstate, statement, store_for_copy(statement))};
	EState	   *estate = CreateExecutorState();
	MemoryContext caller = MemoryContextSwitchTo(estate->es_query_cxt);
	RowStream  *files;

	export.unload = unload_create("copy/prepare", export.plan->request);
	files = texts_open(unload_run(export.unload, export.plan->by_postgres ? send_lines : send_rows, &export), UNLOAD_RESULT_WIDTH);
	/* Only the reply's end says that all is well. */
	MemoryContextSwitchTo(GetPerTupleMemoryContext(estate));
	while (next_texts(files, UNLOAD_RESULT_WIDTH) != NULL)
		ResetPerTupleExprContext(estate);
	MemoryContextSwitchTo(caller);
	pins_note_export(estate, statement->filename);
	FreeExecutorState(estate);
	return export.rows;
}
