/*
 * The extension's internal interfaces, by file, from the wire upwards. No file
 * format is known here: that is the sidecar's side of docs/architecture.md.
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
#define S3FILE_PROTOCOL "1"

#define S3FILE_SCHEMA "s3file"
#define S3FILE_WRAPPER "s3file"

/* The key in a bound call's options that holds the file's names for its columns. */
#define SOURCE_NAMES "source_names"

/* Libraries share one namespace, so nothing here is exported. */
#pragma GCC visibility push(hidden)

/* ---- s3file.c: settings ---- */

extern char *sidecar_url;
extern char *token_file;
extern char *ca_file;
extern int	sidecar_timeout;

/* ---- json.c: requests are built as text, and replies read as jsonb ---- */

/* Begins a member of the object being written, with a comma if it needs one. */
extern void json_key(StringInfo json, const char *key);
extern void json_text(StringInfo json, const char *key, const char *value);
extern void json_literal(StringInfo json, const char *key, const char *literal);
extern void json_comma(StringInfo json);
extern JsonbValue *json_member(Jsonb *object, const char *key, enum jbvType type);
extern char *json_member_text(Jsonb *object, const char *key);

/* ---- client.c: HTTP to the sidecar ---- */

typedef struct Connection Connection;

/* The connection ends with the current memory context, at the latest. A NULL body is given piece by piece. */
extern Connection *connection_open(const char *route, const char *body);
/* Returns how much was sent, which is less than all only if the response has bytes to take. */
extern size_t connection_give(Connection *connection, const char *data, size_t length);
extern void connection_end_body(Connection *connection);
/* Cuts the body short, waits briefly for the sidecar to undo its work, and closes. It raises no error. */
extern void connection_abandon(Connection *connection);
/* The response's next bytes, which stay in place until the next call. This many after them may be read too. */
#define CONNECTION_PADDING 16
extern char *connection_take(Connection *connection, size_t length);
extern void connection_close(Connection *connection);

extern _Noreturn void raise_sidecar_error(int sqlstate, const char *message, const char *detail, const char *hint);
/* Whether the error being handled came from raise_sidecar_error, and so left nothing to clean up. */
extern bool caught_sidecar_error(void);

/* ---- frames.c: a reply's frames ---- */

typedef struct Counts
{
	int64		files;
	int64		splits;
	int64		bytes;
	int64		retries;
} Counts;

typedef struct Reply
{
	Connection *connection;
	MemoryContext context;
	Jsonb	   *header;
	Counts		counts;
	int64		rows_received;
	bool		complete;
	/* An error may come from a cached plan's stale columns. */
	bool		replan_on_error;

	/* The current batch. */
	char	   *path;
	int			files_begun;
	int64		first_line;
	uint32		rows_left;
	char	   *cursor;
	char	   *end;
} Reply;

/* Sends a request whose body is an object of these members, and waits for its header. */
extern Reply *reply_open(const char *route, const char *members, bool replan_on_error);
/* The same for a request that carries rows, in the frames that src/server/request.ts reads. */
extern Reply *request_begin(const char *route, const char *members);
extern void request_send(Reply *reply, char type, const char *payload, uint32 length);
extern void request_complete(Reply *reply, uint64 rows);
extern bool reply_next_batch(Reply *reply);
extern _Noreturn void raise_corrupt(const char *what);
/* UTF-8 in the database's encoding, with <U+XXXX> for what that lacks. */
extern char *readable_text(const char *utf8, int length);

/* ---- rows.c: rows into datums ---- */

typedef struct Column
{
	/* What the sidecar is to look for. */
	char	   *name;
	/* What the user calls it. */
	char	   *label;
	Oid			type;
	int32		typmod;
	/* Where its value goes in a row's arrays, or -1 if the query does not read it. */
	int			slot;
} Column;

typedef struct RowStream RowStream;

extern Column *make_column(const char *name, const char *label, Oid type, int32 typmod, int slot);
extern bool takes_binary(Oid type);
extern RowStream *rows_open(Reply *reply, List *columns);
/* Values are allocated in the current context or point into the reply, and last until the next call. */
extern bool rows_next(RowStream *stream, Datum *values, bool *nulls);

