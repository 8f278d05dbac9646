/*
 * Turns the rows of a reply into datums. Their encoding is described in
 * src/rows/copy.ts: binary COPY, in which a field may come as text for its
 * type's input function, and a row may end with its origin.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/numeric.h"

#include "s3file.h"
#include "values.h"

/* An origin begins with its line and the length of its cause. */
#define ORIGIN_HEAD_BYTES 8
/* In place of a field's length: the record has no such field. */
#define LACKING_LENGTH 0xFFFFFFFE

static bool value_refused = false;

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
	/* The columns that the query reads and that may not be NULL. */
	List	   *not_null;
	RowNotes   *notes;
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

void
init_field(Field *field, Column *column)
{
	Oid			function;

	field->column = column;
	field->type = column->type;
	field->slot = column->slot;
	field->max_characters = column->typmod >= VARHDRSZ ? column->typmod - VARHDRSZ : PG_INT32_MAX;
	if (column->type == NUMERICOID)
		field->numeric_limits = numeric_limits_of(column->typmod);
	field->binary = takes_binary(column->type);
	getTypeInputInfo(column->type, &function, &field->ioparam);
	fmgr_info(function, &field->input);
	if (field->binary)
	{
		getTypeBinaryInputInfo(column->type, &function, &field->ioparam);
		fmgr_info(function, &field->receive);
	}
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

	if (column == NULL)
		raise_corrupt("a malformed header");
	lfirst(cell) = NULL;
	init_field(field, column);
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

	foreach(cell, columns)
		if (((Column *) lfirst(cell))->not_null && ((Column *) lfirst(cell))->slot >= 0)
			stream->not_null = lappend(stream->not_null, lfirst(cell));
	foreach(cell, unclaimed)
		if (lfirst(cell) && ((Column *) lfirst(cell))->slot >= 0)
			raise_corrupt("no field for a column that the query reads");
	return stream;
}

void
rows_take_notes(RowStream *stream, RowNotes *notes)
{
	stream->notes = notes;
}

/* ---- Rows with text fields, and invalid rows ---- */

bool
caught_refused_value(void)
{
	bool		refused = value_refused;

	value_refused = false;
	return refused;
}

static char *
located(RowStream *stream, Origin *origin, const char *cause)
{
	if (stream->reply->path[0] == '\0')
		return pstrdup(cause);
	return psprintf("%s, %s " INT64_FORMAT ": %s", stream->reply->path, stream->unit, origin->line, cause);
}

/* Converts the text fields from `first` up to `last`. If one is refused, `recover` makes that the origin's cause. */
static void
convert_range(RowStream *stream, int first, int last, bool recover, Origin *origin, Datum *values, bool *nulls)
{
	Refusal    *refusal = convert_texts(stream->fields + first, stream->fields + last, recover, values, nulls);

	if (refusal == NULL)
		return;
	origin->cause = refusal->cause;
	if (refusal->can_go_on)
		return;
	refusal->error->message = located(stream, origin, refusal->cause);
	value_refused = true;
	ReThrowError(refusal->error);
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
		convert_text(&stream->invalid, readable_text(origin->raw, origin->raw_length), values, nulls);
	if (stream->reason.slot >= 0)
		convert_text(&stream->reason, located(stream, origin, origin->cause), values, nulls);
}

/* ---- Rows ---- */

static Origin
read_origin(Reply *reply)
{
	uint32		length = load32(take(reply->end, &reply->cursor, 4));
	char	   *bytes = take(reply->end, &reply->cursor, length);
	uint32		cause_length;

	if (length < ORIGIN_HEAD_BYTES || (cause_length = load32(bytes + 4)) > length - ORIGIN_HEAD_BYTES)
		raise_corrupt("a malformed row");
	return (Origin)
	{
		.line = reply->first_line + load32(bytes) + 1,
			.cause = cause_length > 0 ? readable_text(bytes + ORIGIN_HEAD_BYTES, cause_length) : NULL,
			.raw = bytes + ORIGIN_HEAD_BYTES + cause_length,
			.raw_length = length - ORIGIN_HEAD_BYTES - cause_length
	};
}

