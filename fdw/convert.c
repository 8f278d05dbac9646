/*
 * Converts the fields that came as text, with their types' input functions.
 *
 * A row is set aside only for a data error. Going on after an error takes care:
 * a domain's check may call any function, and only a subtransaction can undo
 * what that was doing. Subtransactions are slow, and before version 17 they are
 * forbidden in a parallel plan. So where the error is soft, or was raised by C
 * code that ran no query, it is enough to release the resources that it held.
 */
#include "postgres.h"

#include "access/transam.h"
#include "access/xact.h"
#include "mb/pg_wchar.h"
#include "utils/resowner.h"

#include "convert.h"

#define MAX_CAUSE_BYTES 600

typedef enum Undo
{
	/* The error will end the statement. */
	UNDO_NOTHING,
	UNDO_RESOURCES,
	UNDO_SUBTRANSACTION
} Undo;

/* One row's conversion. */
typedef struct Attempt
{
	Undo		undo;
	MemoryContext context;
	ResourceOwner outer_owner;
	ResourceOwner owner;

	ErrorContextCallback callback;
	/* The field that is being converted. */
	Field	   *volatile field;
	/* Whether the error came from inside a function or a query that the conversion ran. */
	volatile bool nested;
} Attempt;

static bool
is_built_in(Field *field)
{
	return field->type < FirstGenbkiObjectId;
}

static Undo
choose_undo(Field *first, Field *last)
{
	if (IsInParallelMode() && !SUBTRANSACTIONS_IN_PARALLEL_MODE)
		return UNDO_RESOURCES;
	for (Field *field = first; field < last; field++)
		if (field->text_length >= 0 && !(SOFT_ERRORS && is_built_in(field)))
			return UNDO_SUBTRANSACTION;
	return UNDO_RESOURCES;
}

/* Every function and query that runs puts a context callback of its own above ours. */
static void
note_nesting(void *arg)
{
	Attempt    *attempt = arg;

	attempt->nested = error_context_stack != &attempt->callback && !is_built_in(attempt->field);
}

static void
begin_attempt(Attempt *attempt)
{
	attempt->context = CurrentMemoryContext;
	attempt->outer_owner = CurrentResourceOwner;
	attempt->callback = (ErrorContextCallback) {.previous = error_context_stack,.callback = note_nesting,.arg = attempt};
	if (attempt->undo == UNDO_SUBTRANSACTION)
		BeginInternalSubTransaction(NULL);
	else if (attempt->undo == UNDO_RESOURCES)
		CurrentResourceOwner = attempt->owner = ResourceOwnerCreate(CurrentResourceOwner, "s3file conversion");
	MemoryContextSwitchTo(attempt->context);
}

/* Returns whether the statement can go on. If it cannot, its abort cleans up. */
static bool
end_attempt(Attempt *attempt, bool succeeded)
{
	bool		can_go_on = succeeded || attempt->undo == UNDO_SUBTRANSACTION || (attempt->undo == UNDO_RESOURCES && !attempt->nested);

	if (attempt->undo == UNDO_SUBTRANSACTION && succeeded)
		ReleaseCurrentSubTransaction();
	else if (attempt->undo == UNDO_SUBTRANSACTION)
		RollbackAndReleaseCurrentSubTransaction();
	MemoryContextSwitchTo(attempt->context);
	CurrentResourceOwner = attempt->outer_owner;
	if (attempt->undo == UNDO_RESOURCES && can_go_on)
	{
		ResourceOwnerRelease(attempt->owner, RESOURCE_RELEASE_BEFORE_LOCKS, succeeded, false);
		ResourceOwnerRelease(attempt->owner, RESOURCE_RELEASE_LOCKS, succeeded, false);
		ResourceOwnerRelease(attempt->owner, RESOURCE_RELEASE_AFTER_LOCKS, succeeded, false);
		ResourceOwnerDelete(attempt->owner);
	}
	return can_go_on;
}

/*
 * Input functions refuse values with codes of several classes: tsquery with a
 * syntax error, regclass with an undefined table, and jsonb with a limit on
 * depth. From a function that a domain's check calls, those mean that the
 * function is broken.
 */
