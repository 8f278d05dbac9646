/* output.c: values as the fields of an export. */
#ifndef S3FILE_OUTPUT_H
#define S3FILE_OUTPUT_H

#include "executor/tuptable.h"
#include "lib/stringinfo.h"

#pragma GCC visibility push(hidden)

typedef struct Output Output;

/* For the column at `index`: its type's binary format, or else its text in UTF-8. */
extern Output *make_output(int index, Oid type, bool binary);
/* Appends a 32-bit length (-1 for NULL) and the bytes for each. It leaks into the current context. */
extern void append_fields(StringInfo row, List *outputs, TupleTableSlot *slot);

#pragma GCC visibility pop

#endif
