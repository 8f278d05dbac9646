/* One process's share of a partial scan. */
#ifndef S3FILE_SHARED_SCAN_H
#define S3FILE_SHARED_SCAN_H

#include "batch_queue.h"

#pragma GCC visibility push(hidden)

typedef struct SharedScan SharedScan;

extern SharedScan *shared_scan_create(BatchQueue *queue, dsa_area *area, FileScan *scan, List *columns);
/* Like scan_next, but gives only the rows of the batches that this process takes. */
extern bool shared_scan_next(SharedScan *state, TupleTableSlot *slot);
/* Forgets the download. It does not touch the queue, which may have been reset already. */
extern void shared_scan_rewind(SharedScan *state);

#pragma GCC visibility pop

#endif
