/* What the catalog says: options, declarations, loaders, and who may use them. Only s3file.h includes this. */

/* ---- options.c: lists of DefElem, and the rules for them ---- */

typedef enum OptionType
{
	OPTION_TEXT,
	OPTION_BOOLEAN,
	OPTION_INTEGER,
	OPTION_MEGABYTES
} OptionType;

/* See OptionRule in src/sources/declaration.ts. */
typedef struct OptionRule
{
	const char *name;
	OptionType	type;
	bool		required;
	/* A required option that may be left out when this one is given, or NULL. */
	char	   *replaces;
	/* Each is a Jsonb. */
	List	   *checks;
	/* "read" or "write" if the option names a folder in a store, and otherwise NULL. */
	char	   *store;
} OptionRule;

extern char *option_value(List *options, const char *name);
extern bool option_is_on(List *options, const char *name);
/* Both return a new list. */
extern List *with_option(List *options, const char *name, const char *value);
extern List *without_option(List *options, const char *name);

extern OptionRule *make_rule(const char *name, OptionType type);
/* `kind` is "server", "mapping", "table" or "import". */
extern List *rules_for(Jsonb *declaration, const char *kind);
extern OptionRule *rule_named(List *rules, const char *name);
/* Whether the option is given, or one that replaces it. */
extern bool has_option_for(List *options, List *rules, const char *name);
extern void check_options(List *options, List *rules);
extern _Noreturn void refuse_option_value(const char *name, const char *rule);
/* Adds a field for each option that has a rule, as a string, a boolean or a number by the rule's type. */
extern void append_declared_options(StringInfo json, List *options, List *rules);

/* ---- released.c: what release 0.1.0 left out of the catalog ---- */

/* The names of its formats, as C strings. */
extern List *released_formats(void);
/* NULL unless it had a wrapper of this name. */
extern Jsonb *released_declaration(const char *wrapper);

/* ---- declaration.c: what a wrapper declares about its source ---- */

/* The wrapper's option that holds its declaration. */
#define DECLARATION_OPTION "s3file_source"

/* NULL if the wrapper is not one of ours. */
extern Jsonb *declaration_of(ForeignDataWrapper *wrapper);
extern Jsonb *declaration_of_validator(Oid validator);
/* For a function that takes a server rather than a path. */
extern ForeignDataWrapper *wrapper_of_function(Oid function);
/* These two are about the wrapper s3file, whose servers give access to paths in a store. */
extern Jsonb *store_declaration(void);
extern bool is_store_server(ForeignServer *server);
/* NULL unless the server is a remote source's. */
extern Jsonb *remote_declaration(ForeignServer *server);

/* ---- access.c: who may read which paths, with which credentials ---- */

/* Both return the request's "store" object. With `missing_ok`, a refusal is NULL. */
extern char *store_of_server(ForeignServer *server, const char *path, Oid role, bool missing_ok);
extern char *store_for_path(const char *path, bool writing, bool missing_ok);
/* Like store_for_path, for a role other than the current one. */
extern char *store_for_role(const char *path, Oid role, bool writing, bool missing_ok);
extern List *mapping_of(ForeignServer *server, Oid role);
/* The path with a slash at its end. */
extern char *as_folder(const char *path);

/* ---- loaders.c: the installed functions ---- */

/* NAME for NAME_load and NAME_describe, FORMAT_AUTO for read and describe, and otherwise NULL. */
extern char *format_of_function(Oid function);
/* Whether the format, which may be NULL, is left for the sidecar to find. */
extern bool is_format_open(const char *format);
extern List *parameter_names(Oid function);
/* From 0, or -1 if the function has no such parameter. */
extern int	parameter_position(Oid function, const char *name);
/* A function that reads takes either a path, or a remote source's server. */
extern bool takes_path(Oid function);
/* Whether a function that reads is `read` or `describe`, which take any format. */
extern bool finds_format(Oid function);
/* The OIDs of the functions with this name in our schema. */
extern List *overloads_of(const char *name);
extern bool is_loader(Oid function);
/* These three give the overloads that return record. The first two give InvalidOid if there is none. */
extern Oid	loader_named(const char *name);
extern Oid	loader_of_format(const char *format);
extern List *file_loaders(void);
/* A type in our private schema. */
extern Oid	private_type(const char *name);

/* The version of the database's SQL objects, or NULL if it is the library's. */
extern char *outdated_version(void);
extern void require_updated(void);
#define OUTDATED_MESSAGE "this database has s3file %s, and the library is " S3FILE_VERSION ": run ALTER EXTENSION s3file UPDATE"

/* ---- privileges.c: who may call them ---- */

extern void require_execute(Oid function);
/* False for InvalidOid. */
extern bool may_execute(Oid function, Oid role);
/* The same for a function that reads a path, where PUBLIC's privilege may not count. */
extern bool may_use(Oid function, Oid role);
/* Checks what the current role needs besides EXECUTE on the function. With `missing_ok`, a refusal is false. */
extern bool check_reader(Oid function, bool missing_ok);
/* Likewise, for `read` or `describe` to read this format. */
extern bool check_format(Oid function, const char *format, bool missing_ok);
extern bool may_read_every_format(Oid function);
