/* Requests whose answers are small: descriptions, listings and the like. */
#include "postgres.h"

#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "s3file.h"

RowStream *
texts_open(Reply *reply, int width)
{
	List	   *columns = NIL;

	for (int i = 0; i < width; i++)
		columns = lappend(columns, make_column("", "reply", TEXTOID, -1, i));
	return rows_open(reply, columns);
}

char	  **
next_texts(RowStream *stream, int width)
{
	Datum	   *values = palloc(width * sizeof(Datum));
	bool	   *nulls = palloc(width * sizeof(bool));
	char	  **row = rows_next(stream, values, nulls) ? palloc(width * sizeof(char *)) : NULL;

	for (int i = 0; row && i < width; i++)
	{
		if (nulls[i])
			raise_corrupt("a NULL where a value is due");
		row[i] = TextDatumGetCString(values[i]);
	}
	pfree(values);
	pfree(nulls);
	return row;
}

static List *
collect(const char *route, const char *request, int flags, int width, Jsonb **header)
{
	MemoryContext context = AllocSetContextCreate(CurrentMemoryContext, "s3file request", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	Reply	   *reply = reply_open(route, request, flags);
	RowStream  *stream = texts_open(reply, width);
	List	   *rows = NIL;
	char	  **row;

	MemoryContextSwitchTo(caller);
	while ((row = next_texts(stream, width)) != NULL)
		rows = lappend(rows, row);
	if (header)
		*header = memcpy(palloc(VARSIZE(reply->header)), reply->header, VARSIZE(reply->header));
	MemoryContextDelete(context);
	return rows;
}

List *
ask(const char *route, const char *request, int width)
{
	return collect(route, request, 0, width, NULL);
}

List *
ask_with_header(const char *route, const char *request, int width, Jsonb **header)
{
	return collect(route, request, 0, width, header);
}

List *
ask_softly(const char *route, const char *request, int width, Jsonb **header, ErrorData **error)
{
	MemoryContext caller = CurrentMemoryContext;
	MemoryContext attempt = AllocSetContextCreate(caller, "s3file attempt", ALLOCSET_SMALL_SIZES);
	List	   *volatile rows = NIL;

	*error = NULL;
	(void) caught_sidecar_error();
	MemoryContextSwitchTo(attempt);
	PG_TRY();
	{
		rows = collect(route, request, REPLY_DROPS_NOTICES, width, header);
	}
	PG_CATCH();
	{
		if (!caught_sidecar_error())
			PG_RE_THROW();
		MemoryContextSwitchTo(caller);
		*error = CopyErrorData();
		FlushErrorState();
		MemoryContextDelete(attempt);
	}
	PG_END_TRY();
	MemoryContextSwitchTo(caller);
	return rows;
}

void
store_rows(ReturnSetInfo *result, RowStream *stream)
{
	MemoryContext row = AllocSetContextCreate(CurrentMemoryContext, "s3file row", ALLOCSET_DEFAULT_SIZES);
	Datum	   *values = palloc(result->setDesc->natts * sizeof(Datum));
	bool	   *nulls = palloc(result->setDesc->natts * sizeof(bool));
	MemoryContext caller = MemoryContextSwitchTo(row);

	while (rows_next(stream, values, nulls))
	{
		tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
		MemoryContextReset(row);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(row);
}
