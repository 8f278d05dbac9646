/* Deals the batches of one reply out to the processes of a parallel plan. */
#ifndef S3FILE_BATCH_QUEUE_H
#define S3FILE_BATCH_QUEUE_H

#include "utils/dsa.h"

#pragma GCC visibility push(hidden)

/* The part in shared memory. */
typedef struct BatchQueue BatchQueue;

/* One process's use of the queue. */
typedef struct QueueUser
{
	BatchQueue *queue;
	dsa_area   *area;
	/* Set in the reader, until the reply is complete. */
	Reply	   *download;
	/* Holds the batch that this process took last. */
	struct BatchBuffer *buffer;
} QueueUser;

extern Size queue_size(int processes);
extern void queue_create(BatchQueue *queue, int processes);
/* Makes the queue ready for another download. No other process may be using it. */
extern void queue_reset(BatchQueue *queue);
/* No more rows are wanted, so no process is to wait for any. */
extern void queue_stop(BatchQueue *queue);
/* What a worker has downloaded, if the reader was one. */
extern Counts queue_worker_counts(BatchQueue *queue);

/* True for the first process to call it, which must send the request and call queue_begin_reading. */
extern bool queue_claim_reading(BatchQueue *queue);
extern void queue_begin_reading(QueueUser *user, Reply *download);
/* For the reader to call before every row. It takes no lock while the queue is full. */
extern void queue_refill(QueueUser *user);

/* Points `batch` at the next batch, which lasts until the next call. Returns false if this process is to take no more. */
extern bool queue_take(QueueUser *user, Reply *batch);

#pragma GCC visibility pop

#endif
