/*
 * A parallel worker has a statement of its own. It is told the leader's pins and
 * exports through a log in shared memory, and reports there what it reads. The
 * leader checks those versions before its query ends.
 */
#include "postgres.h"

#include "access/parallel.h"

#include "pin_exchange.h"
#include "shared_log.h"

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

/* ---- Writing ---- */

/* The leader keeps its own versions, since it checks those of all the workers. */
void
announce_version(Statement *statement, const Version *version)
{
	dlist_iter	each;

	if (!IsParallelWorker())
		return;
	dlist_foreach(each, &statement->exchanges)
		log_append(log_at(each), LOGGED_VERSION, version, sizeof(Version));
}

static void
log_pin(SharedLog *log, const Pin *pin)
{
	char	   *both = psprintf("%s%c%s", pin->input, '\0', pin->json);

	log_append(log, LOGGED_PIN, both, strlen(pin->input) + 1 + strlen(pin->json) + 1);
	pfree(both);
}

static void
log_pin_except(Statement *statement, const Pin *pin, SharedLog *skipped)
{
	dlist_iter	each;

	dlist_foreach(each, &statement->exchanges)
		if (log_at(each) != skipped)
			log_pin(log_at(each), pin);
}

void
announce_pin(Statement *statement, const Pin *pin)
{
	log_pin_except(statement, pin, NULL);
}

/* ---- Reading ---- */

/* A new pin is passed on to the statement's other Gathers. */
static void
adopt_pin(Statement *statement, const char *entry, SharedLog *from)
{
	Pin		   *pin = add_pin(statement, entry, entry + strlen(entry) + 1);

	if (pin)
		log_pin_except(statement, pin, from);
}

/* Takes in what the other processes have logged since the last call. */
static void
catch_up(Statement *statement, SharedLog *log)
{
	const char *data;
	int			kind;

	while ((data = log_next(log, &kind)) != NULL)
	{
		if (kind == LOGGED_PIN)
			adopt_pin(statement, data, log);
		else if (kind == LOGGED_EXPORT && IsParallelWorker())
			note_export(statement, data);
		else if (kind == LOGGED_VERSION && !is_first_version(statement, (const Version *) data))
			ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
					errmsg("a file has changed since this statement first read it"), errhint(RUN_AGAIN));
	}
}

void
catch_up_with_all(Statement *statement)
{
	dlist_iter	each;

	dlist_foreach(each, &statement->exchanges)
		catch_up(statement, log_at(each));
}

/* ---- Opening and closing ---- */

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
