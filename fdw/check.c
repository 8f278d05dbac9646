/*
 * s3file.check: a row for each step from the extension to an object. The steps
 * up to the user mapping are made here, by the functions that a read calls. The
 * sidecar makes the others, in src/check/.
 *
 * Each runs in a subtransaction, and whatever error it raises becomes its row.
 */
#include "postgres.h"

#include "funcapi.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "s3file.h"
#include "access.h"
#include "builtin.h"
#include "subtransaction.h"

/* What psql has left of 80 columns, after the longest step and status. */
#define DETAIL_WIDTH 54

typedef enum Step
{
	STEP_SIDECAR,
	STEP_VERSIONS,
	STEP_SERVER,
	STEP_MAPPING,
	/* This one and those after it are the sidecar's. */
	STEP_CREDENTIALS,
	STEP_COUNT = STEP_CREDENTIALS + 7
} Step;

static const char *const step_names[STEP_COUNT] = {
	"sidecar", "versions", "server", "mapping", "credentials", "endpoint", "region", "clock", "list", "read", "version_id"
};

typedef enum Status
{
	/* A step has this until it is tried. */
	SKIPPED,
	PASSED,
	WARNED,
	FAILED
} Status;

static const char *const status_names[] = {"skipped", "ok", "warning", "failed"};

typedef struct Finding
{
	Status		status;
	/* Either may be NULL. */
	const char *detail;
	const char *hint;
} Finding;

typedef struct Check
{
	Oid			function;
	/* The arguments, which may be NULL. */
	char	   *path;
	char	   *server_name;

	/* Each is NULL until a step has found it. */
	char	   *sidecar_version;
	ForeignServer *server;
	char	   *store;

	Finding		findings[STEP_COUNT];
} Check;

/* ---- Steps that may fail ---- */

/* Returns the error that the work raised, or NULL. A cancel is not caught. */
static ErrorData *
attempt(void (*work) (void *), Check *check)
{
	MemoryContext context = AllocSetContextCreate(CurrentMemoryContext, "s3file check", ALLOCSET_SMALL_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	ErrorData  *error = in_subtransaction(work, check);

	MemoryContextSwitchTo(caller);
	/* This closes a connection to the sidecar that an error has left open. */
	if (error)
		MemoryContextDeleteChildren(context);
	if (error && error->sqlerrcode == ERRCODE_QUERY_CANCELED)
		ReThrowError(error);
	return error;
}

/* `remedy` serves if the error has no hint of its own. */
static Finding
failure_of(ErrorData *error, const char *remedy)
{
	char	   *detail = psprintf("%s.%s%s", error->message, error->detail ? " " : "", error->detail ? error->detail : "");

	if (strncmp(detail, "s3", 2) != 0)
		detail[0] = pg_ascii_toupper(detail[0]);
	return (Finding) {FAILED, detail, error->hint ? error->hint : remedy};
}

/* ---- The sidecar and the versions ---- */

#define SEE_LOG "Check the sidecar's log, and restart it."
#define SAME_VERSION "Install the same version of both, restart the sidecar, and start a new session."

static void
ask_version(void *arg)
{
	Check	   *check = arg;
	List	   *rows = ask("status", "", 1);

	if (rows == NIL)
		raise_corrupt("no version");
	check->sidecar_version = *(char **) linitial(rows);
}

static bool
sidecar_differs(Check *check)
{
	return strcmp(check->sidecar_version, S3FILE_VERSION) != 0;
}

static Finding
compare_versions(Check *check)
{
	char	   *outdated = outdated_version();
	char	   *detail = psprintf("Library %s, extension %s, sidecar %s.", S3FILE_VERSION, outdated ? outdated : S3FILE_VERSION,
								  check->sidecar_version ? check->sidecar_version : "unknown");

	if (check->sidecar_version && sidecar_differs(check))
		return (Finding) {WARNED, detail, SAME_VERSION};
	if (outdated)
		return (Finding) {WARNED, detail, "Run ALTER EXTENSION s3file UPDATE."};
	return (Finding) {check->sidecar_version ? PASSED : SKIPPED, detail};
}

static char *
sidecar_text(void)
{
	SidecarChoice choice = choose_sidecar();

	if (!may_describe_sidecar())
		return "It answers.";
	if (choice.is_builtin)
		return psprintf("The built-in one answers. It is used because %s.", choice.reason);
	return psprintf("A separate one answers at %s. It is used because %s.", choice.shown_url, choice.reason);
}

static void
check_sidecar(Check *check)
{
	ErrorData  *error = attempt(ask_version, check);
	bool		is_other_protocol = error && error->sqlerrcode == ERRCODE_PROTOCOL_VIOLATION;

	check->findings[STEP_SIDECAR] = error && !is_other_protocol ? failure_of(error, SEE_LOG) : (Finding) {PASSED, sidecar_text()};
	check->findings[STEP_VERSIONS] = is_other_protocol ? failure_of(error, SAME_VERSION) : compare_versions(check);
}

/* ---- The server and the mapping ---- */

/* As a foreign table on that server would be read. */
static void
use_named_server(Check *check)
{
	ForeignServer *server = GetForeignServerByName(check->server_name, false);

	if (!is_store_server(server))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE), errmsg("\"%s\" is not a server of the wrapper " S3FILE_WRAPPER, server->servername));
	if (check->path == NULL && server_aclcheck(server->serverid, GetUserId(), ACL_USAGE) != ACLCHECK_OK)
		aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_FOREIGN_SERVER, server->servername);
	if (check->path == NULL)
		check->path = as_folder(option_value(server->options, "scope"));
	server_admits(server, check->path, GetUserId(), false);
	check->server = server;
}

