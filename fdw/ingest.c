/*
 * s3file.ingest: lists a path, keeps the files that the table's history lacks,
 * and loads each run of files that fill the same columns with one scan. The
 * sidecar's side is src/server/ingest.ts.
 *
 * Only FILES_PER_REQUEST files are in memory at a time, however many there are.
 */
#include "postgres.h"

#include "access/table.h"
#include "executor/executor.h"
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

/* The fields of a row of the listing. The queue keeps all but the last. */
enum
{
	LISTED_PATH,
	LISTED_VERSION,
	LISTED_JSON,
	LISTED_OTHER_PATH,
	LISTED_WIDTH
};
#define QUEUED_WIDTH LISTED_OTHER_PATH

typedef struct Ingest
{
	Relation	table;
	/* All but the dropped and the generated ones. */
	List	   *attributes;
	History    *history;
	const char *on_change;
	ReturnSetInfo *result;
	MemoryContext context;
	/* The fields that begin every request. The last is the object of options, which still lacks its closing brace. */
	char	   *request;
	/* What the feed's files have settled so far, or NULL. */
	char	   *settled;
	/* The files to load, as rows of the listing. */
	Tuplestorestate *queue;
	TupleTableSlot *queued;
} Ingest;

static Relation
open_target(Oid relid)
{
	Relation	table;

	/* Privileges are checked before any lock is taken, and before the history can tell the role anything. */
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

/* See TableColumn in src/ingest/match.ts. */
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

static StringInfo
common_request(Ingest *ingest)
{
	StringInfo	json = makeStringInfo();

	appendStringInfoString(json, ingest->request);
	json_text(json, SETTLED, ingest->settled);
	appendStringInfoChar(json, '}');
	return json;
}

static char *
request_for(Ingest *ingest, List *files)
{
	StringInfo	json = common_request(ingest);
	ListCell   *cell;

	json_literal(json, "files", "[");
	foreach(cell, files)
	{
		json_comma(json);
		appendStringInfoString(json, ((IngestFile *) lfirst(cell))->json);
	}
	appendStringInfoChar(json, ']');
	return json->data;
}

static IngestFile *
make_file(char *path, char *version, char *json, char *other_path)
{
	IngestFile *file = palloc(sizeof(IngestFile));

	*file = (IngestFile) {.path = path,.version = version,.json = json,.other_path = other_path};
	return file;
}

/* Up to FILES_PER_REQUEST of the listing's files, and NIL at its end. */
static List *
next_listed(RowStream *listing)
{
	List	   *files = NIL;
	char	  **row;

	while (list_length(files) < FILES_PER_REQUEST && (row = next_texts(listing, LISTED_WIDTH)) != NULL)
		files = lappend(files, make_file(row[LISTED_PATH], row[LISTED_VERSION], row[LISTED_JSON], row[LISTED_OTHER_PATH]));
	return files;
}

/* Up to FILES_PER_REQUEST of the queue's files, and NIL at its end. */
static List *
next_queued(Ingest *ingest)
{
	List	   *files = NIL;

	while (list_length(files) < FILES_PER_REQUEST && tuplestore_gettupleslot(ingest->queue, true, false, ingest->queued))
	{
		Datum	   *row = ingest->queued->tts_values;

		slot_getallattrs(ingest->queued);
		files = lappend(files, make_file(TextDatumGetCString(row[LISTED_PATH]), TextDatumGetCString(row[LISTED_VERSION]),
										 TextDatumGetCString(row[LISTED_JSON]), NULL));
	}
	ExecClearTuple(ingest->queued);
	return files;
}

static void
queue_if_new(Ingest *ingest, Reply *listing, IngestFile *file)
{
	if (file->seen == SEEN_OTHER_VERSION && pg_strcasecmp(ingest->on_change, "error") == 0)
		reply_fail(listing, ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
				   psprintf("%s has changed since it was loaded into \"%s\"", file->path, RelationGetRelationName(ingest->table)), NULL,
				   "Pass on_change => 'append' to load all its rows again, or on_change => 'skip' to pass it over.");
	if (file->seen == SEEN_NEVER || (file->seen == SEEN_OTHER_VERSION && pg_strcasecmp(ingest->on_change, "append") == 0))
	{
		Datum		values[] = {CStringGetTextDatum(file->path), CStringGetTextDatum(file->version), CStringGetTextDatum(file->json)};
		bool		nulls[QUEUED_WIDTH] = {0};

		tuplestore_putvalues(ingest->queue, ingest->queued->tts_tupleDescriptor, values, nulls);
	}
}

/* False if the history has files inside an object that the sidecar did not open. Only its contents can tell what is new. */
static bool
queue_listed(Ingest *ingest, MemoryContext chunk, bool opens_all)
{
	StringInfo	request = common_request(ingest);
	Reply	   *reply;
	RowStream  *listing;
	List	   *files;
	ListCell   *cell;
	bool		is_certain = true;

	json_boolean(request, "opensAll", opens_all);
	reply = reply_open("ingest/list", request->data, 0);
	listing = texts_open(reply, LISTED_WIDTH);
	for (MemoryContextSwitchTo(chunk); (files = next_listed(listing)) != NIL; MemoryContextReset(chunk))
	{
		if (!is_certain)
			continue;
		history_look_up(ingest->history, files);
		foreach(cell, files)
		{
			is_certain &= ((IngestFile *) lfirst(cell))->seen != SEEN_INSIDE;
			queue_if_new(ingest, reply, lfirst(cell));
		}
	}
	MemoryContextSwitchTo(ingest->context);
	return is_certain;
}

/* The listing ends before anything is loaded, so that a changed file stops the call early. */
static void
queue_new_files(Ingest *ingest, MemoryContext chunk)
{
	TupleDesc	row = CreateTemplateTupleDesc(QUEUED_WIDTH);

	for (int i = 0; i < QUEUED_WIDTH; i++)
		TupleDescInitEntry(row, i + 1, NULL, TEXTOID, -1, 0);
	ingest->queued = MakeSingleTupleTableSlot(row, &TTSOpsMinimalTuple);
	ingest->queue = tuplestore_begin_heap(false, false, work_mem);
	if (queue_listed(ingest, chunk, false))
		return;
	tuplestore_clear(ingest->queue);
	if (!queue_listed(ingest, chunk, true))
		raise_corrupt("an object that it was asked to open");
}

/* `fills` has the positions of the columns that a file fills, as in "0 2 3=". The mark is on one that a folder fills. */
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
	Input		input = {.request = request_for(ingest, files)};
	List	   *columns = filled_columns(ingest, fills);
	Reply	   *reply = reply_open("ingest/scan", scan_request(&input, columns)->data, 0);

	pins_watch(ingest->result->econtext->ecxt_estate, reply, common_request(ingest)->data);
	insert_files(ingest->table, reply, columns, files);
	history_record(ingest->history, files);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(run);
}

