/* The SQL functions that return their rows all at once. */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_class.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "s3file.h"

static Input *
input_of(FunctionCallInfo fcinfo)
{
	return input_of_call(fcinfo->flinfo->fn_oid, arguments_of(fcinfo), false);
}

/* Fills a set-returning function's result with the sidecar's answer. */
static void
return_rows(FunctionCallInfo fcinfo, const char *route, const char *request)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;

	InitMaterializedSRF(fcinfo, 0);
	store_rows(result, rows_open(open_in_snapshots(result->econtext->ecxt_estate, route, request, 0), columns_of_call(NULL, result->setDesc, NULL)));
}

/* A loader that the streaming scan does not replace, such as one of several in ROWS FROM. */
PG_FUNCTION_INFO_V1(s3file_load);
Datum
s3file_load(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	Input	   *input;
	List	   *columns;

	if (result == NULL || !IsA(result, ReturnSetInfo) || result->expectedDesc == NULL)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED), errmsg("a loader belongs in the FROM clause"),
				errhint("Write SELECT * FROM s3file.read(...)."));
	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
	input = input_of(fcinfo);
	columns = columns_of_call(input, result->setDesc, NULL);
	store_rows(result, rows_open(open_pinned_scan(result->econtext->ecxt_estate, input, scan_request(input, columns), 0), columns));
	return (Datum) 0;
}

PG_FUNCTION_INFO_V1(s3file_describe);
Datum
s3file_describe(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	Input	   *input = input_of(fcinfo);
	RowStream  *stream;
	Datum		values[5];
	bool		nulls[5];

	InitMaterializedSRF(fcinfo, 0);
	if (result->setDesc->natts != lengthof(values))
		elog(ERROR, "unexpected result type");
	stream = rows_open(open_in_snapshots(result->econtext->ecxt_estate, "describe", input->request, 0),
					   columns_of_call(NULL, result->setDesc, NULL));
	while (rows_next(stream, values, nulls))
	{
		Oid			type;
		int32		typmod;

		if (nulls[0] || nulls[1])
			raise_corrupt("a NULL where a value is due");
		/* The type as PostgreSQL spells it. */
		resolve_type(TextDatumGetCString(values[0]), TextDatumGetCString(values[1]), &type, &typmod);
		values[1] = CStringGetTextDatum(format_type_with_typemod(type, typmod));
		tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
	}
	return (Datum) 0;
}

PG_FUNCTION_INFO_V1(s3file_list);
Datum
s3file_list(PG_FUNCTION_ARGS)
{
	return_rows(fcinfo, "list", input_of(fcinfo)->request);
	return (Datum) 0;
}

PG_FUNCTION_INFO_V1(s3file_snapshots);
Datum
s3file_snapshots(PG_FUNCTION_ARGS)
{
	/* A bare literal picks this overload, even if it is a table's name. */
	if (!PG_ARGISNULL(0) && strchr(text_to_cstring(PG_GETARG_TEXT_PP(0)), '/') == NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("\"%s\" is not an S3 path", text_to_cstring(PG_GETARG_TEXT_PP(0))),
				errhint("For a foreign table, cast its name: s3file.snapshots('sales.orders'::regclass)."));
	return_rows(fcinfo, "snapshots", input_of(fcinfo)->request);
	return (Datum) 0;
}

/* A history says more than the table's columns do, so it is only for a role that could read the source itself. */
PG_FUNCTION_INFO_V1(s3file_table_snapshots);
Datum
s3file_table_snapshots(PG_FUNCTION_ARGS)
{
	Oid			relid = PG_GETARG_OID(0);
	Relation	table;

	if (get_rel_relkind(relid) != RELKIND_FOREIGN_TABLE || !is_store_server(GetForeignServer(GetForeignTable(relid)->serverid)))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("%s is not a foreign table of the wrapper " S3FILE_WRAPPER, DatumGetCString(DirectFunctionCall1(regclassout, relid))));
	if (pg_class_aclcheck(relid, GetUserId(), ACL_SELECT) != ACLCHECK_OK)
		aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_FOREIGN_TABLE, get_rel_name(relid));
	table = table_open(relid, AccessShareLock);
	if (table_is_withheld(table, GetUserId()))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE), errmsg("permission denied for the snapshots of %s", get_rel_name(relid)),
				errdetail("They need USAGE on its server, and EXECUTE on the loader of its format."));
	return_rows(fcinfo, "snapshots", input_of_table(relid, InvalidOid, false)->request);
	table_close(table, NoLock);
	return (Datum) 0;
}

PG_FUNCTION_INFO_V1(s3file_fingerprint);
Datum
s3file_fingerprint(PG_FUNCTION_ARGS)
{
	List	   *rows = ask("fingerprint", input_of(fcinfo)->request, 1);

	if (rows == NIL)
		raise_corrupt("no fingerprint");
	PG_RETURN_TEXT_P(cstring_to_text(*(char **) linitial(rows)));
}

PG_FUNCTION_INFO_V1(s3file_progress);
Datum
s3file_progress(PG_FUNCTION_ARGS)
{
	return_rows(fcinfo, "progress", has_privs_of_role(GetUserId(), ROLE_PG_READ_ALL_STATS) ? "\"all\":true" : "\"all\":false");
	return (Datum) 0;
}

/* (reachable, versions_match, extension_version, sidecar_version, problem). It reports a failure rather than raising it. */
PG_FUNCTION_INFO_V1(s3file_status);
Datum
s3file_status(PG_FUNCTION_ARGS)
{
	ErrorData  *error;
	List	   *rows = ask_softly("status", "", 1, NULL, &error);
	char	   *version = rows ? *(char **) linitial(rows) : NULL;
	bool		reachable = error == NULL || error->sqlerrcode == ERRCODE_PROTOCOL_VIOLATION;
	char	   *outdated = outdated_version();
	char	   *row[] = {
		reachable ? "t" : "f",
		!reachable ? NULL : version && strcmp(version, S3FILE_VERSION) == 0 && !outdated ? "t" : "f",
		S3FILE_VERSION,
		version,
		error ? psprintf("%s%s%s", error->message, error->detail ? ". " : "", error->detail ? error->detail : "") :
		outdated ? psprintf(OUTDATED_MESSAGE, outdated) : NULL
	};
	TupleDesc	desc;

	if (get_call_result_type(fcinfo, NULL, &desc) != TYPEFUNC_COMPOSITE || desc->natts != lengthof(row))
		elog(ERROR, "unexpected result type");
	PG_RETURN_DATUM(HeapTupleGetDatum(BuildTupleFromCStrings(TupleDescGetAttInMetadata(desc), row)));
}
