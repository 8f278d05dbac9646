/* Values are appended as they come, and sorted to drop the repeats whenever the array is full. */
#include "postgres.h"

#include "access/detoast.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/typcache.h"

#include "key_set.h"

#define FIRST_CAPACITY 256
#define MAX_KEYS 100000
#define MAX_SET_BYTES (2 * 1024 * 1024)
#define MAX_KEY_BYTES (16 * 1024)

KeySet *
key_set_create(Oid type)
{
	KeySet	   *set = palloc0(sizeof(KeySet));

	set->type = type;
	get_typlenbyvalalign(type, &set->length, &set->by_value, &set->align);
	set->order.ssup_cxt = CurrentMemoryContext;
	set->order.ssup_collation = type_is_collatable(type) ? C_COLLATION_OID : InvalidOid;
	PrepareSortSupportFromOrderingOp(lookup_type_cache(type, TYPECACHE_LT_OPR)->lt_opr, &set->order);
	set->context = AllocSetContextCreate(CurrentMemoryContext, "s3file join keys", ALLOCSET_DEFAULT_SIZES);
	key_set_clear(set);
	return set;
}

void
key_set_clear(KeySet *set)
{
	MemoryContextReset(set->context);
	set->capacity = FIRST_CAPACITY;
	set->values = MemoryContextAlloc(set->context, set->capacity * sizeof(Datum));
	set->count = 0;
	set->bytes = 0;
	set->only_range = set->gave_up = false;
}

static int
compare(const void *left, const void *right, void *set)
{
	return ApplySortComparator(*(const Datum *) left, false, *(const Datum *) right, false, &((KeySet *) set)->order);
}

static Datum
keep(KeySet *set, Datum value)
{
	MemoryContext caller;

	if (set->by_value)
		return value;
	caller = MemoryContextSwitchTo(set->context);
	value = datumCopy(value, false, set->length);
	MemoryContextSwitchTo(caller);
	set->bytes += datumGetSize(value, false, set->length);
	return value;
}

static void
release(KeySet *set, Datum value)
{
	if (set->by_value)
		return;
	set->bytes -= datumGetSize(value, false, set->length);
	pfree(DatumGetPointer(value));
}

void
key_set_finish(KeySet *set)
{
	int			kept = 0;

	if (set->only_range)
		return;
	qsort_arg(set->values, set->count, sizeof(Datum), compare, set);
	for (int i = 0; i < set->count; i++)
	{
		if (kept > 0 && compare(&set->values[kept - 1], &set->values[i], set) == 0)
			release(set, set->values[i]);
		else
			set->values[kept++] = set->values[i];
	}
	set->count = kept;
	if (set->count <= MAX_KEYS && set->bytes <= MAX_SET_BYTES)
		return;
	for (int i = 1; i < kept - 1; i++)
		release(set, set->values[i]);
	set->values[1] = set->values[kept - 1];
	set->count = 2;
	set->only_range = true;
}

static void
widen_range(KeySet *set, Datum value)
{
	Datum	   *end = compare(&value, &set->values[0], set) < 0 ? &set->values[0] : compare(&value, &set->values[1], set) > 0 ? &set->values[1] : NULL;

	if (end == NULL)
		return;
	release(set, *end);
	*end = keep(set, value);
}

void
key_set_add(KeySet *set, Datum value)
{
	set->gave_up |= set->length == -1 && toast_raw_datum_size(value) > MAX_KEY_BYTES;
	if (set->gave_up)
		return;
	if (set->length == -1)
		value = PointerGetDatum(PG_DETOAST_DATUM(value));
	if (set->only_range)
	{
		widen_range(set, value);
		return;
	}
	set->values[set->count++] = keep(set, value);
	if (set->count < set->capacity && set->bytes <= 2 * MAX_SET_BYTES)
		return;
	key_set_finish(set);
	if (set->count > set->capacity / 2)
	{
		set->capacity *= 2;
		set->values = repalloc(set->values, set->capacity * sizeof(Datum));
	}
}

bool
key_set_is_dense(KeySet *set)
{
	Datum		least = set->values[0];
	Datum		greatest = set->values[set->count - 1];

	switch (set->only_range ? InvalidOid : set->type)
	{
		case INT2OID:
			return DatumGetInt16(greatest) - DatumGetInt16(least) == set->count - 1;
		case INT4OID:
		case DATEOID:
			return (int64) DatumGetInt32(greatest) - DatumGetInt32(least) == set->count - 1;
		case INT8OID:
			return (uint64) DatumGetInt64(greatest) - (uint64) DatumGetInt64(least) == set->count - 1;
	}
	return false;
}
