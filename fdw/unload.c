/*
 * Streams a query's rows to the sidecar, which says beforehand how it wants each
 * column. See src/export/plan.ts. s3file.unload is at the end.
 */
#include "postgres.h"

#include "executor/spi.h"
#include "funcapi.h"
#include "libpq/pqformat.h"
#include "miscadmin.h"
#include "parser/parser.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/tuplesort.h"
#include "utils/typcache.h"

#include "output.h"
#include "unload.h"

#define BATCH_BYTES (128 * 1024)

struct Unload
{
	DestReceiver receiver;
	MemoryContext context;
	MemoryContext row_context;
	const char *prepare_route;
	StringInfoData request;
	Reply	   *reply;

	/* The columns that name a row's folder, and those that go into its file. */
	List	   *folder_outputs;
	List	   *file_outputs;

	/*
	 * Brings each folder's rows together, so that the sidecar writes one file at
	 * a time. Each entry is a bytea that holds the length of the folder's fields,
	 * those fields, a serial number that keeps the query's order, and the row.
	 */
	Tuplesortstate *sort;
	StringInfoData entry;

	/* The next Rows frame: a 32-bit count, and then the rows. */
	StringInfoData batch;
	uint32		batch_rows;
	uint64		rows;
};

/* Makes a syntax error point into the query, rather than into the statement that called us. */
static void
place_in_query(void *query)
{
	int			position = geterrposition();

	errposition(0);
	internalerrposition(position);
	internalerrquery(query);
}

static void
require_select(const char *query)
{
	ErrorContextCallback callback = {.previous = error_context_stack,.callback = place_in_query,.arg = (void *) query};
	List	   *statements;
	SelectStmt *select;
	bool		reads;
	ListCell   *cell;

	error_context_stack = &callback;
	statements = raw_parser(query, RAW_PARSE_DEFAULT);
	error_context_stack = callback.previous;

	select = list_length(statements) == 1 ? (SelectStmt *) linitial_node(RawStmt, statements)->stmt : NULL;
	reads = select && IsA(select, SelectStmt) && select->intoClause == NULL && select->lockingClause == NIL;
	foreach(cell, reads && select->withClause ? select->withClause->ctes : NIL)
		reads &= IsA(lfirst_node(CommonTableExpr, cell)->ctequery, SelectStmt);
	if (!reads)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("query must be one SELECT that only reads"),
				errhint("VALUES, TABLE and WITH are allowed; INTO, FOR UPDATE and changes to data are not."));
}

/* Whether the type is an array whose text is not in braces with commas between the elements, as int2vector and box[] are. */
static bool
is_odd_array(Oid type)
{
	int16		length;
	bool		by_value;
	char		alignment;
	char		delimiter;
	Oid			ioparam;
	Oid			output;

	get_type_io_data(type, IOFunc_output, &length, &by_value, &alignment, &delimiter, &ioparam, &output);
	return OidIsValid(get_base_element_type(type)) && (output != F_ARRAY_OUT || delimiter != ',');
}

static void
append_columns(StringInfo json, TupleDesc row)
{
	json_literal(json, "columns", "[");
	for (int i = 0; i < row->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(row, i);

		json_comma(json);
		appendStringInfoChar(json, '{');
		json_text(json, "name", NameStr(attribute->attname));
		if (is_odd_array(attribute->atttypid))
			json_text(json, "type", "other");
		else
			append_type(json, make_column("", "", attribute->atttypid, attribute->atttypmod, i));
		appendStringInfoChar(json, '}');
	}
	appendStringInfoChar(json, ']');
}

static void
start_batch(Unload *unload)
{
	resetStringInfo(&unload->batch);
	pq_sendint32(&unload->batch, 0);
	unload->batch_rows = 0;
}

static void
send_batch(Unload *unload)
{
	uint32		count = pg_hton32(unload->batch_rows);

	if (unload->batch_rows == 0)
		return;
	memcpy(unload->batch.data, &count, sizeof(count));
	request_send(unload->reply, 'R', unload->batch.data, unload->batch.len);
	start_batch(unload);
}

