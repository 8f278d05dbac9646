/*
 * Puts rows that are already datums through one run of PostgreSQL's CopyFrom, which does
 * all the rest: defaults, WHERE, triggers, partitions, constraints, FREEZE and batching.
 *
 * CopyFrom takes only bytes. So for each row it gets a line that says just which values are
 * NULL, and the columns' input functions are replaced by one that hands over the datum. It
 * asks for more bytes only when it has used up a line, so one row is in hand at a time.
 */
#include "postgres.h"

#include "commands/copyfrom_internal.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"

#include "copy.h"

typedef struct FedFile
{
	/* The lines of the files before it. */
	uint64		base;
	char		path[FLEXIBLE_ARRAY_MEMBER];
} FedFile;

struct Feed
{
	CopyFromState copy;
	MemoryContext context;
	Reply	   *reply;
	const char *unit;
	RowSource	source;
	void	   *argument;
	Datum	   *values;
	bool	   *nulls;
	Fed			fed;

	/*
	 * CopyFrom inserts in batches, and reports a fault by the line number that it noted with
	 * the row. So lines are numbered through all the files, and each file's start is kept.
	 */
	List	   *files;
	uint64		last_line;
	/* The source is running, and perhaps this parser within it. */
	bool		in_source;
	CopyFromState parser;
};

/* CopyFrom's callback takes no argument. A trigger may run another COPY, which puts this back when it ends. */
static Feed *running;

static bool
is_withheld(Feed *feed)
{
	return (feed->reply->flags & REPLY_WITHHELD) != 0;
}

/* ---- Where an error is ---- */

void
feed_begin_file(Feed *feed, const char *path)
{
	MemoryContext caller = MemoryContextSwitchTo(feed->context);
	FedFile    *file = palloc(offsetof(FedFile, path) + strlen(path) + 1);

	file->base = feed->last_line;
	strcpy(file->path, path);
	feed->files = lappend(feed->files, file);
	MemoryContextSwitchTo(caller);
}

void
feed_locate(Feed *feed, uint64 line)
{
	feed->last_line = ((FedFile *) llast(feed->files))->base + line;
}

static void
describe_place(Feed *feed)
{
	uint64		line = feed->copy->cur_lineno;
	int			index = list_length(feed->files) - 1;
	FedFile    *file;

	/* The sidecar's errors say themselves where they are. */
	if (index < 0 || (feed->in_source && feed->parser == NULL))
	{
		errcontext("COPY %s", feed->copy->cur_relname);
		return;
	}
	while (!feed->in_source && index > 0 && ((FedFile *) list_nth(feed->files, index))->base >= line)
		index--;
	file = list_nth(feed->files, index);
	if (feed->parser)
		CopyFromErrorCallback(feed->parser);
	else if (copy_knows_line(feed->copy))
		errcontext("COPY %s, %s " UINT64_FORMAT, feed->copy->cur_relname, feed->unit, line - file->base);
	errcontext("reading %s", file->path);
}

/* A trigger's notice would carry the context to a role that may not see it. */
static void
add_context(void *feed)
{
	if (!is_withheld(feed))
		describe_place(feed);
}

/* CopyFrom's own context would quote the lines that it was given, and count them. */
static void
replace_context(Feed *feed)
{
	if (error_context_stack && error_context_stack->arg == feed->copy)
	{
		error_context_stack->callback = add_context;
		error_context_stack->arg = feed;
	}
}

/* ---- Parsers of files ---- */

void
feed_adopt(Feed *feed, CopyFromState parser)
{
	parser->num_defaults = 0;
	/* With the option DEFAULT, it still evaluates those of its own columns. */
	feed->copy->volatile_defexprs |= parser->volatile_defexprs;
	if (is_withheld(feed))
		copy_stop_quoting_bad_rows(parser);
}