static bool
is_data_error(int sqlstate, bool nested)
{
	if (ERRCODE_TO_CATEGORY(sqlstate) == ERRCODE_DATA_EXCEPTION)
		return true;
	switch (sqlstate)
	{
		case ERRCODE_CHECK_VIOLATION:
		case ERRCODE_NOT_NULL_VIOLATION:
			return true;
		case ERRCODE_SYNTAX_ERROR:
		case ERRCODE_INVALID_NAME:
		case ERRCODE_NAME_TOO_LONG:
		case ERRCODE_UNDEFINED_SCHEMA:
		case ERRCODE_UNDEFINED_TABLE:
		case ERRCODE_UNDEFINED_FUNCTION:
		case ERRCODE_UNDEFINED_OBJECT:
		case ERRCODE_UNDEFINED_PARAMETER:
		case ERRCODE_AMBIGUOUS_FUNCTION:
		case ERRCODE_FEATURE_NOT_SUPPORTED:
		case ERRCODE_PROGRAM_LIMIT_EXCEEDED:
		case ERRCODE_STATEMENT_TOO_COMPLEX:
		case ERRCODE_TOO_MANY_ARGUMENTS:
			return !nested;
	}
	return false;
}

static void
store_value(Field *field, Datum value, bool isnull, Datum *values, bool *nulls)
{
	if (field->slot < 0)
		return;
	values[field->slot] = value;
	nulls[field->slot] = isnull;
}

void
convert_text(Field *field, char *text, Datum *values, bool *nulls)
{
	store_value(field, InputFunctionCall(&field->input, text, field->ioparam, field->column->typmod), text == NULL, values, nulls);
}

/* Returns a soft error, if they are wanted and there is one. */
static ErrorData *
convert_field(Field *field, bool softly, Datum *values, bool *nulls)
{
	char	   *text = field->text ? pg_any_to_server(pnstrdup(field->text, field->text_length), field->text_length, PG_UTF8) : NULL;

#if SOFT_ERRORS
	if (softly)
	{
		ErrorSaveContext saved = {.type = T_ErrorSaveContext,.details_wanted = true};
		Datum		value;

		if (!InputFunctionCallSafe(&field->input, text, field->ioparam, field->column->typmod, (Node *) &saved, &value))
			return saved.error_data;
		store_value(field, value, text == NULL, values, nulls);
		return NULL;
	}
#endif
	convert_text(field, text, values, nulls);
	return NULL;
}

static char *
clipped(const char *text)
{
	int			length = strlen(text);
	int			kept = pg_mbcliplen(text, length, MAX_CAUSE_BYTES);

	return psprintf("%.*s%s", kept, text, kept < length ? "..." : "");
}

static Refusal *
refusal_of(Attempt *attempt, ErrorData *error, bool can_go_on)
{
	Refusal    *refusal = palloc(sizeof(Refusal));

	*refusal = (Refusal) {.error = error,.can_go_on = can_go_on};
	refusal->cause = psprintf("column \"%s\": %s", attempt->field->column->label, clipped(error->message));
	if (can_go_on && error->detail)
		refusal->cause = psprintf("%s. %s", refusal->cause, clipped(error->detail));
	if (attempt->undo != UNDO_NOTHING)
		error->hint = "Before PostgreSQL 17, a parallel plan cannot go on after an error inside a function. Set max_parallel_workers_per_gather to 0.";
	else if (attempt->field->hint)
		error->hint = attempt->field->hint;
	return refusal;
}

Refusal *
convert_texts(Field *first, Field *last, bool recover, Datum *values, bool *nulls)
{
	Attempt		attempt = {0};
	ErrorData  *volatile error = NULL;
	volatile bool thrown = false;
	bool		can_go_on;

	for (attempt.field = first; attempt.field < last && attempt.field->text_length < 0;)
		attempt.field++;
	if (attempt.field == last)
		return NULL;

	attempt.undo = recover ? choose_undo(first, last) : UNDO_NOTHING;
	begin_attempt(&attempt);
	PG_TRY();
	{
		error_context_stack = &attempt.callback;
		for (; attempt.field < last; attempt.field++)
			if (attempt.field->text_length >= 0 && (error = convert_field(attempt.field, recover, values, nulls)) != NULL)
				break;
		attempt.nested = false;
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(attempt.context);
		error = CopyErrorData();
		FlushErrorState();
		thrown = true;
	}
	PG_END_TRY();
	can_go_on = end_attempt(&attempt, error == NULL);
	if (thrown && !is_data_error(error->sqlerrcode, attempt.nested))
		ReThrowError(error);
	return error ? refusal_of(&attempt, error, can_go_on) : NULL;
}