static void
choose_server(void *arg)
{
	Check	   *check = arg;

	check_reader(check->function, false);
	if (check->server_name)
		use_named_server(check);
	else if ((check->server = closest_server(check->path, GetUserId(), false)) == NULL)
		check->store = store_for_path(check->path, false, false);
}

static void
choose_mapping(void *arg)
{
	Check	   *check = arg;

	check->store = store_of_server(check->server, check->path, GetUserId(), false);
}

static char *
mapping_text(ForeignServer *server)
{
	char	   *role = GetUserNameFromId(GetUserId(), false);

	return has_mapping(server, GetUserId()) ? psprintf("The user mapping for \"%s\".", role) :
		has_mapping(server, InvalidOid) ? "The user mapping for PUBLIC." : psprintf("None, for \"%s\" or for PUBLIC.", role);
}

static void
check_access(Check *check)
{
	Finding    *server = &check->findings[STEP_SERVER];
	ErrorData  *error;

	if (check->path == NULL && check->server_name == NULL)
	{
		*server = (Finding) {SKIPPED, "No path was given.", "Pass one: s3file.check('s3://bucket/key')."};
		/* The sidecar's own settings, which a superuser gets where no server applies. */
		check->store = superuser() ? "{}" : NULL;
	}
	else if ((error = attempt(choose_server, check)) != NULL)
		*server = failure_of(error, "Check the arguments, and this role's privileges.");
	else if (check->server == NULL)
		*server = (Finding) {PASSED, "None applies. A superuser gets the sidecar's settings."};
	else
	{
		*server = (Finding) {PASSED, psprintf("\"%s\", with scope %s", check->server->servername, option_value(check->server->options, "scope"))};
		error = attempt(choose_mapping, check);
		check->findings[STEP_MAPPING] = error ? failure_of(error, "Check the options of the server and the user mapping.") :
			(Finding) {PASSED, mapping_text(check->server)};
	}
}

/* ---- The store ---- */

static void
append_denied_formats(StringInfo json)
{
	ListCell   *cell;

	json_literal(json, "denied_formats", "{");
	foreach(cell, file_loaders())
		if (!may_use(lfirst_oid(cell), GetUserId()))
			json_boolean(json, format_of_function(lfirst_oid(cell)), true);
	appendStringInfoChar(json, '}');
}

static Finding
finding_of(Jsonb *sent)
{
	char	   *status = json_member_text(sent, "status");

	for (int i = 0; status && i < lengthof(status_names); i++)
		if (strcmp(status, status_names[i]) == 0)
			return (Finding) {i, json_member_text(sent, "detail"), json_member_text(sent, "hint")};
	raise_corrupt("a malformed check");
}

