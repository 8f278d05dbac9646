/* Values as the fields of an export, spelled the same whatever the session's settings. */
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

struct Output
{
	int			index;
	bool		binary;
	FmgrInfo	function;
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
	return output;
}

static void
append_bytes(StringInfo row, const char *bytes, int length)
{
	pq_sendint32(row, length);
	appendBinaryStringInfo(row, bytes, length);
}

static void
append_text(StringInfo row, const char *text, int length)
{
	const char *utf8 = GetDatabaseEncoding() == PG_UTF8 ? text : pg_server_to_any(text, length, PG_UTF8);

	append_bytes(row, utf8, utf8 == text ? length : strlen(utf8));
}

/* The most common types skip their functions, which would only copy them. */
static void
append_field(StringInfo row, Output *output, Datum value)
{
	bytea	   *bytes;
	char	   *text;

	switch (output->function.fn_oid)
	{
		case F_TEXTOUT:
		case F_VARCHAROUT:
			bytes = DatumGetByteaPP(value);
			append_text(row, VARDATA_ANY(bytes), VARSIZE_ANY_EXHDR(bytes));
			return;
		case F_INT4SEND:
		case F_DATE_SEND:
			pq_sendint32(row, 4);
			pq_sendint32(row, DatumGetInt32(value));
			return;
		case F_INT8SEND:
		case F_TIMESTAMP_SEND:
		case F_TIMESTAMPTZ_SEND:
			pq_sendint32(row, 8);
			pq_sendint64(row, DatumGetInt64(value));
			return;
	}
	if (output->binary)
	{
		bytes = SendFunctionCall(&output->function, value);
		append_bytes(row, VARDATA(bytes), VARSIZE(bytes) - VARHDRSZ);
		return;
	}
	text = OutputFunctionCall(&output->function, value);
	append_text(row, text, strlen(text));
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

/* The query runs between rows and must see the caller's settings. Going through SET for each row would be far slower. */
void
append_fields(StringInfo row, List *outputs, TupleTableSlot *slot)
{
	Styles		callers = swap_styles((Styles) {USE_ISO_DATES, INTSTYLE_POSTGRES, 1, BYTEA_OUTPUT_HEX, utc});

	PG_TRY();
	{
		for (int i = 0; i < list_length(outputs); i++)
		{
			Output	   *output = list_nth(outputs, i);

			if (slot->tts_isnull[output->index])
				pq_sendint32(row, -1);
			else
				append_field(row, output, slot->tts_values[output->index]);
		}
	}
	PG_FINALLY();
	{
		swap_styles(callers);
	}
	PG_END_TRY();
}
