/* Runs history.c's statements. Each sees all that has been committed, and leaves its result in SPI_tuptable. */
#ifndef S3FILE_HISTORY_SQL_H
#define S3FILE_HISTORY_SQL_H

#include "history.h"

#pragma GCC visibility push(hidden)

/* Sets the `count` values of one item. Each starts as not NULL. */
typedef void (*ItemValues) (void *item, Datum *values, bool *nulls);

extern Oid	history_table(void);
extern void run_as_owner(const char *sql, int count, Oid *types, Datum *values);
/* $1 is the table, $2 whether it is temporary, $3 the caller and $4 the feed. More may follow. */
extern void run_for_feed(History *history, const char *sql, int count, Oid *more_types, Datum *more_values);
/* From $5 on, the arguments are arrays of these types, with an element for each item. */
extern void run_over_items(History *history, const char *sql, List *items, ItemValues values_of, int count, const Oid *elements);
/* The first value of a row of the last result, or 0 for NULL. */
extern Datum result_value(int row);

#pragma GCC visibility pop

#endif
