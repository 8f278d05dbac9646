/*
 * Partial aggregation in the sidecar. The plan has this shape:
 *
 *   Custom Scan (s3file aggregate)           gives the query its own aggregates, and applies HAVING
 *     Aggregate, or s3file hash aggregate    computes rewritten aggregates
 *       any joins, and an Append
 *         Custom Scan (s3file partial rows)  one for each scan that the sidecar aggregates
 *           the scan
 *
 * Two kinds of rows reach the Aggregate. A partial row has keys and states, and
 * stands for many rows. An ordinary row, from a local partition or one that the
 * sidecar would not judge, has only its columns. The Aggregate evaluates the
 * query's own expressions for those, at the point where it always would have.
 */
#ifndef S3FILE_AGGREGATE_H
#define S3FILE_AGGREGATE_H

#include "access/htup_details.h"

#include "custom_node.h"
#include "s3file.h"

#pragma GCC visibility push(hidden)

/* ---- aggregate_split.c: what the sidecar computes, and how PostgreSQL finishes it ---- */

typedef struct AggregateSplit
{
	PlannerInfo *root;
	/* The relation whose rows are aggregated early. */
	Index		relid;
	/* Its Vars that have values in both kinds of rows. */
	List	   *key_columns;
	/* PlaceHolderVars for the other keys, and for the states, which are Aggrefs. They are NULL in an ordinary row. */
	List	   *partial_values;
	/* The Aggrefs that the Aggregate node computes. */
	List	   *finals;
} AggregateSplit;

/* An expression with the same value, for both kinds of rows. */
extern Expr *split_expression(AggregateSplit *split, Expr *expr);
/* An expression over `finals` with the aggregate's value, or NULL if it cannot be split. */
extern Expr *split_aggregate(AggregateSplit *split, Aggref *aggregate);
/* An aggregate's one argument where its FILTER is true, and otherwise NULL. */
extern Expr *filtered_argument(Aggref *aggregate);
/* For a second step, over the groups of a first. Both add what they use to `*aggregates`, and have the first's result type. */
extern Expr *aggregate_again(List **aggregates, Aggref *first);
extern Expr *distinct_count_of(List **aggregates, Expr *key);
/* What src/rows/query.ts calls a state's function. */
extern const char *state_function(Aggref *state);

/* Replaces the largest parts of an expression that the sidecar can evaluate, the relation's other Vars, and any states. */
typedef Expr *(*PartReplacer) (Expr *part, void *argument);
extern Expr *replace_known_parts(PlannerInfo *root, Index relid, Expr *expr, PartReplacer replace, void *argument);

/* ---- file_paths.c: the scans that the sidecar can aggregate ---- */

/* Whether an expression must be evaluated once for each row. */
extern bool needs_every_row(void *expr);
/* The copy is neither sorted nor run in a parallel worker, where it would aggregate the whole input again. */
extern void *copy_path(Path *path, size_t size, PathTarget *target);
/* A serial path for the same rows, without its projection; or NULL. */
extern Path *bare_path(Path *path);
/* A bare path itself if it is such a scan, or the one that is all of its subquery; or NULL. */
extern Path *file_scan_of(PlannerInfo *root, Path *path);
/* How many rows a path of one relation reads from scans that the sidecar can aggregate. */
extern double rows_from_files(PlannerInfo *root, Path *path);

/* ---- partial_plan.c, partial_path.c: the plan below the Aggregate ---- */

/* `outputs` are the split's key columns, then its partial values, and then the columns that only ordinary rows have. */
extern Path *make_ordinary_path(AggregateSplit *split, Path *scan, List *outputs);
/* The same for both kinds of rows. NULL if the sidecar cannot aggregate this input, or would gain nothing. */
extern Path *make_partial_scan_path(AggregateSplit *split, Path *input, List *outputs);
/* A copy of a scan's or a join's path that gives the split's rows, or NULL. `columns` are the relation's Vars that ordinary rows need. */
extern Path *make_partial_path(AggregateSplit *split, Path *path, List *columns);

/* ---- finish_path.c, hash_aggregate.c: the Aggregate ---- */

typedef struct AggregateStep
{
	/* A SortGroupClause for each of the keys. */
	List	   *clauses;
	List	   *keys;
	List	   *aggregates;
	/* The keys, and then expressions over the aggregates. */
	List	   *outputs;
	/* Some outputs are instead columns that a primary key among the keys decides. */
	bool		has_dependent_columns;
	double		groups;
} AggregateStep;

extern Path *make_finish_path(PlannerInfo *root, RelOptInfo *rel, Path *input, AggregateStep *step);
/* NULL if the step has an aggregate that only PostgreSQL's own node can compute. */
extern Path *make_hash_aggregate_path(PlannerInfo *root, RelOptInfo *rel, Path *input, AggregateStep *step);
extern const CustomScanMethods hash_aggregate_methods;

/* ---- aggregate_path.c: the planner's hook, and the top node ---- */

extern void install_aggregation(void);

/* ---- aggregate_scan.c, partial_scan.c: running the top node and those for partial rows ---- */

/* The columns of either node's scan tuple are those of its child. */
extern const CustomScanMethods aggregate_scan_methods;
extern const CustomScanMethods partial_scan_methods;

/* The items of a partial scan's custom_private. Each is a list of expressions. */
enum
{
	/* These three make the request, and have the relation's own Vars. */
	PARTIAL_WHERE,
	PARTIAL_GROUPS,
	PARTIAL_STATES,
	/* These two have Vars that number a partial row's states and then its groups. */
	PARTIAL_OTHER_CONDITIONS,
	PARTIAL_OUTPUTS
};

/* ---- partial_rows.c: partial rows into datums ---- */

typedef struct PartialReader PartialReader;

extern PartialReader *partial_reader_create(List *groups, List *states);
/* Takes one row of the reply's current batch. The arrays get its states and then its groups, which last as those of rows_next do. */
extern void partial_reader_next(PartialReader *reader, Reply *reply, Datum *values, bool *nulls);

#pragma GCC visibility pop

/* States make rows wider than the query's own. A node that sorts, hashes or spills them must still be able to form a tuple. */
static inline bool
fits_in_tuple(int columns)
{
	return columns <= MaxTupleAttributeNumber;
}

#endif
