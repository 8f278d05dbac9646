/* Scans in parallel plans, for functions and foreign tables alike. */
#ifndef S3FILE_PARALLEL_H
#define S3FILE_PARALLEL_H

#include "access/parallel.h"

#pragma GCC visibility push(hidden)

/* ---- parallel_plan.c ---- */

/* Whether workers may convert values of all these columns, a list of Column. */
extern bool has_parallel_safe_types(List *columns);
/* Whether the relation's ordinary path may run below a Gather, where every process needs all of its rows. */
extern bool may_copy_to_workers(PlannerInfo *root, RelOptInfo *rel);
/* Turns a copy of the relation's ordinary path into a partial path, and adds it, if the query may have one. */
extern void add_partial_scan(PlannerInfo *root, RelOptInfo *rel, Path *copy, List *columns);

/* ---- parallel_join.c ---- */

extern void install_parallel_joins(void);

/* ---- parallel_scan.c ---- */

typedef struct ParallelScan ParallelScan;

/* NULL if the node cannot be below a Gather. `plan_size` is the size of its plan node's struct. */
extern ParallelScan *parallel_begin(ScanState *node, Size plan_size, int eflags, FileScan *scan, List *columns);
/* In place of scan_next and scan_rewind. */
extern bool parallel_next(ParallelScan *state);
extern void parallel_rewind(ParallelScan *state);

/* The callbacks of a parallel-aware node. `coordinate` is its part of the shared memory. */
extern Size parallel_estimate(ParallelScan *state, ParallelContext *context);
extern void parallel_initialize(ParallelScan *state, ParallelContext *context, void *coordinate);
extern void parallel_reinitialize(ParallelScan *state);
extern void parallel_attach(ParallelScan *state, void *coordinate);
/* `state` may be NULL. */
extern void parallel_shutdown(ParallelScan *state);

#pragma GCC visibility pop

#endif
