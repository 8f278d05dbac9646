/* Takes the COPY statements whose file is in S3. Any other statement goes on as it came. */
#include "postgres.h"

#include "access/xact.h"
#include "commands/extension.h"
#include "miscadmin.h"
#include "tcop/utility.h"

#include "copy.h"

#define SCHEME "s3://"

/* The hook's arguments. */
typedef struct Utility
{
	PlannedStmt *planned;
	const char *text;
	bool		is_read_only;
	ProcessUtilityContext context;
	ParamListInfo parameters;
	QueryEnvironment *environment;
	DestReceiver *receiver;
	QueryCompletion *completion;
} Utility;

static ProcessUtility_hook_type next_utility_hook;

static void
pass_on(Utility *call)
{
	(next_utility_hook ? next_utility_hook : standard_ProcessUtility) (call->planned, call->text, call->is_read_only, call->context,
																	   call->parameters, call->environment, call->receiver, call->completion);
}

static uint64
run_instead(CopyStmt *statement, void *original)
{
	Utility		call = *(Utility *) original;
	PlannedStmt planned = *call.planned;
	QueryCompletion completion;

	InitializeQueryCompletion(&completion);
	planned.utilityStmt = (Node *) statement;
	call.planned = &planned;
	call.completion = &completion;
	pass_on(&call);
	return completion.nprocessed;
}

/* These are the errors with which PostgreSQL refuses such a path, or our formats and options. */
static void
suggest_extension(void *unused)
{
	int			code = geterrcode();

	if (code == ERRCODE_UNDEFINED_FILE || code == ERRCODE_INVALID_NAME || code == ERRCODE_INSUFFICIENT_PRIVILEGE ||
		code == ERRCODE_INVALID_PARAMETER_VALUE || code == ERRCODE_SYNTAX_ERROR)
		errhint("This database lacks the extension that lets COPY use " SCHEME " paths. Run CREATE EXTENSION s3file.");
}

/* The library may be preloaded in a database where another extension serves such paths. */
static void
pass_on_with_hint(Utility *call)
{
	ErrorContextCallback callback = {.previous = error_context_stack,.callback = suggest_extension};

	error_context_stack = &callback;
	pass_on(call);
	error_context_stack = callback.previous;
}

static void
run_copy(Utility *call)
{
	/* The statement may be a cached plan's, and analysis writes into it. */
	CopyStmt   *statement = (CopyStmt *) copyObject(call->planned->utilityStmt);
	ParseState *pstate = make_parsestate(NULL);
	uint64		rows;

	check_stack_depth();
	require_updated();
	pstate->p_sourcetext = call->text;
	pstate->p_queryEnv = call->environment;
	rows = statement->is_from ? copy_from(pstate, statement) : copy_to(pstate, statement, call->planned, run_instead, call);
	free_parsestate(pstate);
	if (call->completion)
		SetQueryCompletion(call->completion, CMDTAG_COPY, rows);
	CommandCounterIncrement();
}

static bool
is_in_store(CopyStmt *statement)
{
	return statement->filename && !statement->is_program && strncmp(statement->filename, SCHEME, strlen(SCHEME)) == 0;
}

static void
process_utility(PlannedStmt *planned, const char *text, bool is_read_only, ProcessUtilityContext context,
				ParamListInfo parameters, QueryEnvironment *environment, DestReceiver *receiver, QueryCompletion *completion)
{
	Utility		call = {planned, text, is_read_only, context, parameters, environment, receiver, completion};

	if (!IsA(planned->utilityStmt, CopyStmt) || !is_in_store((CopyStmt *) planned->utilityStmt))
		pass_on(&call);
	else if (OidIsValid(get_extension_oid("s3file", true)))
		run_copy(&call);
	else
		pass_on_with_hint(&call);
}

void
install_copy(void)
{
	next_utility_hook = ProcessUtility_hook;
	ProcessUtility_hook = process_utility;
}
