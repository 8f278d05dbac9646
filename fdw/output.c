/* Writes values as the fields of an export's rows. They are spelled the same whatever the session's settings are. */
#include "postgres.h"

#include "libpq/pqformat.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "pgtime.h"
#include "utils/bytea.h"
#include "utils/float.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "s3file.h"
#include "output.h"
#include "output_direct.h"

struct Output
{
	int			index;
	bool		binary;
	FmgrInfo	function;
	/* The two ways to do without the function: a stand-in for it, or copying a text that is already UTF-8. */
	DirectOutput direct;
	bool		is_utf8_text;
};

/* The variables behind the settings that output functions obey. */
typedef struct Styles
{
	int			date;
	int			interval;
	int			float_digits;
	int			bytea;
	pg_tz	   *zone;
} Styles;

static pg_tz *utc;

Output *
make_output(int index, Oid type, bool binary)
{
	Output	   *output = palloc(sizeof(Output));
	Oid			function;
	bool		varlena;

	if (utc == NULL)
		utc = pg_tzset("GMT");
	output->index = index;
	output->binary = binary;
	if (binary)
		getTypeBinaryOutputInfo(type, &function, &varlena);
	else
		getTypeOutputInfo(type, &function, &varlena);
	fmgr_info(function, &output->function);
	output->direct = direct_output_for(function);
	output->is_utf8_text = GetDatabaseEncoding() == PG_UTF8 &&
		(function == F_TEXTOUT || function == F_VARCHAROUT || function == F_BPCHAROUT);
	return output;
}

/* Makes room for a field of up to `length` bytes, and returns where its value goes. */
static inline char *
begin_field(StringInfo row, int length)
{
	if (row->maxlen - row->len <= (int) sizeof(int32) + length)
		enlargeStringInfo(row, sizeof(int32) + length);
	return row->data + row->len + sizeof(int32);
}

/* `length` is -1 for NULL. */
static inline void
end_field(StringInfo row, int length)
{
	uint32		swapped = pg_hton32(length);

	memcpy(row->data + row->len, &swapped, sizeof(swapped));
	row->len += sizeof(swapped) + Max(length, 0);
}

static inline void
append_bytes(StringInfo row, const char *bytes, int length)
{
	memcpy(begin_field(row, length), bytes, length);
	end_field(row, length);
}

/* Returns false, having appended nothing, if the value needs its type's function. */
static inline bool
append_directly(StringInfo row, Output *output, TupleTableSlot *slot)
{
	Datum		value = slot->tts_values[output->index];

	if (slot->tts_isnull[output->index])
	{
		begin_field(row, 0);
		end_field(row, -1);
	}
	else if (output->direct)
	{
		char	   *start = begin_field(row, DIRECT_OUTPUT_BYTES);
		char	   *end = output->direct(start, value);

		if (end == NULL)
			return false;
		end_field(row, end - start);
	}
	else if (output->is_utf8_text)
	{
		text	   *string = (text *) DatumGetPointer(value);

		if (VARATT_IS_EXTERNAL(string) || VARATT_IS_COMPRESSED(string))
			string = DatumGetTextPP(value);
		append_bytes(row, VARDATA_ANY(string), VARSIZE_ANY_EXHDR(string));
	}
	else
		return false;
	return true;
}

static void
append_by_function(StringInfo row, Output *output, Datum value)
{
	if (output->binary)
	{
		bytea	   *bytes = SendFunctionCall(&output->function, value);

		append_bytes(row, VARDATA(bytes), VARSIZE(bytes) - VARHDRSZ);
	}
	else
	{
		char	   *string = OutputFunctionCall(&output->function, value);

		if (GetDatabaseEncoding() != PG_UTF8)
			string = pg_server_to_any(string, strlen(string), PG_UTF8);
		append_bytes(row, string, strlen(string));
	}
}

static Styles
swap_styles(Styles styles)
{
	Styles		before = {DateStyle, IntervalStyle, extra_float_digits, bytea_output, session_timezone};

	DateStyle = styles.date;
	IntervalStyle = styles.interval;
	extra_float_digits = styles.float_digits;
	bytea_output = styles.bytea;
	session_timezone = styles.zone;
	return before;
}

/*
 * Appends the fields from `first` on, under the export's own settings. The query runs
 * between rows and must see the caller's, and going through SET for each row would be
 * far slower than swapping the variables.
 */
static void
append_with_styles(StringInfo row, List *outputs, int first, TupleTableSlot *slot)
{
	Styles		callers = swap_styles((Styles) {USE_ISO_DATES, INTSTYLE_POSTGRES, 1, BYTEA_OUTPUT_HEX, utc});

	PG_TRY();
	{
		for (int i = first; i < list_length(outputs); i++)
		{
			Output	   *output = list_nth(outputs, i);

			if (!append_directly(row, output, slot))
				append_by_function(row, output, slot->tts_values[output->index]);
		}
	}
	PG_FINALLY();
	{
		swap_styles(callers);
	}
	PG_END_TRY();
}

void
append_fields(StringInfo row, List *outputs, TupleTableSlot *slot)
{
	int			appended = 0;

	while (appended < list_length(outputs) && append_directly(row, list_nth(outputs, appended), slot))
		appended++;
	if (appended < list_length(outputs))
		append_with_styles(row, outputs, appended, slot);
}