/* ---- ask.c: requests with small answers ---- */

/* A list of rows, each an array of `width` C strings. */
extern List *ask(const char *route, const char *members, int width);
/* Likewise, but a failure of the sidecar gives NIL and `*error`. */
extern List *ask_softly(const char *route, const char *members, int width, ErrorData **error);
/* Both fill a set-returning function's result. */
extern void store_rows(ReturnSetInfo *result, RowStream *stream);
extern void return_rows(FunctionCallInfo fcinfo, const char *route, const char *members);

/* ---- access.c: who may read what, with which credentials ---- */

extern char *option_value(List *options, const char *name);
extern bool option_is_on(List *options, const char *name);
extern void require_execute(Oid function);
extern bool is_our_server(ForeignServer *server);
/* Both return the request's "store" object. With `missing_ok`, a refusal is NULL. */
extern char *store_of_server(ForeignServer *server, const char *path, Oid role, bool missing_ok);
extern char *store_for_path(const char *path, bool writing, bool missing_ok);
/* Like store_for_path, for a role other than the current one. */
extern char *store_for_role(const char *path, Oid role, bool writing, bool missing_ok);
extern List *mapping_of(ForeignServer *server, Oid role);

/* ---- source.c: what to read, from a call's arguments or a table's options ---- */

typedef enum Inferred
{
	INFERRED_NO,
	/* For a view or a table, which keeps its columns. */
	INFERRED_STORED,
	/* For this very statement, which must notice new ones. */
	INFERRED_FRESH
} Inferred;

typedef struct Source
{
	char	   *path;
	/* NULL leaves it to the sidecar. */
	char	   *format;
	/* The members of any request about it. They hold secrets. */
	char	   *members;
	Inferred	inferred;
	/* The file's names for the columns of a bound call, as C strings. */
	List	   *names;
	/* NULL for files. Any other service has routes of its own, under this name. */
	const char *service;
} Source;

/* A column as the sidecar infers it. */
typedef struct FoundColumn
{
	char	   *name;
	char	   *source_name;
	Oid			type;
	int32		typmod;
} FoundColumn;

/* `arguments` has a Const for each of the function's parameters. Without access: NULL, if `missing_ok`. */
extern Source *source_of_call(Oid function, List *arguments, bool missing_ok);
extern Source *source_of_options(ForeignServer *server, List *options, Oid role, bool missing_ok);
extern Source *source_of_table(Oid relid, Oid role, bool missing_ok);
extern const char *route_of(Source *source, const char *route);
/* Adds the request's "options" object, from the arguments at position `first` and after. */
extern void append_arguments(Source *source, StringInfo json, Oid function, List *arguments, int first);
extern char *option_members(List *options);
extern char *format_of_function(Oid function);
extern List *parameter_names(Oid function);
extern Const *make_argument(Oid type, Datum value, bool isnull);
extern bool all_constant(List *arguments);
extern List *arguments_of(FunctionCallInfo fcinfo);
extern List *columns_of_call(Source *source, TupleDesc row, const int *slots);
extern List *find_columns(Source *source);
extern void resolve_type(const char *column, const char *text, Oid *type, int32 *typmod);
/* Adds the members that describe the column's type. */
extern void append_type(StringInfo json, Column *column);
/* The members of a request to scan, apart from its filter. */
extern StringInfo scan_members(Source *source, List *columns);

/* ---- pushdown.c: conditions that the sidecar can test ---- */

/* The parts of `quals` that can be pushed. Their Vars number slots from 1. */
extern List *pushable_quals(List *quals, List *columns, bool with_exec_params);
/* Without `parent`, only constants are evaluated. Returns whether all the values were known. */
extern bool append_filter(StringInfo members, List *pushable, List *columns, PlanState *parent);

/* ---- plan.c: planning that functions and tables share ---- */

