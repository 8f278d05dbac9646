#ifndef S3FILE_SUBTRANSACTION_H
#define S3FILE_SUBTRANSACTION_H

#pragma GCC visibility push(hidden)

/* Returns NULL, or the error after all that `work` did has been rolled back. */
extern ErrorData *in_subtransaction(void (*work) (void *), void *arg);

#pragma GCC visibility pop

#endif
