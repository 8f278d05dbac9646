/* The rows that a load sets aside, on their way to the history. */
#include "postgres.h"

#include "utils/memutils.h"

#include "ingest.h"

/* Recording costs a statement for each file, so rows are gathered up to this size. */
#define GATHERED_BYTES (512 * 1024)
#define WITHHELD_REASON "the cause is in the server's log, since it may quote a file that the caller could not read"

static const char *
sentence_end(const char *text)
{
	return text[0] != '\0' && strchr(".?!", text[strlen(text) - 1]) ? "" : ".";
}

char *
reason_of(ErrorData *error, bool with_hint)
{
	char	   *reason = pstrdup(error->message ? error->message : "");

	/* The detail of these two only repeats a row, whose source is recorded. */
	if (error->detail && (with_hint || (error->sqlerrcode != ERRCODE_NOT_NULL_VIOLATION && error->sqlerrcode != ERRCODE_CHECK_VIOLATION)))
		reason = psprintf("%s%s %s", reason, sentence_end(reason), error->detail);
	if (error->hint && with_hint)
		reason = psprintf("%s%s %s", reason, sentence_end(reason), error->hint);
	return reason;
}

void
set_row_aside(Run *run, FeedFile *file, int64 line, const char *reason, const char *source, int source_length)
{
	Ingest	   *ingest = run->ingest;
	MemoryContext caller = MemoryContextSwitchTo(run->rejects);
	RejectedRow *row = palloc(sizeof(RejectedRow));

	if (ingest->withheld)
		log_withheld(psprintf("%s, line " INT64_FORMAT ": %s", file->known.path, line, reason), NULL, NULL);
	*row = (RejectedRow) {.line = line,.reason = ingest->withheld ? WITHHELD_REASON : pstrdup(reason)};
	if (!ingest->withheld && source)
		row->source = readable_text(source, source_length);
	file->unrecorded = lappend(file->unrecorded, row);
	MemoryContextSwitchTo(caller);
	if (++file->set_aside > ingest->max_errors)
	{
		ingest->stage = STAGE_REFUSING;
		ingest->suspect = file;
		ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
				errmsg("more rows cannot be loaded than max_errors, which is " INT64_FORMAT, ingest->max_errors),
				errdetail("One is at line " INT64_FORMAT ": %s", line, row->reason));
	}
	if (MemoryContextMemAllocated(run->rejects, false) >= GATHERED_BYTES)
		record_rejects(run);
}

void
record_rejects(Run *run)
{
	Stage		stage = run->ingest->stage;
	ListCell   *cell;

	run->ingest->stage = STAGE_OTHER;
	foreach(cell, run->files)
	{
		FeedFile   *file = lfirst(cell);

		if (file->unrecorded != NIL)
			history_reject_rows(run->ingest->history, &file->known, file->unrecorded);
		file->unrecorded = NIL;
	}
	MemoryContextReset(run->rejects);
	run->ingest->stage = stage;
}
