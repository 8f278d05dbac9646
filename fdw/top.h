/* Sends ORDER BY ... LIMIT to the scans under a sort, as the `top` of src/rows/query.ts. */
#ifndef S3FILE_TOP_H
#define S3FILE_TOP_H

#include "s3file.h"

#pragma GCC visibility push(hidden)

/* Each of the sidecar's tasks keeps this many rows at most. */
#define MAX_TOP_ROWS 100000

/* For a plan that has not run yet. */
extern void push_top(LimitState *limit);

#pragma GCC visibility pop

#endif
