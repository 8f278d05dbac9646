/*
 * s3file.ingest: lists a path, keeps the files that the table's history lacks,
 * and loads each run of files that fill the same columns with one scan. The
 * sidecar's side is src/server/ingest.ts.
 */
#include "postgres.h"

#include "access/table.h"
#include "executor/spi.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "rewrite/rewriteHandler.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "ingest.h"

#define FILES_PER_REQUEST 1000
#define FOLDER_MARK '='

/* The function's arguments. The options follow. */
enum
{
	ARG_TARGET,
	ARG_PATH,
	ARG_FORMAT,
	ARG_ON_CHANGE,
	ARG_OPTIONS
};

typedef struct Ingest
{
	Relation	table;
	/* All but the dropped and the generated ones. */
	List	   *attributes;
	/* Of every request. */
	char	   *members;
} Ingest;

static Relation
open_target(Oid relid)
{
	Relation	table;

	/* Before any lock is taken, and before history can tell the role anything. */
	if (pg_class_aclcheck(relid, GetUserId(), ACL_INSERT) != ACLCHECK_OK &&
		pg_attribute_aclcheck_all(relid, GetUserId(), ACL_INSERT, ACLMASK_ANY) != ACLCHECK_OK)
		aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_TABLE, get_rel_name(relid));
	table = table_open(relid, RowExclusiveLock);
	if (table->rd_rel->relkind != RELKIND_RELATION && table->rd_rel->relkind != RELKIND_PARTITIONED_TABLE)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE), errmsg("\"%s\" is not a table", RelationGetRelationName(table)));
	return table;
}

static List *
attributes_of(Relation table)
{
	TupleDesc	row = CreateTupleDescCopyConstr(RelationGetDescr(table));
	List	   *attributes = NIL;

	for (int i = 0; i < row->natts; i++)
		if (!TupleDescAttr(row, i)->attisdropped && !TupleDescAttr(row, i)->attgenerated)
			attributes = lappend(attributes, TupleDescAttr(row, i));
	return attributes;
}

/* See TableColumn in src/load/match.ts. */
static char *
table_member(Ingest *ingest)
{
	Oid			relid = RelationGetRelid(ingest->table);
	bool		may_set_all = pg_class_aclcheck(relid, GetUserId(), ACL_INSERT) == ACLCHECK_OK;
	StringInfo	json = makeStringInfo();
	ListCell   *cell;

	json_literal(json, "table", "[");
	foreach(cell, ingest->attributes)
	{
		Form_pg_attribute attribute = lfirst(cell);
		bool		optional = attribute->attidentity || build_column_default(ingest->table, attribute->attnum) != NULL ||
			!(may_set_all || pg_attribute_aclcheck(relid, attribute->attnum, GetUserId(), ACL_INSERT) == ACLCHECK_OK);

		json_comma(json);
		appendStringInfoChar(json, '{');
		json_text(json, "name", NameStr(attribute->attname));
		json_literal(json, "optional", optional ? "true}" : "false}");
	}
	appendStringInfoChar(json, ']');
	return json->data;
}

static char *
members_for(Ingest *ingest, List *files)
{
	StringInfo	json = makeStringInfo();
	ListCell   *cell;

	appendStringInfoString(json, ingest->members);
	json_literal(json, "files", "[");
	foreach(cell, files)
	{
		json_comma(json);
		appendStringInfoString(json, ((IngestFile *) lfirst(cell))->json);
	}
	appendStringInfoChar(json, ']');
	return json->data;
}

static List *
new_files(Ingest *ingest, const char *on_change)
{
	List	   *files = NIL;
	List	   *wanted = NIL;
	ListCell   *cell;

	foreach(cell, ask("ingest/list", ingest->members, 3))
	{
		char	  **row = lfirst(cell);
		IngestFile *file = palloc(sizeof(IngestFile));

		*file = (IngestFile) {.path = row[0],.version = row[1],.json = row[2]};
		files = lappend(files, file);
	}
	history_look_up(ingest->table, files);
	foreach(cell, files)
	{
		IngestFile *file = lfirst(cell);

		if (file->seen == SEEN_OTHER_VERSION && pg_strcasecmp(on_change, "error") == 0)
			ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
					errmsg("%s has changed since it was loaded into \"%s\"", file->path, RelationGetRelationName(ingest->table)),
					errhint("Pass on_change => 'append' to load all its rows again, or on_change => 'skip' to pass it over."));
		if (file->seen == SEEN_NEVER || (file->seen == SEEN_OTHER_VERSION && pg_strcasecmp(on_change, "append") == 0))
			wanted = lappend(wanted, file);
	}
	return wanted;
}

