/*
 * COPY FROM. The rows always go in through one run of PostgreSQL's CopyFrom, and reach it
 * in one of three ways:
 *
 * - One file in a format of PostgreSQL's: CopyFrom parses its bytes.
 * - Several such files: each has a header and line numbers of its own, and so a parser of
 *   its own, whose rows are fed on. So are those of one file whose errors are withheld.
 * - Any other format: the sidecar's rows are fed on.
 */
#include "postgres.h"

#include "access/table.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "rewrite/rewriteHandler.h"
#include "utils/json.h"
#include "utils/memutils.h"

#include "copy.h"

typedef struct Load
{
	CopyStmt   *statement;
	CopyTarget *target;
	CopyPlan   *plan;
	/* The statement's pins are tied to it, and a parser's values are in its per-tuple memory. */
	EState	   *estate;
	Reply	   *reply;

	/* For PostgreSQL's formats. The parser is NULL after the last file. */
	ByteSource *bytes;
	CopyFromState parser;
	char	   *path;
	MemoryContext file_context;

	/* For the others: the current file, as the reply counts them, and its rows so far. */
	RowStream  *rows;
	bool		fills_nothing;
	int			file;
	uint64		row;
} Load;

/* A parser's callback takes no argument. A trigger may run another COPY, which puts this back when it ends. */
static Load *running;

static void
open_reply(Load *load, const char *route, const char *request)
{
	load->reply = open_in_snapshots(load->estate, route, request, 0);
	if (!load->plan->names_version)
		pins_watch(load->estate, load->reply, load->plan->request);
}

static List *
wanted_columns(CopyTarget *target)
{
	List	   *columns = NIL;
	ListCell   *cell;

	foreach(cell, target->columns)
	{
		Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(target->table), lfirst_int(cell) - 1);
		char	   *name = NameStr(attribute->attname);

		columns = lappend(columns, make_column(name, name, attribute->atttypid, attribute->atttypmod, attribute->attnum - 1));
	}
	return columns;
}

/* ---- PostgreSQL's formats ---- */

static int
read_bytes(void *buffer, int least, int most)
{
	return bytes_read(running->bytes, buffer, least, most);
}

static void
name_the_file(void *path)
{
	errcontext("reading %s", (char *) path);
}

/* This already reads the start of a binary file. */
static CopyFromState
begin_parser(Load *load, Node *condition)
{
	return parser_begin(load->target, condition, read_bytes, load->statement->attlist, load->plan->options);
}

static uint64
load_one_file(Load *load)
{
	char	   *path = bytes_next_file(load->bytes);
	ErrorContextCallback callback = {.previous = error_context_stack,.callback = name_the_file,.arg = path ? path : load->statement->filename};
	CopyFromState copy;
	uint64		rows;

	error_context_stack = &callback;
	copy = begin_parser(load, load->target->condition);
	rows = CopyFrom(copy);
	error_context_stack = callback.previous;
	parser_require_end(copy, load->bytes, callback.arg);
	EndCopyFrom(copy);
	/* Only the reply's end says that all is well. */
	if (bytes_next_file(load->bytes) != NULL)
		raise_corrupt("another number of files than it announced");
	return rows;
}

/* EndCopyFrom would end the statement's row in pg_stat_progress_copy. A parser holds nothing but memory. */
static void
open_next_file(Load *load, Feed *feed)
{
	MemoryContext caller = MemoryContextSwitchTo(load->file_context);
	ErrorContextCallback callback = {.previous = error_context_stack,.callback = name_the_file};

	if (load->parser)
		parser_require_end(load->parser, load->bytes, load->path);
	MemoryContextReset(load->file_context);
	load->parser = NULL;
	if ((load->path = bytes_next_file(load->bytes)) != NULL)
	{
		feed_begin_file(feed, load->path);
		callback.arg = load->path;
		if (!(load->reply->flags & REPLY_WITHHELD))
			error_context_stack = &callback;
		load->parser = begin_parser(load, NULL);
		error_context_stack = callback.previous;
		feed_adopt(feed, load->parser);
	}
	MemoryContextSwitchTo(caller);
}

static Fed
next_parsed_row(Feed *feed, Datum *values, bool *nulls, void *argument)
{
	Load	   *load = argument;
	Fed			fed = FED_END;

	while (load->parser && (fed = feed_parse(feed, load->parser, GetPerTupleExprContext(load->estate), values, nulls)) == FED_END)
		open_next_file(load, feed);
	return fed;
}

