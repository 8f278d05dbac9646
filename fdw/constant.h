/* The parts of an expression that are the same for every row, which the backend evaluates for the sidecar. */
#ifndef S3FILE_CONSTANT_H
#define S3FILE_CONSTANT_H

#include "nodes/execnodes.h"

#pragma GCC visibility push(hidden)

extern bool is_same_for_all_rows(Expr *expr);
/* Returns NULL if evaluating it raises an error, since the query itself may never come to evaluate it. */
extern Const *evaluate_early(Expr *expr, PlanState *parent);
/* A value as src/rows/query.ts spells it, or NULL for one that it cannot take. */
extern char *constant_text(Oid type, Datum value);

#pragma GCC visibility pop

#endif
