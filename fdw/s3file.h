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
#define S3FILE_PROTOCOL "2"

#define S3FILE_SCHEMA "s3file"
#define S3FILE_WRAPPER "s3file"

/* The key in a bound call's options that holds the file's names for its columns. */
#define SOURCE_NAMES "source_names"
/* The key in a bound call's options, and the table option, that settle.c describes. */
#define SETTLED "settled"
/* A table option, which alter.c writes. */
#define DROPPED_COLUMNS "dropped_columns"
/* Asks the sidecar to tell the format from the files' names and first bytes. */
#define FORMAT_AUTO "auto"

/* Libraries share one namespace, so nothing here is exported. */
#pragma GCC visibility push(hidden)

/* ---- s3file.c: settings ---- */

extern char *sidecar_url;
extern char *token_file;
extern char *ca_file;
extern int	sidecar_timeout;

#include "wire.h"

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

/* ---- loaders.c: the installed functions, and who may call them ---- */

/* "csv" for csv_load and csv_describe, FORMAT_AUTO for read and describe, and otherwise NULL. */
extern char *format_of_function(Oid function);
extern List *parameter_names(Oid function);
/* From 0, or -1 if the function has no such parameter. */
extern int	parameter_position(Oid function, const char *name);
/* Whether a function that reads is `read` or `describe`, which take any format. */
extern bool finds_format(Oid function);
/* The OIDs of the functions with this name in our schema. */
extern List *overloads_of(const char *name);
extern bool is_loader(Oid function);
/* These three give the overloads that return record. The first two give InvalidOid if there is none. */
extern Oid	loader_named(const char *name);
extern Oid	loader_of_format(const char *format);
extern List *file_loaders(void);

/* The version of the database's SQL objects, or NULL if it is the library's. */
extern char *outdated_version(void);
extern void require_updated(void);
#define OUTDATED_MESSAGE "this database has s3file %s, and the library is " S3FILE_VERSION ": run ALTER EXTENSION s3file UPDATE"

/* False for InvalidOid. */
extern bool may_execute(Oid function, Oid role);
/* What the current role needs besides EXECUTE on the function. With `missing_ok`, a refusal is false. */
extern bool check_reader(Oid function, bool missing_ok);
/* Likewise, for `read` or `describe` to read this format. */
extern bool check_format(Oid function, const char *format, bool missing_ok);
extern bool may_read_every_format(Oid function);

/* ---- source.c: what to read, from a call's arguments or a table's options ---- */

typedef enum Inferred
{
	INFERRED_NO,
	/* For a view or a table, which keeps its columns. */
	INFERRED_STORED,
	/* For this very statement, which must notice new ones. */
	INFERRED_FRESH
} Inferred;

typedef struct Input
{
	char	   *path;
	/* NULL leaves it to the sidecar. */
	char	   *format;
	/* The JSON fields that begin any request about it, without the braces. They hold secrets. */
	char	   *request;
	Inferred	inferred;
	/* The file's names for the columns of a bound call, as C strings. */
	List	   *names;
	/* Whether `path` names objects in a store, whose versions a statement pins. */
	bool		in_store;
} Input;

/* A column as the sidecar infers it. */
typedef struct FoundColumn
{
	char	   *name;
	char	   *source_name;
	Oid			type;
	int32		typmod;
} FoundColumn;

/* `arguments` has a Const for each of the function's parameters. Without access: NULL, if `missing_ok`. */
extern Input *input_of_call(Oid function, List *arguments, bool missing_ok);
/* The same for `read` or `describe`, with the format found. With `missing_ok`, also NULL if it cannot be. */
extern Input *input_with_format(Oid function, List *arguments, bool missing_ok);
extern char *find_format(Input *input, bool missing_ok);
/* The real format, if the arguments are constants and the sidecar can tell. */
extern char *format_to_explain(Oid function, List *arguments);
/* The fields of a request about a call whose path is not known yet. */
extern char *request_without_path(Oid function, List *arguments);
extern Input *input_of_options(ForeignServer *server, List *options, Oid role, bool missing_ok);
extern Input *input_of_table(Oid relid, Oid role, bool missing_ok);
/* Adds the request's "options" object, from the arguments at position `first` and after. */
extern void append_arguments(Input *input, StringInfo json, Oid function, List *arguments, int first);
extern char *request_of_options(List *options);
extern Const *make_argument(Oid type, Datum value, bool isnull);
extern bool all_constant(List *arguments);
/* Whether a call has this setting, as an argument or in `options`. */
extern bool is_given(Oid function, List *arguments, const char *name);
extern List *arguments_of(FunctionCallInfo fcinfo);
extern List *columns_of_call(Input *input, TupleDesc row, const int *slots);
/* A list of FoundColumn. `*settled` is NULL if the files settle nothing. */
extern List *find_columns(const char *route, const char *request, char **settled);
extern void resolve_type(const char *column, const char *text, Oid *type, int32 *typmod);
/* Adds the fields that describe the column's type. */
extern void append_type(StringInfo json, Column *column);
/* The fields of a request to scan, apart from its filter. */
extern StringInfo scan_request(Input *input, List *columns);

/* `used` has the attribute numbers that are read, with 0 for all. */
extern List *columns_of_table(Relation relation, List *used);
extern TupleDesc row_of_function(RangeTblFunction *function);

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
extern Oid	private_type(const char *name);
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

/* ---- events.c: for the event triggers ---- */

extern Node *triggering_statement(FunctionCallInfo fcinfo);
/* The last change that an ALTER makes to a table option, or NULL. */
extern DefElem *option_change(AlterTableStmt *statement, const char *name);

/* These four need SPI. */
extern void execute_sql(const char *sql, int expected);
extern List *selected_oids(const char *sql);
/* The OIDs of what the command made or altered, of kinds such as "{view,table}". */
extern List *relations_of_command(const char *kinds);
/* The foreign table among those, or InvalidOid. */
extern Oid	table_of_command(void);

/* The command must hold the table's exclusive lock. No privilege is checked. A NULL value drops the option. */
extern void set_table_option(Oid relid, const char *name, const char *value);
extern void set_column_option(Oid relid, AttrNumber number, const char *name, const char *value);

/* ---- settle.c: what views and tables remember of their files ---- */

/* For a table that has nothing settled yet. It stores nothing if the files cannot be read now. */
extern void settle_table(Oid relid);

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
extern Input *redshift_source_of_call(Oid function, List *arguments, bool missing_ok);
extern Input *redshift_source_of_table(ForeignTable *table, Oid role, bool missing_ok);
/* The fields that say where to connect, and as whom. They hold secrets. */
extern StringInfo redshift_members(ForeignServer *server, Oid role, bool missing_ok);
extern int	redshift_file_megabytes(List *options);
/* `known` says whether the source can be found without running the plan. */
extern void redshift_explain(FileScan *scan, bool known, ExplainState *es);
extern List *redshift_import(ImportForeignSchemaStmt *statement, Oid serverid);

#pragma GCC visibility pop

#endif