static uint64
load_bytes(Load *load)
{
	JsonbValue *several;
	char	   *encoding;
	Feed	   *feed;

	open_reply(load, "copy/bytes", scan_request(&(Input) {.request = load->plan->request}, wanted_columns(load->target))->data);
	load->bytes = bytes_open(load->reply);
	if ((several = json_member(load->reply->header, "several", jbvBool)) == NULL)
		raise_corrupt("a malformed header");
	if ((encoding = json_member_text(load->reply->header, "encoding")) != NULL)
		load->plan->options = lappend(load->plan->options, makeDefElem("encoding", (Node *) makeString(encoding), -1));
	if (!several->val.boolean && !(load->reply->flags & REPLY_WITHHELD))
		return load_one_file(load);
	load->file_context = AllocSetContextCreate(CurrentMemoryContext, "s3file copied file", ALLOCSET_DEFAULT_SIZES);
	feed = feed_open(load->target, load->statement->attlist, load->plan->options, load->reply, "line");
	open_next_file(load, feed);
	return feed_run(feed, next_parsed_row, load);
}

/* ---- The sidecar's formats ---- */

/* See rowsRequest in src/copy/rows.ts. */
static char *
request_for_rows(Load *load, List *columns)
{
	StringInfo	json = scan_request(&(Input) {.request = load->plan->request}, columns);
	ListCell   *cell;

	json_boolean(json, "listed", load->statement->attlist != NIL);
	json_literal(json, "defaulted", "[");
	foreach(cell, columns)
	{
		Column	   *column = lfirst(cell);

		if (build_column_default(load->target->table, column->slot + 1) == NULL)
			continue;
		json_comma(json);
		escape_json(json, column->name);
	}
	appendStringInfoChar(json, ']');
	return json->data;
}

static Column *
column_named(List *columns, const char *name)
{
	ListCell   *cell;

	foreach(cell, columns)
		if (strcmp(((Column *) lfirst(cell))->name, name) == 0)
			return lfirst(cell);
	raise_corrupt("a column that the table lacks");
}

static Fed
next_sent_row(Feed *feed, Datum *values, bool *nulls, void *argument)
{
	Load	   *load = argument;

	if (!rows_next(load->rows, values, nulls))
		return FED_END;
	if (load->reply->files_begun == 0)
		raise_corrupt("rows of no file");
	/* To CopyFrom, an empty list of columns means all of them. */
	if (load->fills_nothing)
		reply_fail(load->reply, ERRCODE_UNDEFINED_COLUMN, psprintf("%s has no field for any of the columns", load->reply->path), NULL, NULL);
	if (load->file != load->reply->files_begun)
	{
		load->file = load->reply->files_begun;
		load->row = 0;
		feed_begin_file(feed, load->reply->path);
	}
	feed_locate(feed, ++load->row);
	return FED_ROW;
}

static uint64
load_rows(Load *load)
{
	List	   *wanted = wanted_columns(load->target);
	List	   *filled = NIL;
	List	   *names = NIL;
	ListCell   *cell;

	open_reply(load, "copy/rows", request_for_rows(load, wanted));
	foreach(cell, json_member_texts(load->reply->header, "filled"))
	{
		filled = lappend(filled, column_named(wanted, lfirst(cell)));
		names = lappend(names, makeString(lfirst(cell)));
	}
	load->fills_nothing = filled == NIL;
	load->rows = rows_open(load->reply, filled);
	return feed_run(feed_open(load->target, names, load->plan->options, load->reply, "row"), next_sent_row, load);
}

uint64
copy_from(ParseState *pstate, CopyStmt *statement)
{
	char	   *store = store_for_copy(statement);
	Load		load = {.statement = statement,.target = open_copy_target(pstate, statement)};
	Load	   *outer = running;
	MemoryContext caller;
	volatile uint64 rows = 0;

	load.plan = plan_copy(pstate, statement, store);
	load.estate = CreateExecutorState();
	caller = MemoryContextSwitchTo(load.estate->es_query_cxt);
	running = &load;
	PG_TRY();
	{
		rows = load.plan->by_postgres ? load_bytes(&load) : load_rows(&load);
	}
	PG_FINALLY();
	{
		running = outer;
	}
	PG_END_TRY();
	MemoryContextSwitchTo(caller);
	FreeExecutorState(load.estate);
	table_close(load.target->table, NoLock);
	return rows;
}
