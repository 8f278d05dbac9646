/* Foreign tables whose columns are inferred: those defined with (), and those of IMPORT FOREIGN SCHEMA. */
#include "postgres.h"

#include "catalog/namespace.h"
#include "commands/defrem.h"
#include "commands/event_trigger.h"
#include "executor/spi.h"
#include "foreign/fdwapi.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "s3file.h"

void
append_column_definition(StringInfo sql, const char *prefix, FoundColumn *column)
{
	appendStringInfo(sql, "%s%s%s %s", sql->len > 0 ? ", " : "", prefix, quote_identifier(column->name),
					 format_type_extended(column->type, column->typmod, FORMAT_TYPE_TYPEMOD_GIVEN | FORMAT_TYPE_FORCE_QUALIFY));
	/* Even where it is the column's own name, so that renaming the column does not lose its values. */
	appendStringInfo(sql, " OPTIONS (source_name %s)", quote_literal_cstr(column->source_name));
}

/* Each definition begins with `prefix`. */
static char *
column_definitions(Source *source, const char *prefix)
{
	StringInfoData sql;
	ListCell   *cell;

	initStringInfo(&sql);
	foreach(cell, find_columns(source))
		append_column_definition(&sql, prefix, lfirst(cell));
	return sql.data;
}

static void
execute(const char *sql, int expected)
{
	if (SPI_execute(sql, false, 0) != expected)
		elog(ERROR, "could not run: %s", sql);
}

static void
add_inferred_columns(Oid relid)
{
	ForeignTable *table = GetForeignTable(relid);
	ForeignServer *server = GetForeignServer(table->serverid);

	if (is_our_server(server) || is_redshift_server(server))
		execute(psprintf("ALTER FOREIGN TABLE %s %s, OPTIONS (%s inferred 'true')",
						 quote_qualified_identifier(get_namespace_name(get_rel_namespace(relid)), get_rel_name(relid)),
						 column_definitions(source_of_table(relid, InvalidOid, false), "ADD COLUMN "),
						 option_value(table->options, "inferred") ? "SET" : "ADD"), SPI_OK_UTILITY);
}

/* An event trigger, since that needs no preloading. It runs as whoever made the table. */
PG_FUNCTION_INFO_V1(s3file_infer_table);
Datum
s3file_infer_table(PG_FUNCTION_ARGS)
{
	CreateForeignTableStmt *statement;

	if (!CALLED_AS_EVENT_TRIGGER(fcinfo))
		elog(ERROR, "not fired by the event trigger manager");
	statement = (CreateForeignTableStmt *) ((EventTriggerData *) fcinfo->context)->parsetree;
	if (!IsA(statement, CreateForeignTableStmt) || statement->base.inhRelations != NIL)
		PG_RETURN_VOID();

	/* IF NOT EXISTS may have made nothing. */
	SPI_connect();
	execute("SELECT c.oid FROM pg_catalog.pg_event_trigger_ddl_commands() d, pg_catalog.pg_class c"
			" WHERE d.object_type OPERATOR(pg_catalog.=) 'foreign table' AND c.oid OPERATOR(pg_catalog.=) d.objid"
			" AND c.relnatts OPERATOR(pg_catalog.=) 0", SPI_OK_SELECT);
	if (SPI_processed > 0)
	{
		bool		isnull;

		add_inferred_columns(DatumGetObjectId(SPI_getbinval(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, 1, &isnull)));
	}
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
	return lcons(makeDefElem("path", (Node *) makeString(pstrdup(path)), -1), list_copy(options));
}

static void
name_the_table(void *name)
{
	errcontext("inferring the columns of table \"%s\", which EXCEPT can leave out", (char *) name);
}

static char *
format_of(Source *source)
{
	List	   *rows = ask("format", source->members, 1);

	if (rows == NIL)
		raise_corrupt("no format");
	return ((char **) linitial(rows))[0];
}

static char *
table_definition(ForeignServer *server, char *name, List *options)
{
	ErrorContextCallback callback = {.previous = error_context_stack,.callback = name_the_table,.arg = name};
	StringInfoData sql;
	ListCell   *cell;

	error_context_stack = &callback;
	if (option_value(options, "format") == NULL && list_length(options) > 1)
		options = options_for_format(options, format_of(source_of_options(server, options, InvalidOid, false)));
	initStringInfo(&sql);
	appendStringInfo(&sql, "CREATE FOREIGN TABLE %s (%s) SERVER %s OPTIONS (", quote_identifier(name),
					 column_definitions(source_of_options(server, options, InvalidOid, false), ""), quote_identifier(server->servername));
	foreach(cell, options)
		appendStringInfo(&sql, "%s %s, ", quote_identifier(lfirst_node(DefElem, cell)->defname), quote_literal_cstr(defGetString(lfirst(cell))));
	appendStringInfoString(&sql, "inferred 'true')");
	error_context_stack = callback.previous;
	return sql.data;
}

/* The remote schema is a folder under the scope. The statement's options go to every table whose format takes them. */
List *
import_schema(ImportForeignSchemaStmt *statement, Oid serverid)
{
	ForeignServer *server = GetForeignServer(serverid);
	char	   *scope = as_folder(option_value(server->options, "scope"));
	char	   *folder = strcmp(statement->remote_schema, ".") == 0 ? scope : as_folder(psprintf("%s%s", scope, statement->remote_schema));
	List	   *commands = NIL;
	ListCell   *cell;

	if (option_value(statement->options, "path") || option_value(statement->options, "inferred"))
		ereport(ERROR, errcode(ERRCODE_FDW_INVALID_OPTION_NAME), errmsg("IMPORT FOREIGN SCHEMA sets the options \"path\" and \"inferred\" itself"));
	check_table_options(with_path(statement->options, folder));
	foreach(cell, ask("tables", source_of_options(server, with_path(statement->options, folder), InvalidOid, false)->members, 2))
	{
		char	  **table = lfirst(cell);

		if (IsImportableForeignTable(table[0], statement))
			commands = lappend(commands, table_definition(server, table[0], with_path(statement->options, table[1])));
	}
	return commands;
}
