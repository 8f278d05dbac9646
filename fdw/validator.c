/*
 * Checks the options of servers, user mappings and foreign tables when they
 * are defined. A table's options are the loaders' arguments, so they are read
 * from the loaders' signatures. No message quotes a mapping's values.
 */
#include "postgres.h"

#include "access/reloptions.h"
#include "catalog/pg_attribute.h"
#include "catalog/pg_foreign_table.h"
#include "catalog/pg_user_mapping.h"
#include "commands/defrem.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/varlena.h"

#include "s3file.h"

static const KnownOption server_options[] = {
	{"scope", TEXTOID, true}, {"endpoint", TEXTOID}, {"region", TEXTOID},
	{"path_style", BOOLOID}, {"anonymous", BOOLOID}, {"writable", BOOLOID}, {"requester_pays", BOOLOID}, {NULL}
};
static const KnownOption mapping_options[] = {
	{"access_key_id", TEXTOID}, {"secret_access_key", TEXTOID}, {"session_token", TEXTOID}, {"role_arn", TEXTOID}, {NULL}
};
static const KnownOption column_options[] = {{"source_name", TEXTOID}, {"optional", BOOLOID}, {"missing_value", TEXTOID}, {NULL}};
static const KnownOption no_options[] = {{NULL}};

static _Noreturn void
refuse_name(const char *name, const KnownOption *known)
{
	const char *nearest = NULL;
	int			least = Max(2, strlen(name) / 3) + 1;
	StringInfoData all;

	initStringInfo(&all);
	for (; known->name; known++)
	{
		int			distance = varstr_levenshtein(name, strlen(name), known->name, strlen(known->name), 1, 1, 1, true);

		if (distance < least)
		{
			least = distance;
			nearest = known->name;
		}
		appendStringInfo(&all, "%s%s", all.len > 0 ? ", " : "", known->name);
	}
	ereport(ERROR, errcode(ERRCODE_FDW_INVALID_OPTION_NAME), errmsg("invalid option \"%s\"", name),
			nearest ? errhint("Perhaps you meant the option \"%s\".", nearest) :
			all.len > 0 ? errhint("The options here are %s.", all.data) : errhint("There are no options here."));
	pg_unreachable();
}

void
refuse_option_value(const char *name, const char *rule)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("option \"%s\" %s", name, rule));
	pg_unreachable();
}

void
check_options(List *options, const KnownOption *known)
{
	ListCell   *cell;

	foreach(cell, options)
	{
		DefElem    *option = lfirst(cell);
		char	   *value = defGetString(option);
		const KnownOption *match = known;
		bool		flag;

		while (match->name && strcmp(match->name, option->defname) != 0)
			match++;
		if (match->name == NULL)
			refuse_name(option->defname, known);
		if (match->type == BOOLOID && !parse_bool(value, &flag))
			refuse_option_value(match->name, "must be true or false");
		if (match->type == INT4OID && (value[0] == '\0' || value[strspn(value, "0123456789")] != '\0'))
			refuse_option_value(match->name, "must be a whole number");
	}
	for (; known->name; known++)
		if (known->required && option_value(options, known->name) == NULL)
			ereport(ERROR, errcode(ERRCODE_FDW_OPTION_NAME_NOT_FOUND), errmsg("option \"%s\" is required", known->name));
}

void
check_other_options(List *options, Oid catalog)
{
	check_options(options, catalog == AttributeRelationId ? column_options : no_options);
}

void
check_path_option(List *options, const char *name)
{
	char	   *path = option_value(options, name);

	if (path && (strncmp(path, "s3://", 5) != 0 || !isalnum((unsigned char) path[5]) ||
				 strspn(path + 5, LETTERS_AND_DIGITS "_.-") != strcspn(path + 5, "/")))
		refuse_option_value(name, "must be a path such as s3://bucket/folder/");
}

static void
check_server(List *options)
{
	char	   *endpoint = option_value(options, "endpoint");
	char	   *region = option_value(options, "region");
	char	   *scope;

	check_options(options, server_options);
	check_path_option(options, "scope");
	scope = psprintf("%s/", option_value(options, "scope"));
	if (strstr(scope, "/./") || strstr(scope, "/../"))
		refuse_option_value("scope", "must have no . or .. among its folders");
	if (endpoint && ((strncmp(endpoint, "http://", 7) != 0 && strncmp(endpoint, "https://", 8) != 0) ||
					 strpbrk(endpoint, "@?# ") || strcspn(strchr(endpoint, '/') + 2, ":/") == 0))
		refuse_option_value("endpoint", "must be an http or https URL, with no user or query");
	if (region && (region[0] == '\0' || region[strspn(region, LETTERS_AND_DIGITS "-")] != '\0'))
		refuse_option_value("region", "must be a name such as us-east-1");
}

