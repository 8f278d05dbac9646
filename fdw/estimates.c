/*
 * Asks the sidecar for estimates, and remembers the latest few for some seconds.
 * A small query would otherwise spend much of its time on this request. An old
 * estimate can change only a plan, never an answer.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "mb/pg_wchar.h"
#include "optimizer/optimizer.h"
#include "utils/timestamp.h"

#include "s3file.h"

#define REMEMBERED 16
#define REMEMBER_MS 10000

typedef struct Estimate
{
	/* Only a hash of the request is kept, since it holds secrets. */
	uint64		request_hash;
	TimestampTz expires;
	double		rows;
	char		format[NAMEDATALEN];
} Estimate;

static Estimate estimates[REMEMBERED];

void
forget_estimates(void)
{
	memset(estimates, 0, sizeof(estimates));
}

/* The entry for the request if there is one, and otherwise the oldest. */
static Estimate *
entry_for(uint64 request_hash)
{
	Estimate   *oldest = &estimates[0];

	for (int i = 0; i < REMEMBERED; i++)
	{
		if (estimates[i].request_hash == request_hash)
			return &estimates[i];
		if (estimates[i].expires < oldest->expires)
			oldest = &estimates[i];
	}
	return oldest;
}

double
ask_estimate(const char *request, char **format)
{
	enum
	{
		FIELD_ROWS, FIELD_FORMAT, FIELD_COUNT
	};
	uint64		request_hash = hash_bytes_extended((const unsigned char *) request, strlen(request), 0);
	Estimate   *entry = entry_for(request_hash);

	if (entry->request_hash != request_hash || entry->expires < GetCurrentTimestamp())
	{
		ErrorData  *error;

		/* If something is wrong, the scan will say so. */
		List	   *rows = ask_softly("estimate", request, FIELD_COUNT, NULL, &error);
		char	  **row;

		if (rows == NIL)
			return -1;
		row = linitial(rows);
		entry->request_hash = request_hash;
		entry->expires = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), REMEMBER_MS);
		entry->rows = clamp_row_est(strtod(row[FIELD_ROWS], NULL));
		strlcpy(entry->format, row[FIELD_FORMAT], pg_mbcliplen(row[FIELD_FORMAT], strlen(row[FIELD_FORMAT]), NAMEDATALEN - 1) + 1);
	}
	if (format)
		*format = pstrdup(entry->format);
	return entry->rows;
}
