/*
 * A partial scan is one request to the sidecar, like any other scan. So its
 * splits are proved, its files are checked whole, and any replica can serve it.
 *
 * The first process that wants a row becomes the reader. It sends the request,
 * raises the reply's notices and errors, and copies its batches into a queue in
 * shared memory. Every process, the reader too, takes whole batches from the
 * queue and converts their rows. The reader refills the queue between its rows.
 *
 * The reader can be held up elsewhere in the plan by a process that is waiting
 * here: a worker by a leader that does not take its tuples, for example. So a
 * process that finds the queue neglected ends its share of the scan. That loses
 * no rows, since the reader goes on until the queue is empty.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "miscadmin.h"
#include "storage/condition_variable.h"
#include "storage/spin.h"
#include "utils/wait_event.h"

#include "s3file.h"
#include "batch_queue.h"

/* The queue holds this many batches for each process, beside the one that each is working on. */
#define QUEUED_PER_PROCESS 2
#define BUFFERS_PER_PROCESS (QUEUED_PER_PROCESS + 1)
/* Buffers are reused, and grow in these steps. */
#define BUFFER_STEP (64 * 1024)
/* How long a process waits for a reader that is neither reading nor waiting for the sidecar. */
#define PATIENCE_MS 200

#define NOT_QUEUED 0

/* Holds one batch: its absent fields, its path, and then its rows. */
typedef struct BatchBuffer
{
	/* Only the reader changes these, while the buffer is not in use. */
	dsa_pointer data;
	Size		capacity;
	Size		path_offset;
	Size		rows_offset;
	Size		end_offset;
	uint32		rows;
	int64		first_line;

	bool		in_use;
	/* The batch's number in the reply, from 1, while it waits to be taken. */
	uint64		number;
} BatchBuffer;

struct BatchQueue
{
	/* It guards the next group of fields, and each buffer's `in_use` and `number`. */
	slock_t		mutex;
	ConditionVariable changed;

	bool		has_reader;
	/* The reader is at work on the reply, however long the sidecar takes. */
	bool		is_reading;
	/* No more batches will be added. */
	bool		ended;
	uint64		added;
	uint64		taken;
	Counts		worker_counts;

	/* The reader sets these before it adds a batch. */
	dsa_pointer header;
	int			reply_flags;

	int			processes;
	BatchBuffer buffers[FLEXIBLE_ARRAY_MEMBER];
};

#define foreach_buffer(buffer, queue) \
	for (BatchBuffer *buffer = (queue)->buffers; buffer < (queue)->buffers + (queue)->processes * BUFFERS_PER_PROCESS; buffer++)

/* ---- The queue as a whole ---- */

Size
queue_size(int processes)
{
	return offsetof(BatchQueue, buffers) + processes * BUFFERS_PER_PROCESS * sizeof(BatchBuffer);
}

void
queue_create(BatchQueue *queue, int processes)
{
	memset(queue, 0, queue_size(processes));
	SpinLockInit(&queue->mutex);
	ConditionVariableInit(&queue->changed);
	queue->processes = processes;
}

void
queue_reset(BatchQueue *queue)
{
	queue->has_reader = queue->is_reading = queue->ended = false;
	queue->added = queue->taken = 0;
	queue->worker_counts = (Counts) {0};
	foreach_buffer(buffer, queue)
	{
		buffer->in_use = false;
		buffer->number = NOT_QUEUED;
	}
}

void
queue_stop(BatchQueue *queue)
{
	SpinLockAcquire(&queue->mutex);
	queue->ended = true;
	SpinLockRelease(&queue->mutex);
	ConditionVariableBroadcast(&queue->changed);
}

Counts
queue_worker_counts(BatchQueue *queue)
{
	Counts		counts;

	SpinLockAcquire(&queue->mutex);
	counts = queue->worker_counts;
	SpinLockRelease(&queue->mutex);
	return counts;
}

/* ---- The reader ---- */

bool
queue_claim_reading(BatchQueue *queue)
{
	bool		is_first;

	SpinLockAcquire(&queue->mutex);
	is_first = !queue->has_reader && !queue->ended;
	queue->has_reader = true;
	queue->is_reading |= is_first;
	SpinLockRelease(&queue->mutex);
	return is_first;
}

void
queue_begin_reading(QueueUser *user, Reply *download)
{
	BatchQueue *queue = user->queue;
	Jsonb	   *header = download->header;

	user->download = download;
	if (DsaPointerIsValid(queue->header))
		dsa_free(user->area, queue->header);
	queue->header = dsa_allocate(user->area, VARSIZE(header));
	memcpy(dsa_get_address(user->area, queue->header), header, VARSIZE(header));
	queue->reply_flags = download->flags;
}

static inline bool
has_room(volatile BatchQueue *queue)
{
	return (uint32) queue->added - (uint32) queue->taken < queue->processes * QUEUED_PER_PROCESS;
}

