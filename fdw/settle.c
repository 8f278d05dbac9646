/*
 * What the files have proved about how they are to be read, such as the order of
 * day and month. Views and tables keep it as the option `settled`, so that a
 * later file cannot change their answers. Only the sidecar reads its text.
 */
#include "postgres.h"

#include "access/table.h"
#include "executor/spi.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "s3file.h"

char *
settle_softly(Source *source, List *columns)
{
	MemoryContext caller = CurrentMemoryContext;
	MemoryContext attempt;
	char	   *volatile settled = NULL;

	if (source == NULL || source->service)
		return NULL;
	attempt = AllocSetContextCreate(caller, "s3file attempt", ALLOCSET_SMALL_SIZES);
	(void) caught_sidecar_error();
	MemoryContextSwitchTo(attempt);
	PG_TRY();
	{
		Jsonb	   *header;

		ask_with_header("settle", scan_members(source, columns)->data, 0, &header);
		MemoryContextSwitchTo(caller);
		settled = json_member_text(header, SETTLED);
	}
	PG_CATCH();
	{
		/* If something is wrong with the files, a query will say so. */
		if (!caught_sidecar_error())
			PG_RE_THROW();
		MemoryContextSwitchTo(caller);
		FlushErrorState();
	}
	PG_END_TRY();
	MemoryContextDelete(attempt);
	return settled;
}

static List *
listed_columns(Oid relid)
{
	Relation	table = table_open(relid, AccessShareLock);
	List	   *columns = NIL;

	for (int i = 0; i < RelationGetDescr(table)->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(table), i);
		char	   *label = pstrdup(NameStr(attribute->attname));
		char	   *name = attribute->attisdropped ? NULL : option_value(GetForeignColumnOptions(relid, i + 1), "source_name");

		if (!attribute->attisdropped)
			columns = lappend(columns, make_column(name ? name : label, label, attribute->atttypid, attribute->atttypmod, i));
	}
	table_close(table, NoLock);
	return columns;
}

void
settle_table(Oid relid)
{
	ForeignTable *table = GetForeignTable(relid);
	char	   *settled;

	if (!is_our_server(GetForeignServer(table->serverid)) || option_value(table->options, SETTLED))
		return;
	if ((settled = settle_softly(source_of_table(relid, InvalidOid, true), listed_columns(relid))) != NULL)
		alter_table(relid, psprintf("OPTIONS (ADD " SETTLED " %s)", quote_literal_cstr(settled)));
}

/* The last change that an ALTER makes to a table option, or NULL. */
static DefElem *
change_of(AlterTableStmt *statement, const char *name)
{
	DefElem    *last = NULL;
	ListCell   *command;
	ListCell   *cell;

	foreach(command, statement->cmds)
		if (lfirst_node(AlterTableCmd, command)->subtype == AT_GenericOptions)
			foreach(cell, (List *) lfirst_node(AlterTableCmd, command)->def)
				if (strcmp(lfirst_node(DefElem, cell)->defname, name) == 0)
					last = lfirst(cell);
	return last;
}

PG_FUNCTION_INFO_V1(s3file_settle_again);
Datum
s3file_settle_again(PG_FUNCTION_ARGS)
{
	AlterTableStmt *statement = (AlterTableStmt *) triggering_statement(fcinfo);
	Oid			relid;

	/* A statement that sets `settled` too is obeyed. */
	if (!IsA(statement, AlterTableStmt) || change_of(statement, "path") == NULL || change_of(statement, SETTLED))
		PG_RETURN_VOID();
	SPI_connect();
	if (OidIsValid(relid = table_of_command()) && is_our_server(GetForeignServer(GetForeignTable(relid)->serverid)))
	{
		if (option_value(GetForeignTable(relid)->options, SETTLED))
			alter_table(relid, "OPTIONS (DROP " SETTLED ")");
		settle_table(relid);
	}
	SPI_finish();
	PG_RETURN_VOID();
}
