/* What the event triggers share: finding out what a command did, and storing options on a foreign table. */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/reloptions.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/indexing.h"
#include "catalog/pg_foreign_table.h"
#include "commands/defrem.h"
#include "commands/event_trigger.h"
#include "executor/spi.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "s3file.h"

/* ---- The command ---- */

Node *
triggering_statement(FunctionCallInfo fcinfo)
{
	if (!CALLED_AS_EVENT_TRIGGER(fcinfo))
		elog(ERROR, "not fired by the event trigger manager");
	return ((EventTriggerData *) fcinfo->context)->parsetree;
}

DefElem *
option_change(AlterTableStmt *statement, const char *name)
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

void
execute_sql(const char *sql, int expected)
{
	if (SPI_execute(sql, false, 0) != expected)
		elog(ERROR, "could not run: %s", sql);
}

List *
selected_oids(const char *sql)
{
	List	   *oids = NIL;
	bool		isnull;

	execute_sql(sql, SPI_OK_SELECT);
	for (uint64 i = 0; i < SPI_processed; i++)
		oids = lappend_oid(oids, DatumGetObjectId(SPI_getbinval(SPI_tuptable->vals[i], SPI_tuptable->tupdesc, 1, &isnull)));
	return oids;
}

List *
relations_of_command(const char *kinds)
{
	return selected_oids(psprintf("SELECT DISTINCT objid FROM pg_catalog.pg_event_trigger_ddl_commands()"
								  " WHERE object_type OPERATOR(pg_catalog.=) ANY (%s)", quote_literal_cstr(kinds)));
}

Oid
table_of_command(void)
{
	List	   *tables = relations_of_command("{foreign table}");

	return tables ? linitial_oid(tables) : InvalidOid;
}

/* ---- Options ---- */

/*
 * This writes to the catalog rather than running ALTER. A command reaches tables
 * that its role may not name or alter, through a parent or by CASCADE; and an
 * ALTER in the owner's name would run other event triggers with the owner's rights.
 */
static void
store_option(Oid relid, Oid catalog_id, HeapTuple row, int position, const char *name, const char *value)
{
	Relation	catalog = table_open(catalog_id, RowExclusiveLock);
	DefElemAction action;
	Datum		options;
	bool		isnull;
	bool		exists;

	if (!HeapTupleIsValid(row))
		elog(ERROR, "cache lookup failed for the options of foreign table %u", relid);
	options = heap_getattr(row, position, RelationGetDescr(catalog), &isnull);
	options = isnull ? PointerGetDatum(NULL) : options;
	exists = option_value(untransformRelOptions(options), name) != NULL;
	action = value == NULL ? DEFELEM_DROP : exists ? DEFELEM_SET : DEFELEM_ADD;
	if (value || exists)
	{
		DefElem    *change = makeDefElemExtended(NULL, pstrdup(name), value ? (Node *) makeString(pstrdup(value)) : NULL, action, -1);

		options = transformGenericOptions(catalog_id, options, list_make1(change), InvalidOid);
		isnull = DatumGetPointer(options) == NULL;
		row = heap_modify_tuple_by_cols(row, RelationGetDescr(catalog), 1, &position, &options, &isnull);
		CatalogTupleUpdate(catalog, &row->t_self, row);
		CacheInvalidateRelcacheByRelid(relid);
		CommandCounterIncrement();
	}
	table_close(catalog, RowExclusiveLock);
}

void
set_table_option(Oid relid, const char *name, const char *value)
{
	store_option(relid, ForeignTableRelationId, SearchSysCacheCopy1(FOREIGNTABLEREL, ObjectIdGetDatum(relid)),
				 Anum_pg_foreign_table_ftoptions, name, value);
}

void
set_column_option(Oid relid, AttrNumber number, const char *name, const char *value)
{
	store_option(relid, AttributeRelationId, SearchSysCacheCopyAttNum(relid, number), Anum_pg_attribute_attfdwoptions, name, value);
}