static void
ask_about_store(void *arg)
{
	Check	   *check = arg;
	StringInfo	request = makeStringInfo();
	Finding		found[STEP_COUNT];
	Jsonb	   *header;

	json_text(request, "path", check->path);
	json_literal(request, "store", check->store);
	json_boolean(request, "superuser", superuser());
	append_denied_formats(request);
	ask_with_header("check", request->data, 0, &header);
	for (int step = STEP_CREDENTIALS; step < STEP_COUNT; step++)
		found[step] = finding_of(json_member_object(json_member_object(header, "findings"), step_names[step]));
	/* Nothing is kept of a reply that is wrong in part. */
	for (int step = STEP_CREDENTIALS; step < STEP_COUNT; step++)
		check->findings[step] = found[step];
}

static void
check_store(Check *check)
{
	ErrorData  *error = check->sidecar_version && check->store ? attempt(ask_about_store, check) : NULL;

	if (error && sidecar_differs(check))
		check->findings[STEP_VERSIONS] = (Finding) {FAILED, psprintf("%s That sidecar could not make the check.", compare_versions(check).detail), SAME_VERSION};
	else if (error)
		check->findings[STEP_SIDECAR] = failure_of(error, SEE_LOG);
}

/* ---- The rows ---- */

/* Breaks lines at a space; or else, in a long path, after a slash; or else anywhere. */
static void
append_wrapped(StringInfo out, const char *text)
{
	while (*text)
	{
		const char *end = text;
		const char *space = NULL;
		const char *slash = NULL;

		for (int width = 0; *end && (width += Max(pg_dsplen(end), 1)) <= DETAIL_WIDTH;)
		{
			end += pg_mblen(end);
			space = *end == ' ' ? end : space;
			slash = end[-1] == '/' ? end : slash;
		}
		if (*end)
			end = space ? space : slash ? slash : end;
		if (out->len > 0)
			appendStringInfoChar(out, '\n');
		appendBinaryStringInfo(out, text, end - text);
		text = end + (*end == ' ');
	}
}

/*
 * In a SECURITY DEFINER function, the findings are about the owner's servers and
 * files. As with an error, the caller gets the outcome, and the log gets the text.
 */
static Finding
withheld(Finding finding)
{
	if (finding.status != FAILED && finding.status != WARNED)
		return (Finding) {finding.status};
	log_withheld(finding.detail ? finding.detail : "", NULL, finding.hint);
	return (Finding) {finding.status, "The cause is in the server's log.",
	psprintf("Ask an administrator to look for \"s3file withheld\" from process %d.", MyProcPid)};
}

PG_FUNCTION_INFO_V1(s3file_check);
Datum
s3file_check(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	bool		is_withheld = GetOuterUserId() != GetUserId() && !superuser_arg(GetOuterUserId());
	Check		check = {
		.function = fcinfo->flinfo->fn_oid,
		.path = PG_ARGISNULL(0) ? NULL : text_to_cstring(PG_GETARG_TEXT_PP(0)),
		.server_name = PG_ARGISNULL(1) ? NULL : text_to_cstring(PG_GETARG_TEXT_PP(1))
	};

	InitMaterializedSRF(fcinfo, 0);
	if (result->setDesc->natts != 3)
		elog(ERROR, "unexpected result type");
	check_sidecar(&check);
	check_access(&check);
	check_store(&check);

	for (int step = 0; step < STEP_COUNT; step++)
	{
		Finding		finding = is_withheld ? withheld(check.findings[step]) : check.findings[step];
		StringInfo	detail = makeStringInfo();

		append_wrapped(detail, finding.detail ? finding.detail : "");
		append_wrapped(detail, finding.hint ? psprintf("Hint: %s", finding.hint) : "");
		tuplestore_putvalues(result->setResult, result->setDesc,
							 (Datum[]) {CStringGetTextDatum(step_names[step]), CStringGetTextDatum(status_names[finding.status]), CStringGetTextDatum(detail->data)},
							 (bool[]) {false, false, detail->len == 0});
	}
	return (Datum) 0;
}
