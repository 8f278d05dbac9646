/*
 * Rewrites a query's group keys and aggregates over the two kinds of rows that
 * aggregate.h describes. For example, sum(a * b) becomes
 *
 *   sum(CASE WHEN <the row is partial> THEN <PARTIAL sum(a * b)> ELSE a * b END)
 *
 * Where the sidecar does not know an expression, the parts that it does know
 * become keys. So sum(f(a)) groups by a, and adds up f(a) times the row count.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteManip.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "aggregate.h"
#include "build_expr.h"
#include "comparison.h"
#include "expression.h"

/* ---- Keys and states ---- */

typedef struct Replacement
{
	PlannerInfo *root;
	Index		relid;
	PartReplacer replace;
	void	   *argument;
} Replacement;

/* A subquery's result stays in the backend, since running the subquery early could raise an error that the query would not. */
static bool
is_known_in(PlannerInfo *root, Index relid, Expr *expr)
{
	return bms_is_subset(pull_varnos(root, below_outer_joins(root, (Node *) expr)), bms_make_singleton(relid)) &&
		!has_exec_param((Node *) expr, NULL) && is_known_expression(expr);
}

static Node *
replace_parts(Node *node, Replacement *context)
{
	if (node == NULL)
		return NULL;
	if (IsA(node, Aggref) || (IsA(node, Var) && ((Var *) node)->varno == context->relid) ||
		(!IsA(node, List) && !IsA(node, CaseWhen) && contain_var_clause(node) && is_known_in(context->root, context->relid, (Expr *) node)))
		return (Node *) context->replace((Expr *) node, context->argument);
	return expression_tree_mutator(node, replace_parts, context);
}

Expr *
replace_known_parts(PlannerInfo *root, Index relid, Expr *expr, PartReplacer replace, void *argument)
{
	return (Expr *) replace_parts((Node *) expr, &(Replacement) {root, relid, replace, argument});
}

/*
 * The planner finds a child's column by its expression. A placeholder keeps a
 * key from being taken for the same expression in an ordinary row, and is passed
 * on through outer joins.
 */
static Expr *
add_partial_value(AggregateSplit *split, Expr *value)
{
	PlaceHolderVar *placeholder = makeNode(PlaceHolderVar);
	ListCell   *cell;

	placeholder->phexpr = (Expr *) below_outer_joins(split->root, (Node *) value);
	foreach(cell, split->partial_values)
		if (equal(lfirst_node(PlaceHolderVar, cell)->phexpr, placeholder->phexpr))
			return lfirst(cell);
	placeholder->phrels = bms_make_singleton(split->relid);
	placeholder->phid = ++split->root->glob->lastPHId;
	split->partial_values = lappend(split->partial_values, placeholder);
	return (Expr *) placeholder;
}

static Expr *
add_state(AggregateSplit *split, Aggref *state)
{
	state->aggsplit = AGGSPLIT_INITIAL_SERIAL;
	state->aggno = state->aggtransno = 0;
	return add_partial_value(split, (Expr *) state);
}

static Expr *
row_count(AggregateSplit *split)
{
	return add_state(split, make_aggregate(F_COUNT_, NULL, NULL));
}

static Expr *
if_partial(AggregateSplit *split, Expr *partial, Expr *ordinary)
{
	return choose(is_not_null(row_count(split)), partial, ordinary);
}

static Expr *
add_key(Expr *key, void *argument)
{
	AggregateSplit *split = argument;

	if (!IsA(key, Var))
		return add_partial_value(split, key);
	split->key_columns = list_append_unique(split->key_columns, below_outer_joins(split->root, (Node *) key));
	return key;
}

Expr *
split_expression(AggregateSplit *split, Expr *expr)
{
	Expr	   *partial = replace_known_parts(split->root, split->relid, expr, add_key, split);

	return equal(partial, expr) ? expr : if_partial(split, partial, expr);
}

/* ---- Aggregates ---- */

/* An aggregate's input, as it is split. */
typedef struct AggregateInput
{
	AggregateSplit *split;
	/* NULL for count(*). */
	Expr	   *argument;
	/* Whether the sidecar computes a state. If not, a partial row has the argument's value, from its keys. */
	bool		has_state;
	/* Either may be NULL. */
	Expr	   *state_filter;
	Expr	   *final_filter;
} AggregateInput;

static Expr *
add_final(List **finals, Aggref *final)
{
	ListCell   *cell;

	foreach(cell, *finals)
	{
		final->aggno = final->aggtransno = foreach_current_index(cell);
		if (equal(final, lfirst(cell)))
			return lfirst(cell);
	}
	final->aggno = final->aggtransno = list_length(*finals);
	*finals = lappend(*finals, final);
	return (Expr *) final;
}

/* Counts are added up as float8, which is exact below 2^53. The sum of int8 would allocate a state for each group. */
static Expr *
final_count(AggregateInput *input)
{
	AggregateSplit *split = input->split;
	Expr	   *argument = input->argument;
	Expr	   *count;

	if (input->has_state)
	{
		count = add_state(split, make_aggregate(argument ? F_COUNT_ANY : F_COUNT_, argument, input->state_filter));
		count = argument ? if_partial(split, cast(count, FLOAT8OID), choose(is_not_null(argument), number(1), NULL)) : or_else(count, 1);
	}
	else
		count = choose(split_expression(split, is_not_null(argument)), or_else(row_count(split), 1), NULL);
	return or_else(add_final(&split->finals, make_sum(count, input->final_filter)), 0);
}

