/*
 * Turns the rows of a reply into datums. Their encoding is described in
 * src/copy/rows.ts: binary COPY, in which a field may come as text for its
 * type's input function, and a row may end with its origin.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/numeric.h"
#include "utils/resowner.h"

#include "s3file.h"
#include "values.h"

#define AS_TEXT (1U << 30)
#define NULL_LENGTH 0xFFFFFFFF
#define MAX_CAUSE_BYTES 600

struct RowStream
{
	Reply	   *reply;
	Field	   *fields;
	int			count;
	/* The fields before this one are NULL in an invalid row. */
	int			data_count;
	bool		capture;
	/* The columns for an invalid row's text and its cause. Their slots are -1 if there are none. */
	Field		invalid;
	Field		reason;
	char	   *unit;
};

typedef struct Origin
{
	int64		line;
	char	   *cause;
	char	   *raw;
	int			raw_length;
} Origin;

Column *
make_column(const char *name, const char *label, Oid type, int32 typmod, int slot)
{
	Column	   *column = palloc(sizeof(Column));

	*column = (Column) {pstrdup(name), pstrdup(label), type, typmod, slot};
	return column;
}

bool
takes_binary(Oid type)
{
	switch (type)
	{
		case TEXTOID:
		case VARCHAROID:
			return GetDatabaseEncoding() == PG_UTF8 || (type == TEXTOID && GetDatabaseEncoding() == PG_SQL_ASCII);
		case BOOLOID:
		case INT2OID:
		case INT4OID:
		case INT8OID:
		case FLOAT4OID:
		case FLOAT8OID:
		case NUMERICOID:
		case DATEOID:
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
		case TIMEOID:
		case UUIDOID:
		case BYTEAOID:
			return true;
	}
	return false;
}

/* A whole number from 0 to `most`. */
static int
header_number(JsonbValue *value, int most)
{
	float8		number = -1;

	if (value && value->type == jbvNumeric)
		number = DatumGetFloat8(DirectFunctionCall1(numeric_float8_no_overflow, NumericGetDatum(value->val.numeric)));
	if (!(number >= 0 && number <= most))
		raise_corrupt("a malformed header");
	return (int) number;
}

/* Takes the column out of `unclaimed`, since no two fields may fill one. */
static void
claim_column(Field *field, JsonbValue *index, List *unclaimed)
{
	ListCell   *cell = list_nth_cell(unclaimed, header_number(index, list_length(unclaimed) - 1));
	Column	   *column = lfirst(cell);
	Oid			function;

	if (column == NULL)
		raise_corrupt("a malformed header");
	lfirst(cell) = NULL;
	field->column = column;
	field->type = column->type;
	field->slot = column->slot;
	field->max_characters = column->typmod >= VARHDRSZ ? column->typmod - VARHDRSZ : PG_INT32_MAX;
	field->binary = takes_binary(column->type);
	getTypeInputInfo(column->type, &function, &field->ioparam);
	fmgr_info(function, &field->input);
	if (field->binary)
	{
		getTypeBinaryInputInfo(column->type, &function, &field->ioparam);
		fmgr_info(function, &field->receive);
	}
}

static JsonbContainer *
header_array(Jsonb *header, const char *key)
{
	JsonbValue *value = json_member(header, key, jbvBinary);

	return value && JsonContainerIsArray(value->val.binary.data) ? value->val.binary.data : NULL;
}

static void
claim_optional(Field *field, Jsonb *header, const char *key, List *unclaimed)
{
	JsonbValue *index = json_member(header, key, jbvNumeric);

	field->slot = -1;
	if (index)
		claim_column(field, index, unclaimed);
}

