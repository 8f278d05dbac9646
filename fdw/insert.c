/*
 * Puts a scan's rows into a table with ordinary INSERTs, so that privileges,
 * policies, defaults, constraints and triggers all apply as they would to the
 * caller's own. Each reads one batch of rows from a named tuplestore.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "ingest.h"

#define BATCH_NAME "s3file_batch"
#define BATCH_BYTES (512 * 1024)
/* The bytes that a stored row takes beyond its values: its own header and its allocation's. */
#define ROW_OVERHEAD 64
#define STORE_KB Max(work_mem, 4096)

typedef struct Batch
{
	EphemeralNamedRelationData relation;
	SPIPlanPtr	plan;
	Size		bytes;
	IngestFile *first;
	IngestFile *last;
	bool		withheld;
} Batch;

static TupleDesc
row_of_columns(List *columns)
{
	TupleDesc	row = CreateTemplateTupleDesc(list_length(columns));

	for (int i = 0; i < row->natts; i++)
	{
		Column	   *column = list_nth(columns, i);

		TupleDescInitEntry(row, i + 1, column->label, column->type, column->typmod, 0);
	}
	return row;
}

/* As in COPY, a file's value for an identity column is kept. */
static char *
insert_statement(Relation table, List *columns)
{
	StringInfoData sql;

	initStringInfo(&sql);
	appendStringInfo(&sql, "INSERT INTO %s", quote_qualified_identifier(get_namespace_name(RelationGetNamespace(table)), RelationGetRelationName(table)));
	for (int i = 0; i < list_length(columns); i++)
		appendStringInfo(&sql, "%s%s", i == 0 ? " (" : ", ", quote_identifier(((Column *) list_nth(columns, i))->label));
	appendStringInfo(&sql, "%s SELECT * FROM " BATCH_NAME, columns == NIL ? "" : ") OVERRIDING SYSTEM VALUE");
	return sql.data;
}

static void
name_the_files(void *arg)
{
	Batch	   *batch = arg;

	if (batch->first == batch->last)
		errcontext("loading %s", batch->first->path);
	else
		errcontext("loading the new files from %s to %s", batch->first->path, batch->last->path);
}

static void
insert_batch(Batch *batch)
{
	ErrorContextCallback callback = {.previous = error_context_stack,.callback = name_the_files,.arg = batch};
	MemoryContext caller = CurrentMemoryContext;

	if (batch->relation.reldata == NULL)
		return;
	PG_TRY();
	{
		/* A trigger's notice would carry the files' names as its context. */
		if (!batch->withheld)
			error_context_stack = &callback;
		if (SPI_execute_plan(batch->plan, NULL, NULL, false, 0) < 0)
			elog(ERROR, "could not insert the rows");
	}
	PG_CATCH();
	{
		if (!batch->withheld)
			PG_RE_THROW();
		/* Only the log will get this context. */
		name_the_files(batch);
		rethrow_withheld(caller);
	}
	PG_END_TRY();
	MemoryContextSwitchTo(caller);
	tuplestore_end(batch->relation.reldata);
	batch->relation.reldata = NULL;
	batch->bytes = 0;
}

static void
insert_rows(Relation table, Reply *reply, List *columns, List *files)
{
	MemoryContext caller = CurrentMemoryContext;
	MemoryContext row_context = AllocSetContextCreate(caller, "s3file row", ALLOCSET_DEFAULT_SIZES);
	TupleDesc	row = row_of_columns(columns);
	RowStream  *stream = rows_open(reply, columns);
	Datum	   *values = palloc(row->natts * sizeof(Datum));
	bool	   *nulls = palloc(row->natts * sizeof(bool));
	Batch		batch = {.relation.md = {.name = BATCH_NAME,.tupdesc = row,.enrtype = ENR_NAMED_TUPLESTORE,.enrtuples = DEFAULT_ROWS}};

	/* A foreign key, a trigger or a rule could behave differently if one file were split between statements. */
	bool		whole_files = table->rd_rel->relhastriggers || table->rd_rel->relhasrules;

	batch.withheld = (reply->flags & REPLY_WITHHELD) != 0;
	SPI_register_relation(&batch.relation);
	batch.plan = SPI_prepare(insert_statement(table, columns), 0, NULL);
	MemoryContextSwitchTo(row_context);
	while (rows_next(stream, values, nulls))
	{
		IngestFile *file;

		CHECK_FOR_INTERRUPTS();
		if (reply->files_begun < 1 || reply->files_begun > list_length(files))
			raise_corrupt("rows of a file that was not asked for");
		file = list_nth(files, reply->files_begun - 1);
		if (batch.bytes >= BATCH_BYTES && (!whole_files || file != batch.last))
			insert_batch(&batch);
		if (batch.relation.reldata == NULL)
		{
			MemoryContextSwitchTo(caller);
			batch.relation.reldata = tuplestore_begin_heap(false, false, STORE_KB);
			batch.first = file;
			MemoryContextSwitchTo(row_context);
		}
		tuplestore_putvalues(batch.relation.reldata, row, values, nulls);
		batch.bytes += heap_compute_data_size(row, values, nulls) + ROW_OVERHEAD;
		batch.last = file;
		file->rows++;
		MemoryContextReset(row_context);
	}
	if (reply->files_begun != list_length(files))
		raise_corrupt("another number of files than was asked for");
	insert_batch(&batch);
}

/* SPI keeps its list of named relations in the memory that was current at the first, so each scan connects anew. */
void
insert_files(Relation table, Reply *reply, List *columns, List *files)
{
	SPI_connect();
	insert_rows(table, reply, columns, files);
	SPI_finish();
}