Fed
feed_parse(Feed *feed, CopyFromState parser, ExprContext *context, Datum *values, bool *nulls)
{
	MemoryContext caller = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
	bool		found;

	MemoryContextReset(context->ecxt_per_tuple_memory);
	feed->parser = parser;
	found = NextCopyFrom(parser, context, values, nulls);
	feed->parser = NULL;
	MemoryContextSwitchTo(caller);
	if (!found)
		return FED_END;
	feed_locate(feed, parser->cur_lineno);
	return copy_take_soft_error(parser) ? FED_BAD_ROW : FED_ROW;
}

/* ---- Feeding ---- */

/* A bad row is refused once more, so that CopyFrom counts it as ON_ERROR and REJECT_LIMIT say. */
static Datum
hand_over(PG_FUNCTION_ARGS)
{
	if (running->fed == FED_BAD_ROW)
		raise_soft_error(fcinfo);
	return *(Datum *) fcinfo->flinfo->fn_extra;
}

static int
next_line(void *buffer, int least, int most)
{
	Feed	   *feed = running;
	char	   *end = buffer;
	ListCell   *cell;

	if (feed->fed == FED_END)
		return 0;
	if (most <= 2 * list_length(feed->copy->attnumlist))
		elog(ERROR, "COPY has no room for a line");
	replace_context(feed);
	feed->in_source = true;
	feed->fed = feed->source(feed, feed->values, feed->nulls, feed->argument);
	feed->in_source = false;
	feed->copy->cur_lineno = feed->last_line;
	/* For pg_stat_progress_copy. */
	feed->copy->bytes_processed = feed->reply->counts.bytes;
	if (feed->fed == FED_END)
		return 0;
	foreach(cell, feed->copy->attnumlist)
	{
		if (foreach_current_index(cell) > 0)
			*end++ = '\t';
		if (feed->fed == FED_BAD_ROW || !feed->nulls[lfirst_int(cell) - 1])
			*end++ = 'x';
	}
	*end++ = '\n';
	return end - (char *) buffer;
}

static List *
options_of_feed(List *given)
{
	static const char *const about_loading[] = {"freeze", "on_error", "reject_limit", "log_verbosity"};
	List	   *options = list_make2(makeDefElem("null", (Node *) makeString(""), -1),
									 makeDefElem("encoding", (Node *) makeString(pstrdup(GetDatabaseEncodingName())), -1));
	ListCell   *cell;

	foreach(cell, given)
		for (int i = 0; i < lengthof(about_loading); i++)
			if (strcmp(lfirst_node(DefElem, cell)->defname, about_loading[i]) == 0)
				options = lappend(options, lfirst(cell));
	return options;
}

Feed *
feed_open(CopyTarget *target, List *names, List *options, Reply *reply, const char *unit)
{
	Feed	   *feed = palloc(sizeof(Feed));
	int			width = RelationGetNumberOfAttributes(target->table);
	ListCell   *cell;

	*feed = (Feed) {.context = CurrentMemoryContext,.reply = reply,.unit = unit,.values = palloc0(width * sizeof(Datum)),.nulls = palloc0(width)};
	feed->copy = parser_begin(target, target->condition, next_line, names, options_of_feed(options));
	copy_stop_quoting_bad_rows(feed->copy);
	foreach(cell, feed->copy->attnumlist)
	{
		FmgrInfo   *input = &feed->copy->in_functions[lfirst_int(cell) - 1];

		input->fn_addr = hand_over;
		input->fn_strict = true;
		input->fn_extra = &feed->values[lfirst_int(cell) - 1];
	}
	return feed;
}

uint64
feed_run(Feed *feed, RowSource source, void *argument)
{
	Feed	   *outer = running;
	volatile uint64 rows = 0;

	feed->source = source;
	feed->argument = argument;
	running = feed;
	PG_TRY();
	{
		rows = CopyFrom(feed->copy);
	}
	PG_CATCH();
	{
		running = outer;
		if (!is_withheld(feed))
			PG_RE_THROW();
		/* Only the log will get this context. */
		if (geterrcode() != ERRCODE_QUERY_CANCELED)
			describe_place(feed);
		rethrow_withheld(feed->context);
	}
	PG_END_TRY();
	running = outer;
	EndCopyFrom(feed->copy);
	return rows;
}
