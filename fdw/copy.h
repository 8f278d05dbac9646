/*
 * COPY with an s3:// path. The sidecar decides the format, and divides the options
 * between PostgreSQL and itself: see src/copy/plan.ts.
 */
#ifndef S3FILE_COPY_H
#define S3FILE_COPY_H

#include "commands/copy.h"
#include "utils/rel.h"

#include "s3file.h"

#pragma GCC visibility push(hidden)

/* ---- copy_hook.c ---- */

extern void install_copy(void);

/* ---- copy_plan.c: what is settled before any data moves ---- */

typedef struct CopyPlan
{
	/* PostgreSQL parses or writes the bytes. */
	bool		by_postgres;
	/* The options that PostgreSQL is to obey, as DefElem. */
	List	   *options;
	/* The fields that begin the request for the data. They hold secrets. */
	char	   *request;
	/* The statement reads the version of an object that it names. */
	bool		names_version;
	/* If PostgreSQL writes the bytes: the type of the column in which to send them. */
	char	   *output_type;
} CopyPlan;

/* Checks the role's access as the functions do, with no request. Returns the request's "store" object. */
extern char *store_for_copy(CopyStmt *statement);
extern CopyPlan *plan_copy(ParseState *pstate, CopyStmt *statement, const char *store);

/* ---- copy_table.c: what PostgreSQL's own COPY does about its table ---- */

typedef struct CopyTarget
{
	ParseState *pstate;
	Relation	table;
	/* The numbers of the statement's columns. */
	List	   *columns;
	/* The WHERE clause, as BeginCopyFrom takes it. */
	Node	   *condition;
} CopyTarget;

/* Locks the table, and checks the role's privileges and the transaction. */
extern CopyTarget *open_copy_target(ParseState *pstate, CopyStmt *statement);

/* ---- copy_bytes.c: a reply's files as streams of bytes ---- */

typedef struct ByteSource ByteSource;

extern ByteSource *bytes_open(Reply *reply);
/* Passes over what is left of the current file. Returns the path of the next that has any bytes, or NULL. */
extern char *bytes_next_file(ByteSource *source);
/* Gives `most` bytes of the current file, or fewer at its end or once it has `least`. */
extern int	bytes_read(ByteSource *source, char *buffer, int least, int most);

/* ---- copy_parser.c ---- */

extern CopyFromState parser_begin(CopyTarget *target, Node *condition, copy_data_source_cb read, List *names, List *options);
/* For a parser that has no more rows. It stops at a line of \. and this refuses a file that has more. */
extern void parser_require_end(CopyFromState parser, ByteSource *source, const char *path);

/* ---- copy_feed.c: finished values through PostgreSQL's COPY FROM ---- */

typedef struct Feed Feed;

typedef enum Fed
{
	FED_ROW,
	/* A row that the option ON_ERROR leaves out. */
	FED_BAD_ROW,
	FED_END
} Fed;

/* Gives the next row, by attribute number less one, and calls feed_locate. The values must last until the next call. */
typedef Fed (*RowSource) (Feed *feed, Datum *values, bool *nulls, void *argument);

/* `names` are the columns that the source fills. Of `options`, only those that are about loading count. */
extern Feed *feed_open(CopyTarget *target, List *names, List *options, Reply *reply, const char *unit);
/* These tell errors where the rows come from. `line` counts from 1 in each file. */
extern void feed_begin_file(Feed *feed, const char *path);
extern void feed_locate(Feed *feed, uint64 line);
/* Makes a parser of the current file serve this feed. It leaves the defaults of other columns to the feed. */
extern void feed_adopt(Feed *feed, CopyFromState parser);
/* Reads that parser's next row, in the per-tuple memory of `context`. */
extern Fed	feed_parse(Feed *feed, CopyFromState parser, ExprContext *context, Datum *values, bool *nulls);
/* Returns the number of rows that were inserted. */
extern uint64 feed_run(Feed *feed, RowSource source, void *argument);

/* ---- copy_capture.c: what COPY TO STDOUT would send to the client ---- */

typedef struct CopyOutput
{
	/* Called once PostgreSQL has accepted the statement, and then for each line. */
	void		(*begin) (void *argument);
	void		(*write) (void *argument, const char *data, size_t length);
	void	   *argument;
} CopyOutput;

/* Calls `run`, which must execute one COPY TO STDOUT. */
extern void capture_copy_output(CopyOutput output, void (*run) (void *argument));

/* ---- copy_from.c, copy_to.c: both return the number of rows ---- */

/* Has PostgreSQL execute a statement in the place of the user's, and returns its number of rows. */
typedef uint64 (*CopyRunner) (CopyStmt *statement, void *argument);

extern uint64 copy_from(ParseState *pstate, CopyStmt *statement);
/* `source` says where the statement lies in its text. */
extern uint64 copy_to(ParseState *pstate, CopyStmt *statement, PlannedStmt *source, CopyRunner run, void *argument);

#pragma GCC visibility pop

#endif
