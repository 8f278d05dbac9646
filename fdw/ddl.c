/* Gives a foreign table that was defined with () the columns of its source. */
#include "postgres.h"

#include "catalog/namespace.h"
#include "commands/defrem.h"
#include "executor/spi.h"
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

char *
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
	Findings	found = find_columns("columns", input_of_table(table->relid, InvalidOid, false)->request);
	List	   *added = with_option(NIL, INFERRED, "true");
	char	   *name = quote_qualified_identifier(get_namespace_name(get_rel_namespace(table->relid)), get_rel_name(table->relid));
	StringInfo	columns = makeStringInfo();
	ListCell   *cell;

	/* The table keeps the format that its columns were inferred in. With `columns`, there may be no file yet. */
	if (is_store_server(server) && is_format_open(option_value(table->options, "format")) && option_value(table->options, "columns") == NULL)
		added = with_option(added, "format", found_format(&found));
	if (found.settled)
		added = with_option(added, SETTLED, found.settled);
	foreach(cell, found.columns)
		append_column_definition(columns, "ADD COLUMN ", lfirst(cell));
	execute_sql(psprintf("ALTER FOREIGN TABLE %s %s, OPTIONS (%s)", name, columns->data, option_list(added, table->options)), SPI_OK_UTILITY);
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
	bool		listed = option_value(table->options, "columns") || !(infers || option_is_on(table->options, INFERRED));

	if (infers && (is_store_server(server) || remote_declaration(server)))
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
