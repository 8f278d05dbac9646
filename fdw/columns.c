/* The columns of a call or a table: those that a scan is to fill, and those that the sidecar finds. */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/heap.h"
#include "catalog/pg_namespace.h"
#include "funcapi.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "parser/parse_type.h"
#include "pgtime.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "s3file.h"

/* The columns of a function's row. Without `slots`, each is read into its own position. */
List *
columns_of_call(Input *input, TupleDesc row, const int *slots)
{
	List	   *names = input ? input->names : NIL;
	List	   *columns = NIL;

	if (names != NIL && list_length(names) != row->natts)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s has %d names, but %d columns are listed", SOURCE_NAMES, list_length(names), row->natts));
	for (int i = 0; i < row->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(row, i);
		char	   *label = NameStr(attribute->attname);

		columns = lappend(columns, make_column(names ? list_nth(names, i) : label, label,
											   attribute->atttypid, attribute->atttypmod, slots ? slots[i] : i));
	}
	return columns;
}

static void
name_the_column(void *column)
{
	/* A position would be one in the type's text, not in the query. */
	errposition(0);
	errcontext("the type of column \"%s\"", (char *) column);
}

void
resolve_type(const char *column, const char *text, Oid *type, int32 *typmod)
{
	ErrorContextCallback callback = {.previous = error_context_stack,.callback = name_the_column,.arg = (void *) column};

	error_context_stack = &callback;
	parse_type(text, type, typmod);
	if (type_aclcheck(*type, GetUserId(), ACL_USAGE) != ACLCHECK_OK)
		aclcheck_error_type(ACLCHECK_NO_PRIV, *type);
	CheckAttributeType(column, *type, get_typcollation(*type), NIL, 0);
	error_context_stack = callback.previous;
}

FoundColumn *
make_found_column(const char *name, const char *type, char *source_name)
{
	FoundColumn *column = palloc(sizeof(FoundColumn));

	/* PostgreSQL takes an empty name for a dropped column. */
	if (name[0] == '\0')
		raise_corrupt("a column with no name");
	column->name = pnstrdup(name, pg_mbcliplen(name, strlen(name), NAMEDATALEN - 1));
	column->source_name = source_name;
	resolve_type(column->name, type, &column->type, &column->typmod);
	return column;
}

Findings
find_columns(const char *route, const char *request)
{
	enum
	{
		FIELD_NAME, FIELD_TYPE, FIELD_SOURCE_NAME, FIELD_COUNT
	};
	Jsonb	   *header;
	List	   *rows = ask_with_header(route, request, FIELD_COUNT, &header);
	Findings	found = {.settled = json_member_text(header, SETTLED),.format = json_member_text(header, "format"),.header = header};
	ListCell   *cell;

	/* The sidecar has just looked at the files, so it now has a better estimate. */
	forget_estimates();
	if (rows == NIL || list_length(rows) > MaxHeapAttributeNumber)
		raise_corrupt("an impossible number of columns");
	foreach(cell, rows)
	{
		char	  **row = lfirst(cell);

		found.columns = lappend(found.columns, make_found_column(row[FIELD_NAME], row[FIELD_TYPE], row[FIELD_SOURCE_NAME]));
	}
	return found;
}

char *
found_format(Findings *found)
{
	if (found->format == NULL)
		raise_corrupt("no format");
	return found->format;
}

/* See Column in src/rows/column.ts. */
void
append_type(StringInfo json, Column *column)
{
	int32		typmod = column->typmod;
	Oid			type = getBaseTypeAndTypmod(column->type, &typmod);
	Oid			range = type_is_multirange(type) ? get_multirange_range(type) : type;
	HeapTuple	tuple;
	Form_pg_type form;

	if (OidIsValid(get_element_type(type)) && get_typlen(type) == -1)
	{
		json_text(json, "container", "array");
		type = getBaseType(get_element_type(type));
	}
	else if (type_is_range(range))
	{
		json_text(json, "container", "range");
		type = getBaseType(get_range_subtype(range));
	}
	tuple = SearchSysCache1(TYPEOID, ObjectIdGetDatum(type));
	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for type %u", type);
	form = (Form_pg_type) GETSTRUCT(tuple);
	json_text(json, "type", form->typnamespace == PG_CATALOG_NAMESPACE ? NameStr(form->typname) : "other");
	ReleaseSysCache(tuple);
	json_literal(json, "typmod", psprintf("%d", typmod));
	json_literal(json, "binary", takes_binary(column->type) ? "true" : "false");
	if (type != column->type && get_typtype(column->type) == TYPTYPE_DOMAIN)
		json_literal(json, "domain", "true");
}

StringInfo
scan_request(Input *input, List *columns)
{
	static const char *const inferred[] = {[INFERRED_NO] = "no",[INFERRED_STORED] = "stored",[INFERRED_FRESH] = "fresh"};
	StringInfo	json = makeStringInfo();
	long		offset;
	ListCell   *cell;

	appendStringInfoString(json, input->request);
	json_text(json, "inferred", inferred[input->inferred]);
	json_literal(json, "utc", pg_get_timezone_offset(session_timezone, &offset) && offset == 0 ? "true" : "false");
	json_literal(json, "columns", "[");
	foreach(cell, columns)
	{
		Column	   *column = lfirst(cell);

		json_comma(json);
		appendStringInfoChar(json, '{');
		json_text(json, "name", column->name);
		json_literal(json, "used", column->slot >= 0 ? "true" : "false");
		if (column->optional)
			json_text(json, "whenMissing", column->missing_value ? "value" : "null");
		append_type(json, column);
		appendStringInfoChar(json, '}');
	}
	appendStringInfoChar(json, ']');
	return json;
}

List *
columns_of_table(Relation relation, List *used)
{
	TupleDesc	desc = RelationGetDescr(relation);
	List	   *columns = NIL;

	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(desc, i);
		char	   *label = NameStr(attribute->attname);
		List	   *options;
		char	   *name;
		Column	   *column;

		if (attribute->attisdropped)
			continue;
		options = GetForeignColumnOptions(RelationGetRelid(relation), i + 1);
		name = option_value(options, "source_name");
		column = make_column(name ? name : label, label, attribute->atttypid, attribute->atttypmod,
							 list_member_int(used, 0) || list_member_int(used, i + 1) ? i : -1);
		column->not_null = attribute->attnotnull;
		column->missing_value = option_value(options, "missing_value");
		column->optional = column->missing_value || option_is_on(options, "optional");
		columns = lappend(columns, column);
	}
	return columns;
}

TupleDesc
row_of_function(RangeTblFunction *function)
{
	return BuildDescFromLists(function->funccolnames, function->funccoltypes, function->funccoltypmods, function->funccolcollations);
}