RowStream *
rows_open(Reply *reply, List *columns)
{
	RowStream  *stream = palloc0(sizeof(RowStream));
	Jsonb	   *header = reply->header;
	JsonbContainer *fields = header_array(header, "fields");
	JsonbContainer *hints = header_array(header, "hints");
	JsonbValue *capture = json_member(header, "capture", jbvBool);
	List	   *unclaimed = list_copy(columns);
	ListCell   *cell;

	stream->reply = reply;
	stream->unit = json_member_text(header, "unit");
	if (fields == NULL || capture == NULL || stream->unit == NULL || JsonContainerSize(fields) > list_length(columns))
		raise_corrupt("a malformed header");
	stream->capture = capture->val.boolean;
	stream->count = JsonContainerSize(fields);
	stream->data_count = header_number(json_member(header, "dataFields", jbvNumeric), stream->count);
	stream->fields = palloc0(stream->count * sizeof(Field));
	for (int i = 0; i < stream->count; i++)
	{
		JsonbValue *hint = hints ? getIthJsonbValueFromContainer(hints, i) : NULL;

		claim_column(&stream->fields[i], getIthJsonbValueFromContainer(fields, i), unclaimed);
		if (hint && hint->type == jbvString && hint->val.string.len > 0)
			stream->fields[i].hint = pnstrdup(hint->val.string.val, hint->val.string.len);
	}
	claim_optional(&stream->invalid, header, "invalidColumn", unclaimed);
	claim_optional(&stream->reason, header, "reasonColumn", unclaimed);

	foreach(cell, unclaimed)
		if (lfirst(cell) && ((Column *) lfirst(cell))->slot >= 0)
			raise_corrupt("no field for a column that the query reads");
	return stream;
}

/* ---- Fields that come as text ---- */

static void
set_value(Field *field, char *text, Datum *values, bool *nulls)
{
	Datum		value = InputFunctionCall(&field->input, text, field->ioparam, field->column->typmod);

	if (field->slot < 0)
		return;
	values[field->slot] = value;
	nulls[field->slot] = text == NULL;
}

/* Whether an input function's error is about the value, rather than about the server or the session. */
static bool
blames_value(int sqlstate)
{
	switch (ERRCODE_TO_CATEGORY(sqlstate))
	{
		case ERRCODE_INVALID_TRANSACTION_STATE:
		case ERRCODE_TRANSACTION_ROLLBACK:
		case ERRCODE_INSUFFICIENT_RESOURCES:
		case ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE:
		case ERRCODE_OPERATOR_INTERVENTION:
		case ERRCODE_SYSTEM_ERROR:
		case ERRCODE_CONNECTION_EXCEPTION:
			return false;
	}
	return sqlstate != ERRCODE_INSUFFICIENT_PRIVILEGE;
}

static char *
clipped(const char *text)
{
	int			length = strlen(text);
	int			kept = pg_mbcliplen(text, length, MAX_CAUSE_BYTES);

	return psprintf("%.*s%s", kept, text, kept < length ? "..." : "");
}

static char *
located(RowStream *stream, Origin *origin, const char *cause)
{
	if (stream->reply->path[0] == '\0')
		return pstrdup(cause);
	return psprintf("%s, %s " INT64_FORMAT ": %s", stream->reply->path, stream->unit, origin->line, cause);
}

/*
 * Converts the text fields from `first` up to `last`. If one fails, `recover`
 * makes that the origin's cause; otherwise the error gains the row's place.
 * Only a subtransaction can undo whatever an input function or a domain's
 * check was doing when it failed.
 */
static void
convert_texts(RowStream *stream, int first, int last, bool recover, Origin *origin, Datum *values, bool *nulls)
{
	MemoryContext context = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	volatile int at = first;

	while (at < last && stream->fields[at].text_length < 0)
		at++;
	if (at == last)
		return;

	if (recover)
		BeginInternalSubTransaction(NULL);
	MemoryContextSwitchTo(context);
	PG_TRY();
	{
		for (; at < last; at++)
		{
			Field	   *field = &stream->fields[at];

			if (field->text)
				set_value(field, pg_any_to_server(pnstrdup(field->text, field->text_length), field->text_length, PG_UTF8), values, nulls);
			else if (field->text_length == 0)
				set_value(field, NULL, values, nulls);
		}
		if (recover)
			ReleaseCurrentSubTransaction();
	}
	PG_CATCH();
	{
		ErrorData  *error;

		MemoryContextSwitchTo(context);
		error = CopyErrorData();
		FlushErrorState();
		if (recover)
			RollbackAndReleaseCurrentSubTransaction();
		MemoryContextSwitchTo(context);
		CurrentResourceOwner = owner;
		if (at == last || !blames_value(error->sqlerrcode))
			ReThrowError(error);

		origin->cause = psprintf("column \"%s\": %s", stream->fields[at].column->label, clipped(error->message));
		if (!recover)
		{
			error->message = located(stream, origin, origin->cause);
			if (stream->fields[at].hint)
				error->hint = stream->fields[at].hint;
			ReThrowError(error);
		}
		if (error->detail)
			origin->cause = psprintf("%s. %s", origin->cause, clipped(error->detail));
	}
	PG_END_TRY();
	MemoryContextSwitchTo(context);
	CurrentResourceOwner = owner;
}

