/* Turns the partial rows of src/rows/query.ts into datums. As with any rows, nothing in them is trusted. */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/numeric.h"

#include "aggregate.h"
#include "values.h"

/* A sum of integers or numerics is a 128-bit integer and a 16-bit scale. */
#define SUM_BYTES 18
#define MAX_NUMERIC_SCALE 16383

typedef enum FieldKind
{
	FIELD_VALUE,
	FIELD_COUNT,
	FIELD_EXACT_SUM
} FieldKind;

struct PartialReader
{
	int			count;
	Field	   *fields;
	FieldKind  *kinds;
};

static FieldKind
kind_of(Expr *expr)
{
	const char *function = IsA(expr, Aggref) ? state_function((Aggref *) expr) : "";
	Oid			type = exprType((Node *) expr);

	if (strcmp(function, "count") == 0)
		return FIELD_COUNT;
	return strcmp(function, "sum") == 0 && (type == INT8OID || type == NUMERICOID) ? FIELD_EXACT_SUM : FIELD_VALUE;
}

PartialReader *
partial_reader_create(List *groups, List *states)
{
	PartialReader *reader = palloc(sizeof(PartialReader));
	ListCell   *cell;

	reader->count = list_length(groups) + list_length(states);
	reader->fields = palloc0(reader->count * sizeof(Field));
	reader->kinds = palloc(reader->count * sizeof(FieldKind));
	foreach(cell, list_concat_copy(groups, states))
	{
		int			i = foreach_current_index(cell);
		int			slot = (i + list_length(states)) % reader->count;

		init_field(&reader->fields[i], make_column("", "", exprType(lfirst(cell)), exprTypmod(lfirst(cell)), slot));
		reader->kinds[i] = kind_of(lfirst(cell));
	}
	return reader;
}

static Datum
exact_sum(Field *field, const char *bytes)
{
	uint64		high = load64(bytes);
	uint64		low = load64(bytes + 8);
	int			scale = load16(bytes + 16);
	Datum		unit;

	if (field->type == INT8OID ? scale != 0 || high != ((int64) low < 0 ? PG_UINT64_MAX : 0) : scale > MAX_NUMERIC_SCALE)
		raise_corrupt("an impossible sum");
	if (field->type == INT8OID)
		return Int64GetDatum((int64) low);
	if (likely(scale <= SHORT_NUMERIC_MAX_SCALE))
		return numeric_of_scaled(high, low, scale);
	unit = DirectFunctionCall3(numeric_in, CStringGetDatum(psprintf("1e-%d", scale)), InvalidOid, Int32GetDatum(-1));
	return DirectFunctionCall2(numeric_mul, numeric_of_scaled(high, low, 0), unit);
}

void
partial_reader_next(PartialReader *reader, Reply *reply, Datum *values, bool *nulls)
{
	char	   *cursor = reply->cursor;

	reply->rows_left--;
	if (load16(take(reply->end, &cursor, 2)) != reader->count)
		raise_corrupt("a row with the wrong number of fields");
	for (int i = 0; i < reader->count; i++)
	{
		Field	   *field = &reader->fields[i];
		FieldKind	kind = reader->kinds[i];
		uint32		length = load32(take(reply->end, &cursor, 4));
		char	   *bytes;

		nulls[field->slot] = length == NULL_LENGTH;
		if (length == NULL_LENGTH && kind != FIELD_COUNT)
			continue;
		bytes = take(reply->end, &cursor, length);
		if (kind == FIELD_VALUE)
			values[field->slot] = binary_value(field, bytes, length);
		else if (kind == FIELD_COUNT && length == 8 && load64(bytes) <= MAX_COUNT)
			values[field->slot] = Int64GetDatum(load64(bytes));
		else if (kind == FIELD_EXACT_SUM && length == SUM_BYTES)
			values[field->slot] = exact_sum(field, bytes);
		else
			raise_corrupt("a malformed partial row");
	}
	reply->cursor = cursor;
}
