/*
 * Reads a scan's rows for s3file.ingest, and gathers them into batches.
 *
 * A plain load puts each row straight into its statement's store. One that
 * compares keys, or looks for the rows that break a constraint, holds the batch
 * in memory for ingest_batch.c.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "ingest.h"

#define BATCH_BYTES (512 * 1024)
/* Each batch of a late file has all the newer keys read again, so those are larger. */
#define LATE_BATCH_BYTES (16 * 1024 * 1024)
/* A batch in memory ends here, even in the middle of a file that should be one statement. */
#define MOST_HELD_BYTES (64 * 1024 * 1024)
/* The bytes that a stored row takes beyond its values: its own header and its allocation's. */
#define ROW_OVERHEAD 64

typedef struct Loader
{
	Run		   *run;
	Statements *statements;
	bool		holds_rows;
	Datum	   *values;
	bool	   *nulls;
	RowNotes	notes;
	bytea	   *marks;

	/* The batch. */
	Size		bytes;
	FeedFile   *first;
	FeedFile   *last;
	bool		is_late;
	Tuplestorestate *store;
	/* It is reset after each batch. */
	MemoryContext held;
	List	   *rows;
} Loader;

static int *
find_key_slots(Run *run)
{
	List	   *columns = run->ingest->key ? run->ingest->key->columns : NIL;
	int		   *slots = palloc(list_length(columns) * sizeof(int));
	int			found = 0;
	ListCell   *key;
	ListCell   *cell;

	foreach(key, columns)
		foreach(cell, run->columns)
			if (strcmp(((Column *) lfirst(cell))->label, ((KeyColumn *) lfirst(key))->name) == 0)
				slots[found++] = foreach_current_index(cell);
	return columns != NIL && found == list_length(columns) ? slots : NULL;
}

static void
end_batch(Loader *loader)
{
	MemoryContext caller = MemoryContextSwitchTo(loader->held);

	if (loader->store)
		execute_statement(loader->statements, loader->first, loader->last, false);
	else if (loader->rows != NIL)
	{
		Row		  **rows = palloc(list_length(loader->rows) * sizeof(Row *));

		for (int i = 0; i < list_length(loader->rows); i++)
			rows[i] = list_nth(loader->rows, i);
		load_batch(loader->run, loader->statements, rows, list_length(loader->rows));
	}
	end_statement(loader->statements);
	loader->run->ingest->stage = STAGE_READING;
	MemoryContextSwitchTo(caller);
	MemoryContextReset(loader->held);
	loader->store = NULL;
	loader->rows = NIL;
	loader->first = NULL;
	loader->bytes = 0;
	loader->is_late = false;
}

static bool
is_full(Loader *loader, FeedFile *next)
{
	if (loader->bytes < (loader->is_late ? LATE_BATCH_BYTES : BATCH_BYTES))
		return false;
	return !loader->run->target->wants_whole_files || next != loader->last || (loader->holds_rows && loader->bytes >= MOST_HELD_BYTES);
}

static void
hold_row(Loader *loader, FeedFile *file)
{
	Run		   *run = loader->run;
	RowNotes   *notes = &loader->notes;
	int			count = list_length(run->columns);
	bool		is_late = may_be_late(run->ingest, file);
	bool		has_marks = run->is_upsert && (notes->lacks_any || is_late);
	uint64		digest = 0;
	bool		has_digest = run->key_slots && digest_key(run, loader->values, loader->nulls, &digest);
	MemoryContext caller = MemoryContextSwitchTo(loader->held);
	Row		   *row = palloc(sizeof(Row));
	bool		isnull;

	for (int i = 0; has_marks && i < count; i++)
		VARDATA(loader->marks)[i] = notes->lacking[i] ? MARK_LACKING : MARK_SET;
	loader->values[count] = PointerGetDatum(loader->marks);
	loader->nulls[count] = !has_marks;
	*row = (Row) {.tuple = heap_form_tuple(run->row, loader->values, loader->nulls),.file = file,.has_digest = has_digest,.digest = digest};
	if (has_marks)
		row->marks = VARDATA_ANY(DatumGetPointer(heap_getattr(row->tuple, count + 1, run->row, &isnull)));
	if (run->ingest->is_careful && notes->source)
	{
		row->line = notes->line;
		row->source = memcpy(palloc(notes->source_length), notes->source, notes->source_length);
		row->source_length = notes->source_length;
	}
	loader->rows = lappend(loader->rows, row);
	loader->bytes += row->tuple->t_len + row->source_length + ROW_OVERHEAD;
	loader->is_late |= is_late;
	MemoryContextSwitchTo(caller);
}

