/* Sends the keys of a hash join's inner side to the scans on its outer side, as a filter. */
#ifndef S3FILE_JOIN_KEYS_H
#define S3FILE_JOIN_KEYS_H

#include "s3file.h"

#pragma GCC visibility push(hidden)

/* Whether such a join has no use for an outer row that matches no inner row. */
extern bool drops_unmatched_outer(JoinType type);
/* Whether a filter can stand for `outer = key`, with this operator and collation. */
extern bool is_filterable_key(Expr *outer, Oid operator, Oid collation);
/*
 * For a join that has not run yet. `may_repeat` says whether it might be run more
 * than once. `*scans` starts as NIL, and is shared by the joins of one plan.
 */
extern void push_join_keys(HashJoinState *join, bool may_repeat, List **scans);

#pragma GCC visibility pop

#endif