/* A buffer for the next batch, or NULL if the queue is full. The reader counts as reading until it is given NULL. */
static BatchBuffer *
free_buffer(BatchQueue *queue)
{
	BatchBuffer *found = NULL;

	SpinLockAcquire(&queue->mutex);
	if (has_room(queue) && !queue->ended)
		foreach_buffer(buffer, queue)
			if (found == NULL && !buffer->in_use)
				found = buffer;
	queue->is_reading = found != NULL;
	SpinLockRelease(&queue->mutex);
	return found;
}

static void
copy_batch(dsa_area *area, Reply *reply, BatchBuffer *buffer)
{
	Size		absent_bytes = reply->absent ? offsetof(Bitmapset, words) + reply->absent->nwords * sizeof(bitmapword) : 0;
	char	   *data;

	buffer->path_offset = absent_bytes;
	buffer->rows_offset = absent_bytes + strlen(reply->path) + 1;
	buffer->end_offset = buffer->rows_offset + (reply->end - reply->cursor);
	buffer->rows = reply->rows_left;
	buffer->first_line = reply->first_line;
	if (buffer->capacity < buffer->end_offset + CONNECTION_PADDING)
	{
		if (DsaPointerIsValid(buffer->data))
			dsa_free(area, buffer->data);
		buffer->capacity = TYPEALIGN(BUFFER_STEP, buffer->end_offset + CONNECTION_PADDING);
		buffer->data = dsa_allocate(area, buffer->capacity);
	}
	data = dsa_get_address(area, buffer->data);
	if (reply->absent)
		memcpy(data, reply->absent, absent_bytes);
	strcpy(data + buffer->path_offset, reply->path);
	memcpy(data + buffer->rows_offset, reply->cursor, reply->end - reply->cursor);
	reply->rows_left = 0;
	reply->cursor = reply->end;
}

void
queue_refill(QueueUser *user)
{
	BatchQueue *queue = user->queue;
	BatchBuffer *buffer;

	/* An outdated answer here only delays the refill until the next call. */
	if (!has_room(queue))
		return;
	while ((buffer = free_buffer(queue)) != NULL)
	{
		bool		has_batch = reply_next_batch(user->download);

		if (has_batch)
			copy_batch(user->area, user->download, buffer);
		SpinLockAcquire(&queue->mutex);
		buffer->in_use = has_batch;
		buffer->number = has_batch ? ++queue->added : NOT_QUEUED;
		queue->ended |= !has_batch;
		if (IsParallelWorker())
			queue->worker_counts = user->download->counts;
		SpinLockRelease(&queue->mutex);
		ConditionVariableBroadcast(&queue->changed);
	}
	if (queue->ended)
		user->download = NULL;
}

/* ---- Every process ---- */

/* What a process finds when it looks for a batch. */
typedef struct Look
{
	/* The oldest batch, which is now the process's own. */
	BatchBuffer *buffer;
	bool		ended;
	bool		is_reading;
	uint64		added;
} Look;

/* Also gives back the process's last buffer. */
static Look
look_for_batch(QueueUser *user)
{
	BatchQueue *queue = user->queue;
	Look		look;

	SpinLockAcquire(&queue->mutex);
	if (user->buffer)
		user->buffer->in_use = false;
	look = (Look) {NULL, queue->ended, queue->is_reading, queue->added};
	foreach_buffer(buffer, queue)
		if (buffer->number == queue->taken + 1)
			look.buffer = buffer;
	if (look.buffer)
	{
		look.buffer->number = NOT_QUEUED;
		queue->taken++;
	}
	SpinLockRelease(&queue->mutex);
	user->buffer = look.buffer;
	return look;
}

/* Sets `user->buffer`, or returns false if this process is to take no more batches. */
static bool
wait_for_batch(QueueUser *user)
{
	static uint32 wait_event;
	Look		look = look_for_batch(user);

	if (wait_event == 0)
		wait_event = named_wait_event("S3fileBatch");
	while (look.buffer == NULL && !look.ended)
	{
		uint64		added = look.added;
		bool		timed_out = false;

		if (user->download)
			queue_refill(user);
		else
			timed_out = ConditionVariableTimedSleep(&user->queue->changed, PATIENCE_MS, wait_event);
		look = look_for_batch(user);
		if (timed_out && !look.is_reading && look.added == added)
			break;
	}
	ConditionVariableCancelSleep();
	return look.buffer != NULL;
}

bool
queue_take(QueueUser *user, Reply *batch)
{
	BatchBuffer *buffer;
	char	   *data;

	if (!wait_for_batch(user))
		return false;
	buffer = user->buffer;
	data = dsa_get_address(user->area, buffer->data);
	batch->header = dsa_get_address(user->area, user->queue->header);
	batch->flags = user->queue->reply_flags;
	batch->absent = buffer->path_offset > 0 ? (Bitmapset *) data : NULL;
	batch->path = data + buffer->path_offset;
	batch->cursor = data + buffer->rows_offset;
	batch->end = data + buffer->end_offset;
	batch->rows_left = buffer->rows;
	batch->first_line = buffer->first_line;
	return true;
}
