/* Deals the batches of one reply out to the processes of a parallel plan. */
#ifndef S3FILE_BATCH_QUEUE_H
#define S3FILE_BATCH_QUEUE_H

#include "utils/dsa.h"

#pragma GCC visibility push(hidden)

/* The part in shared memory. */
typedef struct BatchQueue BatchQueue;
/* One process's part. */
typedef struct QueueScan QueueScan;

extern Size queue_size(int processes);
extern void queue_create(BatchQueue *queue, int processes);
/* Makes the queue ready for another download. No other process may be using it. */
extern void queue_reset(BatchQueue *queue);
/* No more rows are wanted, so no process is to wait for any. */
extern void queue_stop(BatchQueue *queue);
/* What a worker has downloaded, if the reader was one. */
extern Counts queue_worker_counts(BatchQueue *queue);

extern QueueScan *queue_scan_create(BatchQueue *queue, dsa_area *area, FileScan *scan, List *columns);
/* Like scan_next, but gives only the rows of the batches that this process takes. */
extern bool queue_scan_next(QueueScan *state, TupleTableSlot *slot);
/* Forgets the download. It does not touch the queue, which may have been reset already. */
extern void queue_scan_rewind(QueueScan *state);

#pragma GCC visibility pop

#endif
