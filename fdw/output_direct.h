/* output_direct.c: the most common types' output and send functions, without their calls and allocations. */
#ifndef S3FILE_OUTPUT_DIRECT_H
#define S3FILE_OUTPUT_DIRECT_H

#pragma GCC visibility push(hidden)

/* The most that a DirectOutput writes. */
#define DIRECT_OUTPUT_BYTES 128

/*
 * Writes exactly what the type's function would give with ISO dates in UTC, and
 * returns where that ends. For an unusual value it returns NULL instead, and the
 * function must be called.
 */
typedef char *(*DirectOutput) (char *to, Datum value);

/* What stands in for an output or send function, or NULL. */
extern DirectOutput direct_output_for(Oid function);

#pragma GCC visibility pop

#endif