static void
set_aside(RowStream *stream, Origin *origin, Datum *values, bool *nulls)
{
	if (!stream->capture)
		raise_corrupt("an invalid row that nothing captures");
	for (int i = 0; i < stream->data_count; i++)
		if (stream->fields[i].slot >= 0)
			nulls[stream->fields[i].slot] = true;
	if (stream->invalid.slot >= 0)
		set_value(&stream->invalid, readable_text(origin->raw, origin->raw_length), values, nulls);
	if (stream->reason.slot >= 0)
		set_value(&stream->reason, located(stream, origin, origin->cause), values, nulls);
}

/* ---- Rows ---- */

static inline char *
take(const char *end, char **cursor, uint32 length)
{
	if (unlikely(length > end - *cursor))
		raise_corrupt("a row that overruns its frame");
	*cursor += length;
	return *cursor - length;
}

static Origin
read_origin(Reply *reply)
{
	uint32		length = load32(take(reply->end, &reply->cursor, 4));
	char	   *bytes = take(reply->end, &reply->cursor, length);
	uint32		cause_length;

	if (length < 8 || (cause_length = load32(bytes + 4)) > length - 8)
		raise_corrupt("a malformed row");
	return (Origin)
	{
		.line = reply->first_line + load32(bytes) + 1,
			.cause = cause_length > 0 ? readable_text(bytes + 8, cause_length) : NULL,
			.raw = bytes + 8 + cause_length,
			.raw_length = length - 8 - cause_length
	};
}

/* Returns whether the row has an origin. */
static inline bool
read_fields(RowStream *stream, Datum *values, bool *nulls)
{
	Reply	   *reply = stream->reply;
	char	   *cursor = reply->cursor;
	const char *end = reply->end;
	int			count = load16(take(end, &cursor, 2));
	bool		has_origin = count == stream->count + 1;

	if (count != stream->count && !has_origin)
		raise_corrupt("a row with the wrong number of fields");
	for (Field *field = stream->fields, *last = field + stream->count; field < last; field++)
	{
		uint32		length = load32(take(end, &cursor, 4));
		int			slot = field->slot;

		field->text = NULL;
		field->text_length = -1;
		if (likely(length < AS_TEXT && field->binary))
		{
			char	   *bytes = take(end, &cursor, length);

			if (slot < 0)
				continue;
			values[slot] = binary_value(field, bytes, length);
			nulls[slot] = false;
			continue;
		}

		if (slot >= 0)
			nulls[slot] = true;
		if (length == NULL_LENGTH)
		{
			/* A domain may forbid NULL. Its input function is then not strict, and must see it. */
			if (has_origin && !field->input.fn_strict)
				field->text_length = 0;
		}
		else if (has_origin && (length & AS_TEXT))
		{
			field->text = take(end, &cursor, length - AS_TEXT);
			field->text_length = length - AS_TEXT;
			if (memchr(field->text, '\0', field->text_length))
				raise_corrupt("text with a NUL");
		}
		else
			raise_corrupt("a malformed row");
	}
	reply->cursor = cursor;
	return has_origin;
}

bool
rows_next(RowStream *stream, Datum *values, bool *nulls)
{
	Reply	   *reply = stream->reply;
	Origin		origin;

	if (reply->rows_left == 0 && !reply_next_batch(reply))
		return false;
	reply->rows_left--;
	if (stream->invalid.slot >= 0)
		nulls[stream->invalid.slot] = true;
	if (stream->reason.slot >= 0)
		nulls[stream->reason.slot] = true;
	if (!read_fields(stream, values, nulls))
		return true;

	origin = read_origin(reply);
	if (origin.cause == NULL)
		convert_texts(stream, 0, stream->data_count, stream->capture, &origin, values, nulls);
	convert_texts(stream, stream->data_count, stream->count, false, &origin, values, nulls);
	if (origin.cause != NULL)
		set_aside(stream, &origin, values, nulls);
	return true;
}