/* PostgreSQL logs the statement that caused an error, and this one holds secrets. */
static void
hide_statement(void *arg)
{
	errhidestmt(true);
	errhidecontext(true);
}

void
check_secret_options(List *options, void (*check) (List *options))
{
	ErrorContextCallback callback = {.previous = error_context_stack,.callback = hide_statement};

	error_context_stack = &callback;
	check(options);
	error_context_stack = callback.previous;
}

static void
check_mapping(List *options)
{
	char	   *key = option_value(options, "access_key_id");
	ListCell   *cell;

	check_options(options, mapping_options);
	foreach(cell, options)
		if (defGetString(lfirst(cell))[0] == '\0' || strpbrk(defGetString(lfirst(cell)), "\r\n"))
			refuse_option_value(lfirst_node(DefElem, cell)->defname, "must be one line, and not empty");
	if ((key == NULL) != (option_value(options, "secret_access_key") == NULL))
		refuse_option_value(key ? "access_key_id" : "secret_access_key", key ? "needs secret_access_key" : "needs access_key_id");
	if (key == NULL && option_value(options, "session_token"))
		refuse_option_value("session_token", "needs access_key_id and secret_access_key");
	/* Any role with USAGE on a server may write its own mapping. */
	if (key == NULL && option_value(options, "role_arn") && !superuser())
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("only a superuser may set role_arn for the sidecar's own credentials"),
				errhint("Give access_key_id and secret_access_key to assume the role with."));
}

/* Adds a loader's arguments, apart from path and options. */
static KnownOption *
add_arguments(KnownOption *next, KnownOption *first, Oid loader)
{
	List	   *names = parameter_names(loader);
	Oid		   *types;
	int			count;

	get_func_signature(loader, &types, &count);
	for (int i = 1; i < count; i++)
	{
		KnownOption *same = first;

		while (same < next && strcmp(same->name, list_nth(names, i)) != 0)
			same++;
		if (same == next && types[i] != JSONBOID)
			*next++ = (KnownOption) {list_nth(names, i), types[i]};
	}
	return next;
}

/* Without a format, those of every format. */
static KnownOption *
table_options(const char *format)
{
	static const KnownOption own[] = {{"path", TEXTOID, true}, {"format", TEXTOID}, {"inferred", BOOLOID}, {SETTLED, TEXTOID},
	{DROPPED_COLUMNS, TEXTOID}};
	List	   *loaders = file_loaders();
	KnownOption *known = palloc0((lengthof(own) + list_length(loaders) * FUNC_MAX_ARGS + 1) * sizeof(KnownOption));
	KnownOption *next = known + lengthof(own);
	StringInfo	rule = makeStringInfo();
	ListCell   *cell;

	memcpy(known, own, sizeof(own));
	foreach(cell, loaders)
	{
		char	   *name = format_of_function(lfirst_oid(cell));

		if (format == NULL || pg_strcasecmp(format, FORMAT_AUTO) == 0 || pg_strcasecmp(format, name) == 0)
			next = add_arguments(next, known, lfirst_oid(cell));
		appendStringInfo(rule, "%s%s", rule->len == 0 ? "must be " : lnext(loaders, cell) ? ", " : " or ", name);
	}
	if (next == known + lengthof(own))
		refuse_option_value("format", rule->data);
	return known;
}

List *
options_for_format(List *options, const char *format)
{
	KnownOption *all = table_options(format);
	List	   *kept = NIL;
	ListCell   *cell;

	foreach(cell, options)
		for (KnownOption *known = all; known->name; known++)
			if (strcmp(known->name, lfirst_node(DefElem, cell)->defname) == 0)
				kept = lappend(kept, lfirst(cell));
	return kept;
}

void
check_table_options(List *options)
{
	ErrorData  *error;

	/* The option may be one that this release adds to the signatures. */
	if (list_length(options_for_format(options, option_value(options, "format"))) < list_length(options))
		require_updated();
	check_options(options, table_options(option_value(options, "format")));
	check_path_option(options, "path");

	/* Only the sidecar can judge the values. A dump must restore without it, though. */
	ask_softly("validate", request_of_options(options), 0, NULL, &error);
	if (error && error->sqlerrcode == ERRCODE_INVALID_PARAMETER_VALUE)
		ReThrowError(error);
}

PG_FUNCTION_INFO_V1(s3file_validator);
Datum
s3file_validator(PG_FUNCTION_ARGS)
{
	List	   *options = untransformRelOptions(PG_GETARG_DATUM(0));
	Oid			catalog = PG_GETARG_OID(1);

	if (catalog == ForeignServerRelationId)
		check_server(options);
	else if (catalog == UserMappingRelationId)
		check_secret_options(options, check_mapping);
	else if (catalog == ForeignTableRelationId)
		check_table_options(options);
	else
		check_other_options(options, catalog);
	PG_RETURN_VOID();
}
