/* The distinct values of a join key, or only the least and the greatest once there are too many. */
#ifndef S3FILE_KEY_SET_H
#define S3FILE_KEY_SET_H

#include "utils/array.h"
#include "utils/sortsupport.h"

#pragma GCC visibility push(hidden)

typedef struct KeySet
{
	Oid			type;
	int16		length;
	bool		by_value;
	char		align;
	SortSupportData order;
	MemoryContext context;

	/* After key_set_finish they ascend, and none repeats. */
	Datum	   *values;
	int			count;
	int			capacity;
	/* The size of those that are passed by reference. */
	Size		bytes;
	/* `values` has only the least and the greatest. */
	bool		only_range;
	/* A value was too long to keep, so nothing is known. */
	bool		gave_up;
} KeySet;

/* Text is ordered by its bytes. */
extern KeySet *key_set_create(Oid type);
extern void key_set_clear(KeySet *set);
/* It may leave garbage in the current memory context. */
extern void key_set_add(KeySet *set, Datum value);
extern void key_set_finish(KeySet *set);
/* Whether a finished set that is not empty has every integer or date from its least to its greatest. */
extern bool key_set_is_dense(KeySet *set);

#pragma GCC visibility pop

#endif