static void
end_row(Unload *unload)
{
	unload->batch_rows++;
	if (unload->batch.len >= BATCH_BYTES)
		send_batch(unload);
}

static void
start_rows(DestReceiver *receiver, int operation, TupleDesc row)
{
	Unload	   *unload = (Unload *) receiver;
	MemoryContext caller = MemoryContextSwitchTo(unload->context);
	List	   *forms;

	append_columns(&unload->request, row);
	forms = ask(unload->prepare_route, unload->request.data, 1);
	if (list_length(forms) != row->natts)
		raise_corrupt("an impossible number of columns");
	for (int i = 0; i < row->natts; i++)
	{
		char	   *form = *(char **) list_nth(forms, i);
		Output	   *output = make_output(i, TupleDescAttr(row, i)->atttypid, strcmp(form, "binary") == 0);

		if (strcmp(form, "folder") == 0)
			unload->folder_outputs = lappend(unload->folder_outputs, output);
		else
			unload->file_outputs = lappend(unload->file_outputs, output);
	}
	if (unload->folder_outputs != NIL)
		unload->sort = tuplesort_begin_datum(BYTEAOID, lookup_type_cache(BYTEAOID, TYPECACHE_LT_OPR)->lt_opr,
											 InvalidOid, false, maintenance_work_mem, NULL, TUPLESORT_NONE);
	unload->reply = request_begin("unload", unload->request.data);
	MemoryContextSwitchTo(caller);
}

static void
sort_row(Unload *unload, TupleTableSlot *slot)
{
	StringInfo	entry = &unload->entry;
	int			folder_length;

	resetStringInfo(entry);
	appendStringInfoSpaces(entry, VARHDRSZ + sizeof(int));
	append_fields(entry, unload->folder_outputs, slot);
	folder_length = entry->len - VARHDRSZ - sizeof(int);
	memcpy(entry->data + VARHDRSZ, &folder_length, sizeof(int));
	pq_sendint64(entry, unload->rows);
	append_fields(entry, unload->file_outputs, slot);
	SET_VARSIZE(entry->data, entry->len);
	tuplesort_putdatum(unload->sort, PointerGetDatum(entry->data), false);
}

static bool
receive_row(TupleTableSlot *slot, DestReceiver *receiver)
{
	Unload	   *unload = (Unload *) receiver;
	MemoryContext caller;

	slot_getallattrs(slot);
	caller = MemoryContextSwitchTo(unload->row_context);
	if (unload->sort)
		sort_row(unload, slot);
	else
	{
		append_fields(&unload->batch, unload->file_outputs, slot);
		end_row(unload);
	}
	unload->rows++;
	MemoryContextSwitchTo(caller);
	MemoryContextReset(unload->row_context);
	return true;
}

static void
send_sorted(Unload *unload)
{
	StringInfo	folder = makeStringInfo();
	Datum		value;
	bool		isnull;

	tuplesort_performsort(unload->sort);
	while (next_sorted(unload->sort, &value, &isnull))
	{
		char	   *entry = DatumGetPointer(value);
		char	   *fields = VARDATA(entry) + sizeof(int);
		int			length;
		char	   *row;

		memcpy(&length, VARDATA(entry), sizeof(int));
		row = fields + length + sizeof(uint64);
		if (length != folder->len || memcmp(fields, folder->data, length) != 0)
		{
			send_batch(unload);
			request_send(unload->reply, 'F', fields, length);
			resetStringInfo(folder);
			appendBinaryStringInfo(folder, fields, length);
		}
		appendBinaryStringInfo(&unload->batch, row, entry + VARSIZE(entry) - row);
		end_row(unload);
		pfree(entry);
	}
	tuplesort_end(unload->sort);
}

static void
do_nothing(DestReceiver *receiver)
{
}

