/*
 * All reads of an object in one statement see one version of it, or the
 * statement fails with 40001.
 *
 * The statement keeps a digest of the version of every object that it has begun
 * to read, and checks each later read against it. That is the guarantee. It
 * also sends the sidecar what an earlier scan of the same path saw, so that the
 * old version is read if the bucket still has it.
 *
 * A statement is the outermost query that is running, with everything that it
 * calls. DO and CALL are not queries, so each query in them is a statement.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "executor/executor.h"
#include "tcop/pquery.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "s3file.h"

/* Paths after this many are only checked, so a change is an error even in a bucket with versioning. */
#define MAX_PINS 1000

typedef struct Version
{
	uint64		name;
	uint32		digest;
	char		status;
} Version;

#define SH_PREFIX versions
#define SH_ELEMENT_TYPE Version
#define SH_KEY_TYPE uint64
#define SH_KEY name
#define SH_HASH_KEY(table, key) ((uint32) (key))
#define SH_EQUAL(table, a, b) ((a) == (b))
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

/* The "pin" member of a scan's header, to be sent with later scans of the same input. */
typedef struct Pin
{
	char	   *input;
	char	   *json;
} Pin;

typedef struct Statement
{
	MemoryContext context;
	int			holders;
	versions_hash *versions;
	List	   *pins;
	/* The paths that it has exported to. */
	List	   *exports;
} Statement;

/* A query that uses a statement's pins, known by its memory. A cursor may outlive the statement that opened it. */
typedef struct Holder
{
	dlist_node	link;
	MemoryContext query;
	Statement  *statement;
	MemoryContextCallback cleanup;
} Holder;

/* What one reply's files are checked against. */
typedef struct Watch
{
	Statement  *statement;
	/* One path names different objects in different stores. */
	const char *endpoint;
} Watch;

/* ---- Which statement is running ---- */

static dlist_head holders = DLIST_STATIC_INIT(holders);
static EState *outermost_query;

/* The statement that loaded this library was already running, so the hooks missed it. */
static Portal loading_portal;

static ExecutorRun_hook_type next_run_hook;
static ExecutorFinish_hook_type next_finish_hook;

static void
run_query(QueryDesc *query, EXECUTOR_RUN_PARAMETERS)
{
	EState	   *outer = outermost_query;

	outermost_query = outer ? outer : query->estate;
	PG_TRY();
	{
		(next_run_hook ? next_run_hook : standard_ExecutorRun) (query, EXECUTOR_RUN_ARGUMENTS);
	}
	PG_FINALLY();
	{
		outermost_query = outer;
	}
	PG_END_TRY();
}

/* AFTER triggers run here. */
static void
finish_query(QueryDesc *query)
{
	EState	   *outer = outermost_query;

	outermost_query = outer ? outer : query->estate;
	PG_TRY();
	{
		(next_finish_hook ? next_finish_hook : standard_ExecutorFinish) (query);
	}
	PG_FINALLY();
	{
		outermost_query = outer;
	}
	PG_END_TRY();
}

static void
forget_portal(void *unused)
{
	loading_portal = NULL;
}

void
install_pins(void)
{
	static MemoryContextCallback cleanup = {.func = forget_portal};

	next_run_hook = ExecutorRun_hook;
	ExecutorRun_hook = run_query;
	next_finish_hook = ExecutorFinish_hook;
	ExecutorFinish_hook = finish_query;
	if (ActivePortal && ActivePortal->commandTag != CMDTAG_DO && ActivePortal->commandTag != CMDTAG_CALL)
	{
		loading_portal = ActivePortal;
		MemoryContextRegisterResetCallback(loading_portal->portalContext, &cleanup);
	}
}

static void
release_statement(void *arg)
{
	Holder	   *holder = arg;

	dlist_delete(&holder->link);
	if (--holder->statement->holders == 0)
		MemoryContextDelete(holder->statement->context);
}

static Statement *
make_statement(void)
{
	MemoryContext context = AllocSetContextCreate(TopMemoryContext, "s3file pins", ALLOCSET_SMALL_SIZES);
	Statement  *statement = MemoryContextAllocZero(context, sizeof(Statement));

	statement->context = context;
	statement->versions = versions_create(context, 16, NULL);
	return statement;
}

/* A query stays with the statement in which it first read. */
static Statement *
statement_held_by(MemoryContext query, MemoryContext outermost)
{
	dlist_iter	iterator;
	Holder	   *holder;

	dlist_foreach(iterator, &holders)
	{
		holder = dlist_container(Holder, link, iterator.cur);
		if (holder->query == query)
			return holder->statement;
	}
	holder = MemoryContextAlloc(query, sizeof(Holder));
	*holder = (Holder) {.query = query,.cleanup = {.func = release_statement,.arg = holder}};
	holder->statement = query == outermost ? make_statement() : statement_held_by(outermost, outermost);
	holder->statement->holders++;
	dlist_push_head(&holders, &holder->link);
	MemoryContextRegisterResetCallback(query, &holder->cleanup);
	return holder->statement;
}

static Statement *
statement_of(EState *estate)
{
	while (estate->es_epq_active)
		estate = estate->es_epq_active->parentestate;
	if (loading_portal && loading_portal->status == PORTAL_ACTIVE)
		return statement_held_by(estate->es_query_cxt, loading_portal->portalContext);
	return statement_held_by(estate->es_query_cxt, (outermost_query ? outermost_query : estate)->es_query_cxt);
}