/* `fills` is such as "0 2 3=". */
static List *
filled_columns(Ingest *ingest, char *fills)
{
	List	   *columns = NIL;

	while (*fills != '\0')
	{
		char	   *start = fills;
		long		position = strtol(start, &fills, 10);
		Form_pg_attribute attribute;
		char	   *name;

		if (fills == start || position < 0 || position >= list_length(ingest->attributes) || list_length(columns) == list_length(ingest->attributes))
			raise_corrupt("a column that the table lacks");
		attribute = list_nth(ingest->attributes, position);
		name = NameStr(attribute->attname);
		columns = lappend(columns, make_column(*fills == FOLDER_MARK ? psprintf("%s%c", name, *fills++) : name, name,
											   attribute->atttypid, attribute->atttypmod, list_length(columns)));
	}
	return columns;
}

static void
load_run(Ingest *ingest, List *files, char *fills)
{
	MemoryContext run = AllocSetContextCreate(CurrentMemoryContext, "s3file ingest run", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(run);
	Source		source = {.members = members_for(ingest, files)};
	List	   *columns = filled_columns(ingest, fills);

	insert_files(ingest->table, reply_open("ingest/scan", scan_members(&source, columns)->data, false), columns, files);
	history_record(ingest->table, files);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(run);
}

static void
load_files(Ingest *ingest, List *files)
{
	List	   *matches = ask("ingest/match", psprintf("%s,%s", members_for(ingest, files), table_member(ingest)), 1);
	List	   *run = NIL;

	if (list_length(matches) != list_length(files))
		raise_corrupt("another number of files than was asked for");
	for (int i = 0; i < list_length(files); i++)
	{
		char	   *fills = *(char **) list_nth(matches, i);

		run = lappend(run, list_nth(files, i));
		if (i + 1 < list_length(files) && strcmp(fills, *(char **) list_nth(matches, i + 1)) == 0)
			continue;
		load_run(ingest, run, fills);
		run = NIL;
	}
}

static char *
text_argument(FunctionCallInfo fcinfo, int position, char *otherwise)
{
	return PG_ARGISNULL(position) ? otherwise : text_to_cstring(PG_GETARG_TEXT_PP(position));
}

PG_FUNCTION_INFO_V1(s3file_ingest);
Datum
s3file_ingest(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	char	   *path = text_argument(fcinfo, ARG_PATH, NULL);
	char	   *on_change = text_argument(fcinfo, ARG_ON_CHANGE, "error");
	StringInfo	members = makeStringInfo();
	Source		unused = {0};
	Ingest		ingest;
	List	   *files;
	List	   *some = NIL;
	ListCell   *cell;

	if (PG_ARGISNULL(ARG_TARGET) || path == NULL)
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED), errmsg("target and path must not be NULL"));
	if (pg_strcasecmp(on_change, "error") != 0 && pg_strcasecmp(on_change, "append") != 0 && pg_strcasecmp(on_change, "skip") != 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("on_change must be one of error, append, skip, not \"%s\"", on_change));
	PreventCommandIfReadOnly("s3file.ingest()");
	InitMaterializedSRF(fcinfo, 0);
	json_text(members, "path", path);
	json_text(members, "format", text_argument(fcinfo, ARG_FORMAT, NULL));
	json_literal(members, "store", store_for_path(path, false, false));
	append_arguments(&unused, members, fcinfo->flinfo->fn_oid, arguments_of(fcinfo), ARG_OPTIONS);
	ingest.members = members->data;
	ingest.table = open_target(PG_GETARG_OID(ARG_TARGET));
	ingest.attributes = attributes_of(ingest.table);

	SPI_connect();
	history_lock(ingest.table);
	files = new_files(&ingest, on_change);
	foreach(cell, files)
	{
		some = lappend(some, lfirst(cell));
		if (list_length(some) < FILES_PER_REQUEST && lnext(files, cell) != NULL)
			continue;
		load_files(&ingest, some);
		some = NIL;
	}
	foreach(cell, files)
	{
		IngestFile *file = lfirst(cell);
		Datum		values[] = {CStringGetTextDatum(file->path), CStringGetTextDatum(file->version), Int64GetDatum(file->rows)};
		bool		nulls[lengthof(values)] = {0};

		tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
	}
	SPI_finish();
	table_close(ingest.table, NoLock);
	return (Datum) 0;
}
