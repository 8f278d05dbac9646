/*
 * The extension's internal interfaces, in layers from the wire upwards. A file
 * calls only files that do not call it back, directly or through others. No file
 * names a format or a source: test/design/ checks both.
 */
#ifndef S3FILE_H
#define S3FILE_H

#include "foreign/foreign.h"
#include "lib/stringinfo.h"
#include "nodes/execnodes.h"
#include "nodes/extensible.h"
#include "nodes/pathnodes.h"
#include "parser/parse_node.h"
#include "utils/jsonb.h"

#include "compat.h"

/* Raised whenever requests or frames change. Must equal PROTOCOL in src/version.ts. */
#define S3FILE_PROTOCOL "2"

#define S3FILE_SCHEMA "s3file"
#define S3FILE_PRIVATE_SCHEMA "s3file_private"
#define S3FILE_WRAPPER "s3file"

/* The key in a bound call's options that holds the file's names for its columns. */
#define SOURCE_NAMES "source_names"
/* The key in a bound call's options, and the table option, that settle.c describes. */
#define SETTLED "settled"
/* A table option that says that its columns were inferred. */
#define INFERRED "inferred"
/* A table option, which alter.c writes. */
#define DROPPED_COLUMNS "dropped_columns"
/* Asks the sidecar to tell the format from the files' names and first bytes. */
#define FORMAT_AUTO "auto"

/* Libraries share one namespace, so nothing here is exported. */
#pragma GCC visibility push(hidden)

/* ---- settings.c ---- */

extern char *sidecar_url;
extern char *token_file;
extern char *ca_file;
extern int	sidecar_timeout;
extern void install_settings(void);

#include "wire.h"
#include "catalog.h"
#include "input.h"
#include "scan.h"

/* ---- explain.c: the lines of EXPLAIN that say what a scan reads ---- */

/* `format` is the one that planning found. */
extern void explain_table(FileScan *scan, Relation relation, Oid role, const char *format, ExplainState *es);
/* `values` has the call's arguments as constants, or is NIL if they have not been evaluated. */
extern void explain_call(FileScan *scan, PlanState *state, FuncExpr *call, List *values, List *ancestors, ExplainState *es);

/* ---- call_site.c, call.c, infer.c: inferred columns, while a statement is analysed ---- */

/* A call in FROM, as it was written. */
typedef struct CallSite
{
	/* Of the literal by which the call was found. */
	int			location;
	bool		literal_is_named;
	FuncCall   *call;
	/* Not one of several in ROWS FROM. */
	bool		is_alone;
	/* As in AS t(id bigint). */
	bool		has_column_list;
	/* In a rule or a BEGIN ATOMIC body, which is stored without post_parse_analyze_hook. */
	bool		is_never_bound;
} CallSite;

/* NULL unless the literal at `location` is an argument of such a call. */
extern CallSite *find_call_site(ParseState *pstate, int location);
/* The raw argument with that name or at that position, or NULL. */
extern Node *argument_at(CallSite *site, const char *name, int position);
extern Node *value_of_argument(Node *argument);

/* What a call with its path literal at `location` is to become. */
extern RangeTblFunction *resolve_literal_call(ParseState *pstate, int location);
/* Whether the literal at `location` is the `columns` of a call that takes its columns from it, and what that is to become. */
extern bool is_listed_call(ParseState *pstate, int location);
extern RangeTblFunction *resolve_listed_call(ParseState *pstate, int location);
extern void install_inference(void);

/* ---- function_plan.c, function_scan.c: loaders in FROM, streamed ---- */

extern const CustomScanMethods function_scan_methods;
extern void install_function_scan(void);

/* The items of such a plan's custom_private. */
enum
{
	/* The RangeTblFunction, without its expression. */
	PRIVATE_FUNCTION,
	/* For each entry of the scan's target list: its attribute number, or 0 for the whole row. */
	PRIVATE_ATTRIBUTES,
	/* The row's names as the query calls them, the ordinal's too. */
	PRIVATE_ALIASES,
	PRIVATE_LIMIT,
	/* Whether the call was analysed for this statement, rather than read from a view. */
	PRIVATE_FRESH
};

#include "ddl.h"

#pragma GCC visibility pop

#endif
