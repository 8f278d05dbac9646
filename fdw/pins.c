/*
 * All reads of an object in one statement see one version of it, or the
 * statement fails with 40001.
 *
 * The statement keeps a digest of the version of every object that it has begun
 * to read, and checks each later read against it. That is the guarantee. It
 * also sends the sidecar what an earlier scan of the same path saw, so that the
 * old version is read if the bucket still has it.
 *
 * A parallel worker has a statement of its own. It is told the leader's pins and
 * exports through a log in shared memory, and reports there what it reads. The
 * leader checks those versions before its query ends.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "common/hashfn.h"
#include "utils/builtins.h"

#include "s3file.h"
#include "pins.h"
#include "shared_log.h"
#include "statement.h"

/* Paths after this many are only checked, so a change is an error even in a bucket with versioning. */
#define MAX_PINS 1000
#define INITIAL_VERSIONS 16
#define RUN_AGAIN "Run the statement again."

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

/* The "pin" field of a scan's header, to be sent with later scans of the same input. */
typedef struct Pin
{
	char	   *input;
	char	   *json;
} Pin;

/* One process's end of the log that the processes below a Gather share. */
typedef struct Exchange
{
	dlist_node	link;
	SharedLog	log;
	MemoryContextCallback cleanup;
} Exchange;

#define log_at(iterator) (&dlist_container(Exchange, link, (iterator).cur)->log)

/* The kinds of the log's entries: a path; a pin's input and its JSON, one after the other; and a Version. */
enum
{
	LOGGED_EXPORT,
	LOGGED_PIN,
	LOGGED_VERSION
};

/* What one reply's files are checked against. */
typedef struct Watch
{
	Statement  *statement;
	/* One path names different objects in different stores. */
	const char *endpoint;
} Watch;

/* ---- A statement's own exports ---- */

static void
note_export(Statement *statement, const char *path)
{
	MemoryContext caller = MemoryContextSwitchTo(statement->context);

	statement->exports = lappend(statement->exports, pstrdup(path));
	MemoryContextSwitchTo(caller);
}

