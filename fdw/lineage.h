/* Follows a column of a running plan down to the scan that reads it. */
#ifndef S3FILE_LINEAGE_H
#define S3FILE_LINEAGE_H

#include "s3file.h"

#pragma GCC visibility push(hidden)

/* Rewrites an expression over a node's output as one over the node's input. NULL if it reads the whole row. */
extern Expr *expression_below(PlanState *node, Expr *expr);
/* Whether the node would give other values, or have other effects, if it saw fewer rows. */
extern bool is_volatile_node(PlanState *node);
/* The children whose rows a node passes on one by one: those of an Append, a Result or a subquery's scan. Otherwise NIL. */
extern List *streamed_children(PlanState *node);
/* The scan that the node itself runs, if that scan may leave rows out; or NULL. */
extern FileScan *skipping_scan(PlanState *node);

/* A scan node, and an operand over its own Vars. */
typedef struct Origin
{
	PlanState  *node;
	Expr	   *operand;
} Origin;

/*
 * The scans that an operand over the node's output comes from, as a list of Origin.
 * If one of them leaves out the rows with some value, the node's output loses the
 * rows with that value and is otherwise the same. With `may_repeat`, that holds
 * for each pass by itself: no node on the way keeps rows for the next.
 */
extern List *find_origins(PlanState *node, Expr *operand, bool may_repeat);

#pragma GCC visibility pop

#endif
