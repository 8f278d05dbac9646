/* A compact hash table of groups, with a running sum, minimum or maximum for each aggregate. */
#ifndef S3FILE_GROUP_TABLE_H
#define S3FILE_GROUP_TABLE_H

#include "nodes/parsenodes.h"

#pragma GCC visibility push(hidden)

typedef struct GroupTable GroupTable;

/* Whether the table can compute this aggregate, given its argument where its FILTER is true and NULL elsewhere. */
extern bool group_table_takes(Aggref *aggregate);
/* `columns` are the key expressions, one for each SortGroupClause, and then the Aggrefs. */
extern GroupTable *group_table_create(List *clauses, List *columns);
extern void group_table_reset(GroupTable *table);

/* A row has the keys, and then the aggregates' arguments. These two may allocate in the current context. */
extern uint32 group_table_hash(GroupTable *table, const Datum *values, const bool *nulls);
/* In a large table, lookups wait for memory. Fetching the entries of several rows at once hides most of that. */
extern bool group_table_is_large(GroupTable *table);
extern void group_table_prefetch(GroupTable *table, const uint32 *hashes, int count);
/* Returns false, and adds nothing, if the row's group is new and the table has used up its memory. */
extern bool group_table_add(GroupTable *table, uint32 hash, const Datum *values, const bool *nulls);

/* Gives a group's keys and aggregates. Groups are numbered from 0, in the order in which they came. Returns false past the last. */
extern bool group_table_get(GroupTable *table, uint32 number, Datum *values, bool *nulls);
extern Size group_table_bytes(GroupTable *table);

#pragma GCC visibility pop

#endif