/* ---- A statement's own exports ---- */

void
pins_note_export(EState *estate, const char *path)
{
	Statement  *statement = statement_of(estate);
	MemoryContext caller = MemoryContextSwitchTo(statement->context);

	statement->exports = lappend(statement->exports, pstrdup(path));
	MemoryContextSwitchTo(caller);
}

/* Whether the path is the export's file, or lies in its folder, or is a folder or a glob that may reach it. */
static bool
may_overlap(const char *export, const char *path)
{
	size_t		length = strlen(export);
	size_t		literal = strcspn(path, "*?[{");
	bool		names_many = path[literal] != '\0' || (literal > 0 && path[literal - 1] == '/');

	if (strncmp(export, path, length) == 0 && (export[length - 1] == '/' || path[length] == '/' || path[length] == '\0'))
		return true;
	return names_many && strncmp(export, path, literal) == 0;
}

/* A statement sees what it has exported itself, so each such export gives the path a new name, which has no pin yet. */
static char *
name_of(Watch *watch, const char *kind, const char *path)
{
	int			exports = 0;
	ListCell   *cell;

	foreach(cell, watch->statement->exports)
		exports += may_overlap(lfirst(cell), path);
	return psprintf("%s %d %s %s", kind, exports, watch->endpoint, path);
}

/* ---- Versions ---- */

static void
require_same_version(Watch *watch, Reply *reply, const char *name, const char *path, const char *version)
{
	uint32		digest = hash_bytes((const unsigned char *) version, strlen(version));
	bool		found;
	Version    *first = versions_insert(watch->statement->versions,
										hash_bytes_extended((const unsigned char *) name, strlen(name), 0), &found);

	if (!found)
		first->digest = digest;
	else if (first->digest != digest)
		reply_fail(reply, ERRCODE_T_R_SERIALIZATION_FAILURE, psprintf("%s has changed since this statement first read it", path),
				   NULL, "Run the statement again.");
}

static void
check_file(Reply *reply, const char *version)
{
	char	   *name = name_of(reply->on_file_argument, "object", reply->path);

	require_same_version(reply->on_file_argument, reply, name, reply->path, version);
	pfree(name);
}

static Watch *
make_watch(EState *estate, Jsonb *request)
{
	Watch	   *watch = palloc(sizeof(Watch));
	char	   *endpoint = json_member_text(json_member_object(request, "store"), "endpoint");

	*watch = (Watch) {statement_of(estate), endpoint ? endpoint : ""};
	return watch;
}

void
pins_watch(EState *estate, Reply *reply, const char *request)
{
	reply->on_file = check_file;
	reply->on_file_argument = make_watch(estate, json_of_fields(request));
}

/* ---- Scans ---- */

/* An option is a string, unless it came in the jsonb argument. */
static bool
is_on(Jsonb *options, const char *name)
{
	JsonbValue *flag = json_member(options, name, jbvBool);
	char	   *text = json_member_text(options, name);
	bool		on;

	return flag ? flag->val.boolean : text && parse_bool(text, &on) && on;
}

static char *
find_pin(Statement *statement, const char *input)
{
	ListCell   *cell;

	foreach(cell, statement->pins)
		if (strcmp(((Pin *) lfirst(cell))->input, input) == 0)
			return ((Pin *) lfirst(cell))->json;
	return NULL;
}

static void
keep_pin(Statement *statement, const char *input, Jsonb *json)
{
	MemoryContext caller = MemoryContextSwitchTo(statement->context);
	Pin		   *pin = palloc(sizeof(Pin));

	*pin = (Pin) {pstrdup(input), JsonbToCString(NULL, &json->root, VARSIZE(json))};
	statement->pins = lappend(statement->pins, pin);
	MemoryContextSwitchTo(caller);
}

Reply *
open_pinned_scan(EState *estate, Input *input, StringInfo request, int flags)
{
	Jsonb	   *fields = json_of_fields(input->request);
	Jsonb	   *options = json_member_object(fields, "options");
	char	   *version_id = json_member_text(options, "version_id");
	bool		manifest = is_on(options, "manifest");
	Watch	   *watch;
	char	   *pin_name;
	char	   *sent;
	Reply	   *reply;
	Jsonb	   *pin;
	char	   *fingerprint;

	/* Other services have no objects, and a call that names a version reads that one. */
	if (!input->in_store || (version_id && !manifest))
		return reply_open("scan", request->data, flags);

	watch = make_watch(estate, fields);
	pin_name = name_of(watch, manifest ? psprintf("manifest %s", version_id ? version_id : "") : "input", input->path);
	if ((sent = find_pin(watch->statement, pin_name)) != NULL)
		json_literal(request, "pin", sent);
	reply = reply_open("scan", request->data, flags);
	reply->on_file = check_file;
	reply->on_file_argument = watch;

	/* Only an pin_name that was listed whole has a fingerprint. */
	pin = json_member_object(reply->header, "pin");
	if ((fingerprint = json_member_text(pin, "fingerprint")) == NULL)
		return reply;
	require_same_version(watch, reply, pin_name, input->path, fingerprint);
	if (sent == NULL && list_length(watch->statement->pins) < MAX_PINS)
		keep_pin(watch->statement, pin_name, pin);
	return reply;
}