static void
store_row(Loader *loader, FeedFile *file)
{
	if (loader->store == NULL)
		loader->store = begin_statement(loader->statements);
	tuplestore_putvalues(loader->store, loader->run->row, loader->values, loader->nulls);
	loader->bytes += heap_compute_data_size(loader->run->row, loader->values, loader->nulls) + ROW_OVERHEAD;
	file->known.rows++;
}

static bool
next_row(Loader *loader, RowStream *stream)
{
	RowNotes   *notes = &loader->notes;

	if (notes->lacks_any)
		memset(notes->lacking, 0, list_length(loader->run->columns) * sizeof(bool));
	notes->lacks_any = false;
	notes->cause = notes->source = NULL;
	return rows_next(stream, loader->values, loader->nulls);
}

static void
read_rows(Run *run, Reply *reply)
{
	MemoryContext row_context = AllocSetContextCreate(CurrentMemoryContext, "s3file row", ALLOCSET_DEFAULT_SIZES);
	int			count = list_length(run->columns);
	RowStream  *stream = rows_open(reply, run->columns);
	Loader		loader = {
		.run = run,
		.holds_rows = run->key_slots != NULL || run->ingest->is_careful,
		.values = palloc((count + 1) * sizeof(Datum)),
		.nulls = palloc((count + 1) * sizeof(bool)),
		.marks = palloc0(VARHDRSZ + count + 1),
	};

	run->rejects = AllocSetContextCreate(CurrentMemoryContext, "s3file rejected rows", ALLOCSET_DEFAULT_SIZES);
	loader.held = AllocSetContextCreate(CurrentMemoryContext, "s3file batch", 0, 2 * BATCH_BYTES, ALLOCSET_DEFAULT_MAXSIZE);
	SET_VARSIZE(loader.marks, VARHDRSZ + count + 1);
	if (run->ingest->on_conflict != CONFLICT_ERROR)
		loader.notes.lacking = palloc0((count + 1) * sizeof(bool));
	rows_take_notes(stream, &loader.notes);
	run->ingest->stage = STAGE_OTHER;
	loader.statements = prepare_statements(run);
	run->ingest->stage = STAGE_READING;
	for (MemoryContextSwitchTo(row_context); next_row(&loader, stream); MemoryContextReset(row_context))
	{
		FeedFile   *file;

		CHECK_FOR_INTERRUPTS();
		if (reply->files_begun < 1 || reply->files_begun > list_length(run->files))
			raise_corrupt("rows of a file that was not asked for");
		file = list_nth(run->files, reply->files_begun - 1);
		if (loader.notes.cause && run->ingest->on_error == ERROR_SKIP_ROWS)
		{
			set_row_aside(run, file, loader.notes.line, loader.notes.cause, loader.notes.source, loader.notes.source_length);
			continue;
		}
		if (is_full(&loader, file))
			end_batch(&loader);
		if (loader.holds_rows)
			hold_row(&loader, file);
		else
			store_row(&loader, file);
		loader.first = loader.first ? loader.first : file;
		loader.last = file;
	}
	if (reply->files_begun != list_length(run->files))
		raise_corrupt("another number of files than was asked for");
	end_batch(&loader);
	record_rejects(run);
}

/* SPI keeps its list of named relations in the memory that was current at the first, so each scan connects anew. */
void
insert_rows(Run *run, Reply *reply)
{
	Ingest	   *ingest = run->ingest;

	run->key_slots = find_key_slots(run);
	run->is_upsert = run->key_slots != NULL && ingest->on_conflict != CONFLICT_ERROR;
	SPI_connect();
	PG_TRY();
	{
		read_rows(run, reply);
	}
	PG_CATCH();
	{
		/* A fault in reading is that of the file that the reply has come to. */
		if (ingest->stage == STAGE_READING && reply->files_begun >= 1 && reply->files_begun <= list_length(run->files))
			ingest->suspect = list_nth(run->files, reply->files_begun - 1);
		PG_RE_THROW();
	}
	PG_END_TRY();
	SPI_finish();
}
