/* unload.c: an export, for s3file.unload and for COPY TO. */
#ifndef S3FILE_UNLOAD_H
#define S3FILE_UNLOAD_H

#include "tcop/dest.h"

#include "s3file.h"

#pragma GCC visibility push(hidden)

/* The reply has a path, its rows and its bytes for each file. */
#define UNLOAD_RESULT_WIDTH 3

typedef struct Unload Unload;

/* `request` has the path, the store and the options. `prepare_route` is asked once the columns are known. */
extern Unload *unload_create(const char *prepare_route, const char *request);
/* Calls `produce`, and returns the reply once the export is whole. After an error, the sidecar undoes it. */
extern Reply *unload_run(Unload *unload, void (*produce) (void *argument), void *argument);

/* `produce` either runs one query into this receiver, */
extern DestReceiver *unload_receiver(Unload *unload);
extern uint64 unload_count(Unload *unload);
/* or gives the lines of a finished file, which are sent in one column of this type. */
extern void unload_begin_lines(Unload *unload, const char *type);
extern void unload_line(Unload *unload, const char *data, size_t length);

#pragma GCC visibility pop

#endif