static void
fill_absent(RowStream *stream, Field *field, Datum *values, bool *nulls)
{
	if (field->column->missing_value == NULL || field->slot < 0)
		raise_corrupt("an absent field that has no value to take its place");
	if (!field->has_fallback)
	{
		MemoryContext caller = MemoryContextSwitchTo(stream->reply->context);

		field->fallback = InputFunctionCall(&field->input, field->column->missing_value, field->ioparam, field->column->typmod);
		field->has_fallback = true;
		MemoryContextSwitchTo(caller);
	}
	values[field->slot] = field->fallback;
	nulls[field->slot] = false;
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
		if (length == NULL_LENGTH && unlikely(reply->absent != NULL) && bms_is_member(field - stream->fields, reply->absent))
			fill_absent(stream, field, values, nulls);
		else if (length == NULL_LENGTH)
		{
			/* A domain may forbid NULL. Its input function is then not strict, and must see it. */
			if (has_origin && !field->input.fn_strict)
				field->text_length = 0;
		}
		else if (length == LACKING_LENGTH && slot >= 0 && stream->notes && stream->notes->lacking)
			stream->notes->lacking[slot] = stream->notes->lacks_any = true;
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

static void
finish_row(RowStream *stream, Datum *values, bool *nulls)
{
	Origin		origin = read_origin(stream->reply);

	if (origin.cause == NULL)
		convert_range(stream, 0, stream->data_count, stream->capture, &origin, values, nulls);
	convert_range(stream, stream->data_count, stream->count, false, &origin, values, nulls);
	if (origin.cause != NULL)
		set_aside(stream, &origin, values, nulls);
	if (stream->notes)
	{
		stream->notes->line = origin.line;
		stream->notes->cause = origin.cause;
		stream->notes->source = origin.raw;
		stream->notes->source_length = origin.raw_length;
	}
}

static void
finish_withheld_row(RowStream *stream, Datum *values, bool *nulls)
{
	MemoryContext context = CurrentMemoryContext;

	PG_TRY();
	{
		finish_row(stream, values, nulls);
	}
	PG_CATCH();
	{
		rethrow_withheld(context);
	}
	PG_END_TRY();
}

/* PostgreSQL trusts a foreign table's NOT NULL, and plans by it. */
static void
require_values(RowStream *stream, bool *nulls)
{
	const char *path = stream->reply->path;
	ListCell   *cell;

	foreach(cell, stream->not_null)
	{
		Column	   *column = lfirst(cell);

		if (nulls[column->slot])
			reply_fail(stream->reply, ERRCODE_NOT_NULL_VIOLATION,
					   psprintf("%s%sa row has no value for column \"%s\", which is NOT NULL", path, path[0] ? ": " : "", column->label), NULL,
					   "To read such rows, alter the column with DROP NOT NULL. If files lack the column, its option missing_value gives it a value there.");
	}
}

bool
rows_next(RowStream *stream, Datum *values, bool *nulls)
{
	Reply	   *reply = stream->reply;

	if ((reply->rows_left == 0 && !reply_next_batch(reply)) || reply->is_partial)
		return false;
	reply->rows_left--;
	if (stream->invalid.slot >= 0)
		nulls[stream->invalid.slot] = true;
	if (stream->reason.slot >= 0)
		nulls[stream->reason.slot] = true;
	if (read_fields(stream, values, nulls))
	{
		if (reply->flags & REPLY_WITHHELD)
			finish_withheld_row(stream, values, nulls);
		else
			finish_row(stream, values, nulls);
	}
	if (unlikely(stream->not_null != NIL))
		require_values(stream, nulls);
	return true;
}