/* What a row adds to a sum. NULL for floats without a state, since a product rounds otherwise than repeated addition. */
static Expr *
addend(AggregateInput *input)
{
	AggregateSplit *split = input->split;
	Aggref	   *state = make_sum(input->argument, input->state_filter);
	Oid			type = state->aggtype;
	Expr	   *value;

	if (input->has_state)
		return if_partial(split, add_state(split, state), cast(input->argument, type));
	if (family_of(type) == FLOAT8OID)
		return NULL;
	value = cast(split_expression(split, input->argument), type);
	return if_partial(split, call(type == INT8OID ? F_INT8MUL : F_NUMERIC_MUL, list_make2(value, cast(row_count(split), type))), value);
}

static Expr *
final_sum(AggregateInput *input)
{
	Expr	   *value = addend(input);

	return value ? add_final(&input->split->finals, make_sum(value, input->final_filter)) : NULL;
}

/* The average of the addends is of no use itself, but it raises the overflow error that huge values give the real one. */
static Expr *
final_float_average(AggregateInput *input, Expr *sum)
{
	ArrayExpr  *state = makeNode(ArrayExpr);

	state->array_typeid = FLOAT8ARRAYOID;
	state->element_typeid = FLOAT8OID;
	/* An average's sum starts from 0, so it is never -0. */
	state->elements = list_make3(final_count(input), call(F_FLOAT8PL, list_make2(number(0), sum)), number(0));
	state->location = -1;
	return choose(is_not_null(add_final(&input->split->finals, make_aggregate(F_AVG_FLOAT8, addend(input), input->final_filter))),
				  call(F_FLOAT8_AVG, list_make1(state)), NULL);
}

static Expr *
final_average(AggregateInput *input)
{
	bool		is_float = family_of(type_of(input->argument)) == FLOAT8OID;
	Expr	   *sum;

	if (is_float)
		input->argument = cast(input->argument, FLOAT8OID);
	if ((sum = final_sum(input)) == NULL)
		return NULL;
	return is_float ? final_float_average(input, sum) : call(F_NUMERIC_DIV, list_make2(sum, cast(cast(final_count(input), INT8OID), NUMERICOID)));
}

/* For an aggregate to which a repeated value makes no difference. */
static Expr *
final_same(AggregateInput *input, Aggref *aggregate)
{
	Aggref	   *final = copyObject(aggregate);
	ListCell   *cell;

	foreach(cell, final->args)
	{
		TargetEntry *entry = lfirst(cell);

		if (input->has_state)
		{
			Aggref	   *state = copyObject(aggregate);

			state->aggfilter = input->state_filter;
			entry->expr = if_partial(input->split, add_state(input->split, state), entry->expr);
		}
		else
			entry->expr = split_expression(input->split, entry->expr);
	}
	final->aggfilter = input->final_filter;
	forget_presorted(final);
	return add_final(&input->split->finals, final);
}

const char *
state_function(Aggref *state)
{
	if (state->aggfnoid == F_BOOL_AND || state->aggfnoid == F_EVERY)
		return "min";
	if (state->aggfnoid == F_BOOL_OR)
		return "max";
	return state->aggfnoid < FirstGenbkiObjectId ? get_func_name(state->aggfnoid) : "";
}

static AggregateInput
split_input(AggregateSplit *split, Aggref *aggregate, bool may_have_state)
{
	AggregateInput input = {split, aggregate->args ? linitial_node(TargetEntry, aggregate->args)->expr : NULL};
	Expr	   *filter = aggregate->aggfilter;

	input.has_state = may_have_state && (input.argument == NULL || is_known_in(split->root, split->relid, input.argument));
	if (filter && input.has_state && is_known_in(split->root, split->relid, filter))
	{
		input.state_filter = filter;
		input.final_filter = if_partial(split, (Expr *) makeBoolConst(true, false), filter);
	}
	else if (filter)
		input.final_filter = split_expression(split, filter);
	return input;
}

Expr *
split_aggregate(AggregateSplit *split, Aggref *aggregate)
{
	const char *name = state_function(aggregate);
	Oid			type = aggregate->aggargtypes ? linitial_oid(aggregate->aggargtypes) : InvalidOid;
	bool		is_number = family_of(type) == INT8OID || family_of(type) == FLOAT8OID || type == NUMERICOID;
	bool		is_extreme = strcmp(name, "min") == 0 || strcmp(name, "max") == 0;
	Expr	   *result = NULL;
	AggregateInput input;

	if (aggregate->aggkind != AGGKIND_NORMAL || (aggregate->aggorder && !aggregate->aggdistinct))
		return NULL;
	input = split_input(split, aggregate, !aggregate->aggdistinct && (!is_extreme || is_known_order(type, aggregate->inputcollid)));
	if (aggregate->aggdistinct || is_extreme)
		return final_same(&input, aggregate);
	if (strcmp(name, "count") == 0)
		result = final_count(&input);
	else if (strcmp(name, "sum") == 0 && is_number)
		result = final_sum(&input);
	else if (strcmp(name, "avg") == 0 && is_number)
		result = final_average(&input);
	return result ? cast(result, aggregate->aggtype) : NULL;
}

/* ---- For the nodes that finish ---- */

Expr *
filtered_argument(Aggref *aggregate)
{
	Expr	   *argument = linitial_node(TargetEntry, aggregate->args)->expr;

	return aggregate->aggfilter ? choose(aggregate->aggfilter, argument, NULL) : argument;
}

Expr *
aggregate_again(List **aggregates, Aggref *first)
{
	Aggref	   *second = make_aggregate(first->aggfnoid == F_SUM_INT8 ? F_SUM_NUMERIC : first->aggfnoid, (Expr *) first, NULL);

	second->aggcollid = first->aggcollid;
	second->inputcollid = first->inputcollid;
	return add_final(aggregates, second);
}

Expr *
distinct_count_of(List **aggregates, Expr *key)
{
	return cast(or_else(add_final(aggregates, make_sum(number(1), is_not_null(key))), 0), INT8OID);
}