static void
keep_settled(Ingest *ingest, const char *settled)
{
	if (settled == NULL || (ingest->settled && strcmp(settled, ingest->settled) == 0))
		return;
	ingest->settled = MemoryContextStrdup(ingest->context, settled);
	history_settle(ingest->history, settled);
}

static void
load_files(Ingest *ingest, List *files)
{
	Jsonb	   *header;
	List	   *matches = ask_with_header("ingest/match", psprintf("%s,%s", request_for(ingest, files), table_member(ingest)), 1, &header);
	List	   *run = NIL;

	if (list_length(matches) != list_length(files))
		raise_corrupt("another number of files than was asked for");
	keep_settled(ingest, json_member_text(header, SETTLED));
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

static void
return_files(ReturnSetInfo *result, List *files)
{
	ListCell   *cell;

	foreach(cell, files)
	{
		IngestFile *file = lfirst(cell);
		Datum		values[] = {CStringGetTextDatum(file->path), CStringGetTextDatum(file->version), Int64GetDatum(file->rows)};
		bool		nulls[lengthof(values)] = {0};

		tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
	}
}

static void
load_new_files(Ingest *ingest)
{
	MemoryContext chunk = AllocSetContextCreate(ingest->context, "s3file ingest chunk", ALLOCSET_DEFAULT_SIZES);
	List	   *files;

	queue_new_files(ingest, chunk);
	for (MemoryContextSwitchTo(chunk); (files = next_queued(ingest)) != NIL; MemoryContextReset(chunk))
	{
		load_files(ingest, files);
		return_files(ingest->result, files);
	}
	MemoryContextSwitchTo(ingest->context);
	tuplestore_end(ingest->queue);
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
	char	   *path = text_argument(fcinfo, ARG_PATH, NULL);
	char	   *on_change = text_argument(fcinfo, ARG_ON_CHANGE, "error");
	StringInfo	request = makeStringInfo();
	Ingest		ingest = {.on_change = on_change,.result = (ReturnSetInfo *) fcinfo->resultinfo};

	if (PG_ARGISNULL(ARG_TARGET) || path == NULL)
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED), errmsg("target and path must not be NULL"));
	if (pg_strcasecmp(on_change, "error") != 0 && pg_strcasecmp(on_change, "append") != 0 && pg_strcasecmp(on_change, "skip") != 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("on_change must be one of error, append, skip, not \"%s\"", on_change));
	PreventCommandIfReadOnly("s3file.ingest()");
	InitMaterializedSRF(fcinfo, 0);
	json_text(request, "path", path);
	json_text(request, "format", text_argument(fcinfo, ARG_FORMAT, NULL));
	json_literal(request, "store", store_for_path(path, false, false));
	append_call_options(request, fcinfo->flinfo->fn_oid, arguments_of(fcinfo), ARG_OPTIONS, NULL);
	ingest.request = pnstrdup(request->data, request->len - 1);
	ingest.table = open_target(PG_GETARG_OID(ARG_TARGET));
	ingest.attributes = attributes_of(ingest.table);

	SPI_connect();
	ingest.context = CurrentMemoryContext;
	ingest.history = history_open(ingest.table, path);
	ingest.settled = history_settled(ingest.history);
	load_new_files(&ingest);
	SPI_finish();
	table_close(ingest.table, NoLock);
	return (Datum) 0;
}
