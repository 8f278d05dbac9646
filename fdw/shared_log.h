/* A list in a parallel plan's shared memory, to which any process may add, and which each reads at its own pace. */
#ifndef S3FILE_SHARED_LOG_H
#define S3FILE_SHARED_LOG_H

#include "utils/dsa.h"

#pragma GCC visibility push(hidden)

/* One process's view of a log. */
typedef struct SharedLog
{
	dsa_area   *area;
	/* What another process needs to open the log. */
	dsa_pointer start;
	/* The entries that this process has last read, and last written. */
	dsa_pointer read;
	dsa_pointer written;
} SharedLog;

extern SharedLog log_create(dsa_area *area);
extern SharedLog log_open(dsa_area *area, dsa_pointer start);
extern void log_append(SharedLog *log, int kind, const void *data, Size length);
/* The data of the next entry, which may be the process's own; or NULL if there is none yet. */
extern const void *log_next(SharedLog *log, int *kind);

#pragma GCC visibility pop

#endif