/* Sets `*format` too. Returns -1 if the sidecar cannot say. */
extern double estimate_rows(PlannerInfo *root, Source *source, List *columns, List *restrictions, char **format);
extern List *vars_read(RelOptInfo *rel, List *quals);
/* The attribute numbers that the query really reads, with 0 for all of them. */
extern Bitmapset *attributes_used(PlannerInfo *root, RelOptInfo *rel, List *vars);
extern int	rows_wanted(PlannerInfo *root, RelOptInfo *rel);
extern void cost_file_scan(RelOptInfo *rel, Cost *startup, Cost *total);

#define DEFAULT_ROWS 1000
/* From rows_wanted: a LIMIT may stop the scan, but after how many rows depends on the filter. */
#define LIMIT_AFTER_FILTER (-2)

/* ---- scan.c: the scan that functions and tables share ---- */

typedef struct FileScan FileScan;

/* Gives the scan its source and its columns. It is called before each download, and checks access. */
typedef Source *(*SourceFinder) (ScanState *node, List **columns);

extern FileScan *scan_create(ScanState *node, int eflags, SourceFinder find, int limit, bool may_filter);
/* Fills the arrays of the node's scan slot, which the caller then stores. */
extern bool scan_next(FileScan *scan);
extern void scan_rewind(FileScan *scan, bool source_changed);
extern void scan_end(FileScan *scan);
extern void scan_allow_capture(EState *estate, List *columns, bool captures);
extern void explain_expression(const char *label, Node *expression, PlanState *state, List *ancestors, ExplainState *es);
/* For EXPLAIN: the header of the download under way, or NULL; and the request that one would make. */
extern Jsonb *scan_header(FileScan *scan);
extern Source *scan_preview(FileScan *scan, char **members);
extern void scan_explain(FileScan *scan, List *columns, List *ancestors, ExplainState *es);

/* ---- call.c, infer.c: inferred columns, while a statement is analysed ---- */

/* What a call with its path literal at `location` is to become. */
extern RangeTblFunction *resolve_call(ParseState *pstate, int location);
extern void install_inference(void);

/* ---- function_plan.c, function_scan.c: loaders in FROM, streamed ---- */

extern const CustomScanMethods function_scan_methods;
extern TupleDesc row_of_function(RangeTblFunction *function);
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

/* ---- ddl.c, validator.c: defining foreign tables ---- */

#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

/* A list of these ends with a NULL name. */
typedef struct KnownOption
{
	const char *name;
	Oid			type;
	bool		required;
} KnownOption;

extern void append_column_definition(StringInfo sql, const char *prefix, FoundColumn *column);
extern List *import_schema(ImportForeignSchemaStmt *statement, Oid serverid);
extern void check_options(List *options, const KnownOption *known);
/* Those of a column or of the wrapper itself, which are alike in both wrappers. */
extern void check_other_options(List *options, Oid catalog);
/* Runs `check`, keeping the statement out of the log if it fails. */
extern void check_secret_options(List *options, void (*check) (List *options));
extern void check_table_options(List *options);
/* Leaves out the options that only other formats take. */
extern List *options_for_format(List *options, const char *format);
extern void check_path_option(List *options, const char *name);
extern _Noreturn void refuse_option_value(const char *name, const char *rule);

/* ---- redshift.c, redshift_ddl.c: a query's result as the source ---- */

extern bool is_redshift_function(Oid function);
extern bool is_redshift_server(ForeignServer *server);
extern Source *redshift_source_of_call(Oid function, List *arguments, bool missing_ok);
extern Source *redshift_source_of_table(ForeignTable *table, Oid role, bool missing_ok);
/* The members that say where to connect, and as whom. They hold secrets. */
extern StringInfo redshift_members(ForeignServer *server, Oid role, bool missing_ok);
extern int	redshift_file_megabytes(List *options);
/* `known` says whether the source can be found without running the plan. */
extern void redshift_explain(FileScan *scan, bool known, ExplainState *es);
extern List *redshift_import(ImportForeignSchemaStmt *statement, Oid serverid);

#pragma GCC visibility pop

#endif
