/* What a call or a table reads, as a request to the sidecar. Only s3file.h includes this. */

typedef enum Inferred
{
	INFERRED_NO,
	/* For a view or a table, which keeps its columns. */
	INFERRED_STORED,
	/* For this very statement, which must notice new ones. */
	INFERRED_FRESH
} Inferred;

/* What a call or a table reads, once the role's access to it has been checked. */
typedef struct Input
{
	/* For a remote source, the server's name. */
	char	   *path;
	/* NULL leaves it to the sidecar. */
	char	   *format;
	/* The JSON fields that begin any request about it, without the braces. They hold secrets. */
	char	   *request;
	Inferred	inferred;
	/* The source's names for the columns of a bound call, as C strings. */
	List	   *names;
	/* Whether `path` names objects in a store, whose versions a statement pins. */
	bool		in_store;
} Input;

/* ---- arguments.c: a call's arguments ---- */

/* Here and below, `arguments` has a Const for each of the function's parameters. */
extern Const *make_argument(Oid type, Datum value, bool isnull);
extern List *arguments_of(FunctionCallInfo fcinfo);
extern bool all_constant(List *arguments);
extern char *argument_text(Const *argument);
/* Whether a call has this setting, as an argument or in `options`. */
extern bool is_given(Oid function, List *arguments, const char *name);
/* Refuses a NULL. With `missing_ok`, a refusal is false. */
extern bool require_argument(Oid function, List *arguments, int position, bool missing_ok);
/*
 * Adds the "options" object, from the arguments at position `first` and after, apart from
 * the one named `skipped`. Returns the call's SOURCE_NAMES, which are not sent there.
 */
extern List *append_call_options(StringInfo json, Oid function, List *arguments, int first, const char *skipped);
/* Adds the "options" object from a table's options, apart from INFERRED. */
extern void append_table_options(StringInfo json, List *options);

/* ---- remote.c, input.c: with `missing_ok`, these give NULL if the role has no access ---- */

/* The fields that say which server to use, and as whom. They hold secrets. */
extern StringInfo remote_request(ForeignServer *server, Oid role, bool with_stores, bool missing_ok);
extern Input *remote_input_of_call(Oid function, List *arguments, bool missing_ok);
extern Input *remote_input_of_table(ForeignTable *table, Oid role, bool missing_ok);

/* These two serve every source. An invalid `role` stands for the current one. */
extern Input *input_of_call(Oid function, List *arguments, bool missing_ok);
extern Input *input_of_table(Oid relid, Oid role, bool missing_ok);
/* The rest are about paths. */
extern Input *input_of_options(ForeignServer *server, List *options, Oid role, bool missing_ok);
/* The fields of a request about a table, apart from its store. */
extern char *request_of_options(List *options);
/* The fields of a request about a call whose path is not known yet. */
extern char *request_without_path(Oid function, List *arguments);
/* The real format, if the arguments are constants and the sidecar can tell. */
extern char *format_to_explain(Oid function, List *arguments);

/* ---- estimates.c ---- */

/* The rows that a request to scan would read, or -1 if the sidecar cannot say. It sets `*format` too, if that is given. */
extern double ask_estimate(const char *request, char **format);
extern void forget_estimates(void);

/* ---- columns.c ---- */

/* A column as the sidecar infers it. */
typedef struct FoundColumn
{
	char	   *name;
	char	   *source_name;
	Oid			type;
	int32		typmod;
} FoundColumn;

typedef struct Findings
{
	/* Each is a FoundColumn. */
	List	   *columns;
	/* NULL if the files settle nothing. */
	char	   *settled;
	/* NULL for a remote source. */
	char	   *format;
	Jsonb	   *header;
} Findings;

extern Findings find_columns(const char *route, const char *request);
/* Raises an error if the sidecar sent none. */
extern char *found_format(Findings *found);
extern FoundColumn *make_found_column(const char *name, const char *type, char *source_name);
extern void resolve_type(const char *column, const char *text, Oid *type, int32 *typmod);

extern TupleDesc row_of_function(RangeTblFunction *function);
/* These two give a list of Column. `used` has the attribute numbers that are read, with 0 for all. */
extern List *columns_of_call(Input *input, TupleDesc row, const int *slots);
extern List *columns_of_table(Relation relation, List *used);
/* Adds the fields that describe the column's type. */
extern void append_type(StringInfo json, Column *column);
/* The fields of a request to scan, apart from its filter. */
extern StringInfo scan_request(Input *input, List *columns);
