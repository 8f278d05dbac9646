/* Converts the rows of the batches that this process takes from a partial scan's queue. */
#include "postgres.h"

#include "utils/memutils.h"

#include "s3file.h"
#include "shared_scan.h"

struct SharedScan
{
	QueueUser	user;
	FileScan   *scan;
	List	   *columns;
	MemoryContext context;

	bool		started;
	bool		finished;
	/* The batch that this process has taken, as a reply for rows.c to read. */
	Reply		batch;
	RowStream  *stream;
};

SharedScan *
shared_scan_create(BatchQueue *queue, dsa_area *area, FileScan *scan, List *columns)
{
	SharedScan *state = palloc(sizeof(SharedScan));

	*state = (SharedScan) {{queue, area}, scan, columns, AllocSetContextCreate(CurrentMemoryContext, "s3file batches", ALLOCSET_DEFAULT_SIZES)};
	return state;
}

static bool
take_batch(SharedScan *state)
{
	if (state->batch.cursor != state->batch.end)
		raise_corrupt("more bytes than its rows hold");
	if (!state->started && queue_claim_reading(state->user.queue))
		queue_begin_reading(&state->user, scan_open_reply(state->scan));
	state->started = true;
	state->finished = state->finished || !queue_take(&state->user, &state->batch);
	if (!state->finished && state->stream == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(state->context);

		state->batch.context = state->context;
		state->stream = rows_open(&state->batch, state->columns);
		MemoryContextSwitchTo(caller);
	}
	return !state->finished;
}

bool
shared_scan_next(SharedScan *state, TupleTableSlot *slot)
{
	if (state->batch.rows_left == 0 && !take_batch(state))
		return false;
	if (state->user.download)
		queue_refill(&state->user);
	memset(slot->tts_isnull, true, slot->tts_tupleDescriptor->natts);
	return rows_next(state->stream, slot->tts_values, slot->tts_isnull);
}

void
shared_scan_rewind(SharedScan *state)
{
	scan_end(state->scan);
	MemoryContextReset(state->context);
	*state = (SharedScan) {{state->user.queue, state->user.area}, state->scan, state->columns, state->context};
}
