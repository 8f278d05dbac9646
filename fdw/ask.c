/* Requests whose answers are small: descriptions, listings and the like. */
#include "postgres.h"

#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "s3file.h"

List *
ask_with_header(const char *route, const char *members, int width, Jsonb **header)
{
	MemoryContext caller = CurrentMemoryContext;
	MemoryContext request = AllocSetContextCreate(caller, "s3file request", ALLOCSET_DEFAULT_SIZES);
	List	   *columns = NIL;
	List	   *rows = NIL;
	Reply	   *reply;
	RowStream  *stream;
	Datum	   *values;
	bool	   *nulls;

	MemoryContextSwitchTo(request);
	values = palloc(width * sizeof(Datum));
	nulls = palloc(width * sizeof(bool));
	for (int i = 0; i < width; i++)
		columns = lappend(columns, make_column("", route, TEXTOID, -1, i));
	reply = reply_open(route, members, false);
	stream = rows_open(reply, columns);
	while (rows_next(stream, values, nulls))
	{
		char	  **row;

		MemoryContextSwitchTo(caller);
		row = palloc(width * sizeof(char *));
		for (int i = 0; i < width; i++)
		{
			if (nulls[i])
				raise_corrupt("a NULL where a value is due");
			row[i] = TextDatumGetCString(values[i]);
		}
		rows = lappend(rows, row);
		MemoryContextSwitchTo(request);
	}
	MemoryContextSwitchTo(caller);
	*header = memcpy(palloc(VARSIZE(reply->header)), reply->header, VARSIZE(reply->header));
	MemoryContextDelete(request);
	return rows;
}

List *
ask(const char *route, const char *members, int width)
{
	Jsonb	   *header;

	return ask_with_header(route, members, width, &header);
}

List *
ask_softly(const char *route, const char *members, int width, ErrorData **error)
{
	MemoryContext caller = CurrentMemoryContext;
	MemoryContext attempt = AllocSetContextCreate(caller, "s3file attempt", ALLOCSET_SMALL_SIZES);
	List	   *volatile rows = NIL;

	*error = NULL;
	(void) caught_sidecar_error();
	MemoryContextSwitchTo(attempt);
	PG_TRY();
	{
		rows = ask(route, members, width);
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

void
return_rows(FunctionCallInfo fcinfo, const char *route, const char *members)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;

	InitMaterializedSRF(fcinfo, 0);
	store_rows(result, rows_open(reply_open(route, members, false), columns_of_call(NULL, result->setDesc, NULL)));
}
