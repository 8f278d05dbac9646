/* Foreign tables whose columns are inferred: those defined with (), and those of IMPORT FOREIGN SCHEMA. */
#include "postgres.h"

#include "catalog/namespace.h"
#include "commands/defrem.h"
#include "executor/spi.h"
#include "foreign/fdwapi.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "s3file.h"

void
append_column_definition(StringInfo sql, const char *prefix, FoundColumn *column)
{
	appendStringInfo(sql, "%s%s%s %s", sql->len > 0 ? ", " : "", prefix, quote_identifier(column->name),
					 format_type_extended(column->type, column->typmod, FORMAT_TYPE_TYPEMOD_GIVEN | FORMAT_TYPE_FORCE_QUALIFY));
	/* Even where it is the column's own name, so that renaming the column does not lose its values. */
	appendStringInfo(sql, " OPTIONS (source_name %s)", quote_literal_cstr(column->source_name));
}

static DefElem *
make_option(char *name, const char *value)
{
	return makeDefElem(name, (Node *) makeString(pstrdup(value)), -1);
}

/* Each definition begins with `prefix`. If the files settle something, it is added to `*found`. */
static char *
column_definitions(Input *input, const char *prefix, List **found)
{
	StringInfoData sql;
	char	   *settled;
	ListCell   *cell;

	initStringInfo(&sql);
	foreach(cell, find_columns("columns", input->request, &settled))
		append_column_definition(&sql, prefix, lfirst(cell));
	if (settled)
		*found = lappend(*found, make_option(SETTLED, settled));
	return sql.data;
}

static bool
lacks_format(List *options)
{
	char	   *format = option_value(options, "format");

	return format == NULL || pg_strcasecmp(format, FORMAT_AUTO) == 0;
}

static List *
with_option(List *options, char *name, const char *value)
{
	List	   *others = NIL;
	ListCell   *cell;

	foreach(cell, options)
		if (strcmp(lfirst_node(DefElem, cell)->defname, name) != 0)
			others = lappend(others, lfirst(cell));
	return lappend(others, make_option(name, value));
}

/* The list within OPTIONS (...). For an ALTER, `existing` says which are set rather than added. */
static char *
option_list(List *options, List *existing)
{
	StringInfoData sql;
	ListCell   *cell;

	initStringInfo(&sql);
	foreach(cell, options)
	{
		char	   *name = lfirst_node(DefElem, cell)->defname;

		appendStringInfo(&sql, "%s%s%s %s", sql.len > 0 ? ", " : "", option_value(existing, name) ? "SET " : "",
						 quote_identifier(name), quote_literal_cstr(defGetString(lfirst(cell))));
	}
	return sql.data;
}

static void
add_inferred_columns(ForeignTable *table, ForeignServer *server)
{
	Input	   *input = input_of_table(table->relid, InvalidOid, false);
	List	   *found = list_make1(make_option("inferred", "true"));
	char	   *name = quote_qualified_identifier(get_namespace_name(get_rel_namespace(table->relid)), get_rel_name(table->relid));
	char	   *columns;

	/* The table keeps the format that its columns were inferred in. With `columns`, there may be no file yet. */
	if (is_our_server(server) && lacks_format(table->options) && option_value(table->options, "columns") == NULL)
	{
		char	   *format = find_format(input, false);

		input = input_of_options(server, with_option(table->options, "format", format), InvalidOid, false);
		found = lappend(found, make_option("format", format));
	}
	columns = column_definitions(input, "ADD COLUMN ", &found);
	execute_sql(psprintf("ALTER FOREIGN TABLE %s %s, OPTIONS (%s)", name, columns, option_list(found, table->options)), SPI_OK_UTILITY);
}

static bool
has_no_columns(Oid relid)
{
	return !SearchSysCacheExists2(ATTNUM, ObjectIdGetDatum(relid), Int16GetDatum(1));
}

static void
complete_table(ForeignTable *table, bool inherits)
{
	ForeignServer *server = GetForeignServer(table->serverid);
	bool		infers = !inherits && has_no_columns(table->relid);
	bool		listed = option_value(table->options, "columns") || !(infers || option_is_on(table->options, "inferred"));

	if (infers && (is_our_server(server) || is_redshift_server(server)))
		add_inferred_columns(table, server);
	if (listed)
		settle_table(table->relid);
}

/* An event trigger, since that needs no preloading. It runs as whoever made the table. */
PG_FUNCTION_INFO_V1(s3file_infer_table);
Datum
s3file_infer_table(PG_FUNCTION_ARGS)
{
	CreateForeignTableStmt *statement = (CreateForeignTableStmt *) triggering_statement(fcinfo);
	Oid			relid;

	if (!IsA(statement, CreateForeignTableStmt))
		PG_RETURN_VOID();
	SPI_connect();
	/* IF NOT EXISTS may have made nothing. */
	if (OidIsValid(relid = table_of_command()))
		complete_table(GetForeignTable(relid), statement->base.inhRelations != NIL);
	SPI_finish();
	PG_RETURN_VOID();
}

static char *
as_folder(const char *path)
{
	return psprintf("%s%s", path, path[0] != '\0' && path[strlen(path) - 1] == '/' ? "" : "/");
}

static List *
with_path(List *options, const char *path)
{
	return lcons(make_option("path", path), list_copy(options));
}

static void
name_the_table(void *name)
{
	errcontext("inferring the columns of table \"%s\", which EXCEPT can leave out", (char *) name);
}

static char *
table_definition(ForeignServer *server, char *name, List *options)
{
	ErrorContextCallback callback = {.previous = error_context_stack,.callback = name_the_table,.arg = name};
	char	   *columns;

	error_context_stack = &callback;
	if (lacks_format(options))
	{
		char	   *format = find_format(input_of_options(server, options, InvalidOid, false), false);

		options = with_option(options_for_format(options, format), "format", format);
	}
	columns = column_definitions(input_of_options(server, options, InvalidOid, false), "", &options);
	error_context_stack = callback.previous;
	return psprintf("CREATE FOREIGN TABLE %s (%s) SERVER %s OPTIONS (%s, inferred 'true')", quote_identifier(name), columns,
					quote_identifier(server->servername), option_list(options, NIL));
}

/* The remote schema is a folder under the scope. The statement's options go to every table whose format takes them. */
List *
import_schema(ImportForeignSchemaStmt *statement, Oid serverid)
{
	ForeignServer *server = GetForeignServer(serverid);
	char	   *scope = as_folder(is_our_server(server) ? option_value(server->options, "scope") : "");
	char	   *folder = strcmp(statement->remote_schema, ".") == 0 ? scope : as_folder(psprintf("%s%s", scope, statement->remote_schema));
	List	   *commands = NIL;
	ListCell   *cell;

	if (!is_our_server(server))
		return redshift_import(statement, serverid);
	if (option_value(statement->options, "path") || option_value(statement->options, "inferred") || option_value(statement->options, SETTLED))
		ereport(ERROR, errcode(ERRCODE_FDW_INVALID_OPTION_NAME), errmsg("IMPORT FOREIGN SCHEMA sets the options \"path\", \"inferred\" and \"settled\" itself"));
	check_table_options(with_path(statement->options, folder));
	foreach(cell, ask("tables", input_of_options(server, with_path(statement->options, folder), InvalidOid, false)->request, 2))
	{
		char	  **table = lfirst(cell);

		if (IsImportableForeignTable(table[0], statement))
			commands = lappend(commands, table_definition(server, table[0], with_path(statement->options, table[1])));
	}
	return commands;
}
