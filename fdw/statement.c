/*
 * Tells which statement a query belongs to.
 *
 * A statement is the outermost query that is running, with everything that it
 * calls. DO and CALL are not queries, so each query in them is a statement.
 *
 * It begins with the query's analysis, if that is followed by its execution while
 * the analysis's memory and transaction last. Any later execution of a prepared
 * query is a new statement.
 */
#include "postgres.h"

#include "access/xact.h"
#include "executor/executor.h"
#include "tcop/pquery.h"
#include "utils/memutils.h"

#include "s3file.h"
#include "statement.h"

/* A query that uses a statement's pins, known by its memory. A cursor may outlive the statement that opened it. */
typedef struct Holder
{
	dlist_node	link;
	MemoryContext query;
	Statement  *statement;
	MemoryContextCallback cleanup;
	/* For an analysis whose query has not run yet: that query's text, and when its transaction began. */
	const char *analysed;
	TimestampTz transaction;
} Holder;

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
	dlist_init(&statement->exchanges);
	return statement;
}

static Holder *
hold(MemoryContext query, Statement *statement)
{
	Holder	   *holder = MemoryContextAlloc(query, sizeof(Holder));

	*holder = (Holder) {.query = query,.statement = statement,.cleanup = {.func = release_statement,.arg = holder}};
	statement->holders++;
	dlist_push_head(&holders, &holder->link);
	MemoryContextRegisterResetCallback(query, &holder->cleanup);
	return holder;
}

static Holder *
waiting_analysis(const char *text)
{
	dlist_iter	iterator;

	dlist_foreach(iterator, &holders)
	{
		Holder	   *holder = dlist_container(Holder, link, iterator.cur);

		if (text && holder->analysed && holder->transaction == GetCurrentTransactionStartTimestamp() && strcmp(holder->analysed, text) == 0)
			return holder;
	}
	return NULL;
}

static Statement *
begin_statement(const char *text)
{
	Holder	   *analysis = waiting_analysis(text);

	if (analysis == NULL)
		return make_statement();
	analysis->analysed = NULL;
	return analysis->statement;
}

/* A query stays with the statement in which it first read. `text` is that of the outermost query. */
static Statement *
statement_held_by(MemoryContext query, MemoryContext outermost, const char *text)
{
	dlist_iter	iterator;

	dlist_foreach(iterator, &holders)
	{
		Holder	   *holder = dlist_container(Holder, link, iterator.cur);

		if (holder->query == query)
			return holder->statement;
	}
	return hold(query, query == outermost ? begin_statement(text) : statement_held_by(outermost, outermost, text))->statement;
}

static bool
is_loading_portal_running(void)
{
	return loading_portal && loading_portal->status == PORTAL_ACTIVE;
}

Statement *
statement_of(EState *estate)
{
	EState	   *outermost;

	while (estate->es_epq_active)
		estate = estate->es_epq_active->parentestate;
	if (is_loading_portal_running())
		return statement_held_by(estate->es_query_cxt, loading_portal->portalContext, NULL);
	outermost = outermost_query ? outermost_query : estate;
	return statement_held_by(estate->es_query_cxt, outermost->es_query_cxt, outermost->es_sourceText);
}

Statement *
statement_of_analysis(const char *text)
{
	Holder	   *analysis;

	if (is_loading_portal_running())
		return statement_held_by(loading_portal->portalContext, loading_portal->portalContext, NULL);
	if (outermost_query)
		return statement_of(outermost_query);
	if ((analysis = waiting_analysis(text)) != NULL)
		return analysis->statement;
	/* The current context may also be a query's, so the holder gets one of its own below it. */
	analysis = hold(AllocSetContextCreate(CurrentMemoryContext, "s3file analysis", ALLOCSET_SMALL_SIZES), make_statement());
	analysis->analysed = text ? MemoryContextStrdup(analysis->query, text) : NULL;
	analysis->transaction = GetCurrentTransactionStartTimestamp();
	return analysis->statement;
}