void
pins_note_export(EState *estate, const char *path)
{
	note_export(statement_of(estate), path);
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
tell_other_processes(Statement *statement, int kind, const void *data, Size length)
{
	dlist_iter	each;

	dlist_foreach(each, &statement->exchanges)
		log_append(log_at(each), kind, data, length);
}

/* Remembers the version if it is the first of its name, and says whether it agrees with the first. */
static bool
is_first_version(Statement *statement, const Version *version)
{
	bool		found;
	Version    *first;

	if (statement->versions == NULL)
		statement->versions = versions_create(statement->context, INITIAL_VERSIONS, NULL);
	first = versions_insert(statement->versions, version->name, &found);
	if (!found)
		first->digest = version->digest;
	return first->digest == version->digest;
}

static void
require_same_version(Watch *watch, Reply *reply, const char *name, const char *path, const char *text)
{
	Version		version = {
		.name = hash_bytes_extended((const unsigned char *) name, strlen(name), 0),
		.digest = hash_bytes((const unsigned char *) text, strlen(text))
	};

	if (!is_first_version(watch->statement, &version))
		reply_fail(reply, ERRCODE_T_R_SERIALIZATION_FAILURE, psprintf("%s has changed since this statement first read it", path), NULL, RUN_AGAIN);
	if (IsParallelWorker())
		tell_other_processes(watch->statement, LOGGED_VERSION, &version, sizeof(version));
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

/* ---- Pins ---- */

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
log_pin(SharedLog *log, Pin *pin)
{
	char	   *both = psprintf("%s%c%s", pin->input, '\0', pin->json);

	log_append(log, LOGGED_PIN, both, strlen(pin->input) + 1 + strlen(pin->json) + 1);
	pfree(both);
}

/* Keeps an input's first pin, and adds it to the logs of parallel plans, apart from the one that it came from. */
static void
keep_pin(Statement *statement, const char *input, const char *json, SharedLog *from)
{
	MemoryContext caller;
	Pin		   *pin;
	dlist_iter	each;

	if (list_length(statement->pins) >= MAX_PINS || find_pin(statement, input))
		return;
	caller = MemoryContextSwitchTo(statement->context);
	pin = palloc(sizeof(Pin));
	*pin = (Pin) {pstrdup(input), pstrdup(json)};
	statement->pins = lappend(statement->pins, pin);
	MemoryContextSwitchTo(caller);
	dlist_foreach(each, &statement->exchanges)
		if (log_at(each) != from)
			log_pin(log_at(each), pin);
}

/* ---- Parallel plans ---- */

/* Takes in what the other processes have logged since the last call. */
static void
catch_up(Statement *statement, SharedLog *log)
{
	const char *data;
	int			kind;

	while ((data = log_next(log, &kind)) != NULL)
	{
		if (kind == LOGGED_PIN)
			keep_pin(statement, data, data + strlen(data) + 1, log);
		else if (kind == LOGGED_EXPORT && IsParallelWorker())
			note_export(statement, data);
		else if (kind == LOGGED_VERSION && !is_first_version(statement, (const Version *) data))
			ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
					errmsg("a file has changed since this statement first read it"), errhint(RUN_AGAIN));
	}
}

static void
catch_up_with_all(Statement *statement)
{
	dlist_iter	each;

	dlist_foreach(each, &statement->exchanges)
		catch_up(statement, log_at(each));
}

static Exchange *
exchange_in(Statement *statement, dsa_area *area)
{
	dlist_iter	each;

	dlist_foreach(each, &statement->exchanges)
		if (log_at(each)->area == area)
			return dlist_container(Exchange, link, each.cur);
	return NULL;
}

/* It may be called twice: when the Gather ends, and when its query does. */
static void
close_exchange(void *argument)
{
	dlist_node *link = &((Exchange *) argument)->link;

	dlist_delete(link);
	link->prev = link->next = link;
}

static SharedLog *
open_exchange(EState *estate, Statement *statement, SharedLog log)
{
	Exchange   *exchange = MemoryContextAlloc(estate->es_query_cxt, sizeof(Exchange));

	*exchange = (Exchange) {.log = log,.cleanup = {.func = close_exchange,.arg = exchange}};
	dlist_push_head(&statement->exchanges, &exchange->link);
	MemoryContextRegisterResetCallback(estate->es_query_cxt, &exchange->cleanup);
	return &exchange->log;
}

dsa_pointer
pins_share(EState *estate)
{
	Statement  *statement = statement_of(estate);
	Exchange   *exchange = exchange_in(statement, estate->es_query_dsa);
	SharedLog  *log;
	ListCell   *cell;

	if (exchange)
		return exchange->log.start;
	catch_up_with_all(statement);
	log = open_exchange(estate, statement, log_create(estate->es_query_dsa));
	foreach(cell, statement->exports)
		log_append(log, LOGGED_EXPORT, lfirst(cell), strlen(lfirst(cell)) + 1);
	foreach(cell, statement->pins)
		log_pin(log, lfirst(cell));
	/* The leader knows these already. */
	log->read = log->written;
	return log->start;
}

void
pins_attach(EState *estate, dsa_pointer pins)
{
	Statement  *statement = statement_of(estate);

	if (exchange_in(statement, estate->es_query_dsa) == NULL)
		(void) open_exchange(estate, statement, log_open(estate->es_query_dsa, pins));
}

void
pins_collect(EState *estate, dsa_area *area)
{
	Statement  *statement = statement_of(estate);
	Exchange   *exchange = exchange_in(statement, area);

	if (exchange == NULL)
		return;
	catch_up(statement, &exchange->log);
	close_exchange(exchange);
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
	catch_up_with_all(watch->statement);
	pin_name = name_of(watch, manifest ? psprintf("manifest %s", version_id ? version_id : "") : "input", input->path);
	if ((sent = find_pin(watch->statement, pin_name)) != NULL)
		json_literal(request, "pin", sent);
	reply = reply_open("scan", request->data, flags);
	reply->on_file = check_file;
	reply->on_file_argument = watch;

	/* Only an input that was listed whole has a fingerprint. */
	pin = json_member_object(reply->header, "pin");
	if ((fingerprint = json_member_text(pin, "fingerprint")) == NULL)
		return reply;
	require_same_version(watch, reply, pin_name, input->path, fingerprint);
	keep_pin(watch->statement, pin_name, JsonbToCString(NULL, &pin->root, VARSIZE(pin)), NULL);
	return reply;
}