Unload *
unload_create(const char *prepare_route, const char *request)
{
	Unload	   *unload = palloc0(sizeof(Unload));

	unload->receiver = (DestReceiver) {receive_row, start_rows, do_nothing, do_nothing, DestCopyOut};
	unload->context = CurrentMemoryContext;
	unload->row_context = AllocSetContextCreate(CurrentMemoryContext, "s3file unload row", ALLOCSET_DEFAULT_SIZES);
	unload->prepare_route = prepare_route;
	initStringInfo(&unload->request);
	appendStringInfoString(&unload->request, request);
	initStringInfo(&unload->entry);
	initStringInfo(&unload->batch);
	start_batch(unload);
	return unload;
}

DestReceiver *
unload_receiver(Unload *unload)
{
	return &unload->receiver;
}

uint64
unload_count(Unload *unload)
{
	return unload->rows;
}

void
unload_begin_lines(Unload *unload, const char *type)
{
	MemoryContext caller = MemoryContextSwitchTo(unload->context);

	json_literal(&unload->request, "columns", "[{");
	json_text(&unload->request, "name", "line");
	json_text(&unload->request, "type", type);
	appendStringInfoString(&unload->request, "}]");
	(void) ask(unload->prepare_route, unload->request.data, 1);
	unload->reply = request_begin("unload", unload->request.data);
	MemoryContextSwitchTo(caller);
}

/* All the lines of a batch go in one value, so that the sidecar need not join them. Its length follows the count of rows. */
void
unload_line(Unload *unload, const char *data, size_t length)
{
	uint32		value_length;

	if (unload->batch_rows == 0)
		pq_sendint32(&unload->batch, 0);
	appendBinaryStringInfo(&unload->batch, data, length);
	value_length = pg_hton32(unload->batch.len - 2 * sizeof(uint32));
	memcpy(unload->batch.data + sizeof(uint32), &value_length, sizeof(uint32));
	unload->rows++;
	end_row(unload);
}

Reply *
unload_run(Unload *unload, void (*produce) (void *argument), void *argument)
{
	PG_TRY();
	{
		produce(argument);
		if (unload->sort)
			send_sorted(unload);
		send_batch(unload);
		request_complete(unload->reply, unload->rows);
	}
	PG_CATCH();
	{
		if (unload->reply)
			connection_abandon(unload->reply->connection);
		PG_RE_THROW();
	}
	PG_END_TRY();
	return unload->reply;
}

/* ---- s3file.unload ---- */

typedef struct Call
{
	char	   *query;
	Unload	   *unload;
} Call;

static void
run_query(void *argument)
{
	Call	   *call = argument;

	/* Read-only is what makes SPI use the snapshot of the calling statement. */
	SPIExecuteOptions options = {.read_only = true,.dest = &call->unload->receiver};

	SPI_connect();
	if (SPI_execute_extended(call->query, &options) != SPI_OK_SELECT)
		elog(ERROR, "could not run the query");
	SPI_finish();
}

/* (query, path, and the options) */
PG_FUNCTION_INFO_V1(s3file_unload);
Datum
s3file_unload(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	StringInfo	request = makeStringInfo();
	Call		call;
	char	   *path;
	Reply	   *reply;

	if (PG_ARGISNULL(0) || PG_ARGISNULL(1))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED), errmsg("query and path must not be NULL"));
	call.query = text_to_cstring(PG_GETARG_TEXT_PP(0));
	path = text_to_cstring(PG_GETARG_TEXT_PP(1));
	InitMaterializedSRF(fcinfo, 0);

	json_text(request, "path", path);
	json_literal(request, "store", store_for_path(path, true, false));
	append_call_options(request, fcinfo->flinfo->fn_oid, arguments_of(fcinfo), 2, NULL);
	require_select(call.query);
	call.unload = unload_create("prepare_unload", request->data);
	reply = unload_run(call.unload, run_query, &call);
	pins_note_export(result->econtext->ecxt_estate, path);
	store_rows(result, rows_open(reply, columns_of_call(NULL, result->setDesc, NULL)));
	return (Datum) 0;
}
