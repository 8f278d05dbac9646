/*
 * A group is one entry: a Datum for each key and each aggregate, then its hash,
 * and then a tag for each of those Datums. A sum of numerics is kept as a scaled
 * integer while it fits one. So a customer and their total take 24 bytes, where
 * PostgreSQL's own Aggregate takes over 300.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_aggregate.h"
#include "common/hashfn.h"
#include "executor/nodeHash.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "group_table.h"
#include "numerics.h"

#define ENTRIES_PER_BLOCK 512
#define FIRST_SLOTS 1024
#define MAX_GROUPS (1U << 30)
/* About how much of the table the processor's cache holds. */
#define CACHED_BYTES (128 * 1024)
/* Small blocks keep the context's size close to what is in use. */
#define CONTEXT_BLOCK_BYTES (64 * 1024)

/* Any other tag is the scale of an exact sum, whose Datum is then an int64. */
#define TAG_NULL 0xFF
#define TAG_DATUM 0xFE

typedef enum ColumnKind
{
	/* A key that equals another only if their bits do. */
	KEY_BITS,
	KEY_OTHER,
	SUM_OF_INT8,
	SUM_OF_NUMERIC,
	/* An aggregate whose state is its result, and starts as its first value. */
	FOLD
} ColumnKind;

typedef struct GroupColumn
{
	ColumnKind	kind;
	Oid			collation;
	int16		length;
	bool		by_value;
	/* A key's equality, or an aggregate's transition function. */
	FmgrInfo	function;
	FmgrInfo	hash;
} GroupColumn;

struct GroupTable
{
	GroupColumn *columns;
	int			keys;
	int			width;
	Size		entry_bytes;
	Size		limit;

	/* Everything below is in this context. */
	MemoryContext context;
	List	   *blocks;
	uint32		count;
	/* Open addressing. A used slot has an entry's number plus 1 in the bits of the mask, and its hash in the others. */
	uint32	   *slots;
	uint32		mask;
	/* Once one group has been refused, all new ones must be, or that group could be added later with part of its rows. */
	bool		is_full;
};

/* ---- Setting up ---- */

/* The aggregate's transition function, if it is a FOLD. */
static Oid
fold_function(Aggref *aggregate)
{
	HeapTuple	tuple = SearchSysCache1(AGGFNOID, ObjectIdGetDatum(aggregate->aggfnoid));
	Form_pg_aggregate form = (Form_pg_aggregate) GETSTRUCT(tuple);
	Oid			function = form->aggtransfn;
	bool		is_fold = !OidIsValid(form->aggfinalfn) && heap_attisnull(tuple, Anum_pg_aggregate_agginitval, NULL) &&
		!IsPolymorphicType(form->aggtranstype) && func_strict(function);

	ReleaseSysCache(tuple);
	return is_fold && aggregate->aggfnoid < FirstGenbkiObjectId ? function : InvalidOid;
}

bool
group_table_takes(Aggref *aggregate)
{
	return FLOAT8PASSBYVAL && list_length(aggregate->args) == 1 && !aggregate->aggdistinct && !aggregate->aggorder &&
		(aggregate->aggfnoid == F_SUM_INT8 || aggregate->aggfnoid == F_SUM_NUMERIC || OidIsValid(fold_function(aggregate)));
}

static void
describe_key(GroupColumn *column, Oid equality)
{
	Oid			function = get_opcode(equality);
	Oid			hash;

	column->kind = column->by_value && (function == F_BOOLEQ || function == F_INT2EQ || function == F_INT4EQ || function == F_INT8EQ ||
										function == F_DATE_EQ || function == F_TIMESTAMP_EQ || function == F_TIMESTAMPTZ_EQ) ? KEY_BITS : KEY_OTHER;
	if (!get_op_hash_functions(equality, &hash, NULL))
		elog(ERROR, "could not find hash function for hash operator %u", equality);
	fmgr_info(function, &column->function);
	fmgr_info(hash, &column->hash);
}

static void
describe_aggregate(GroupColumn *column, Aggref *aggregate)
{
	column->kind = aggregate->aggfnoid == F_SUM_INT8 ? SUM_OF_INT8 : aggregate->aggfnoid == F_SUM_NUMERIC ? SUM_OF_NUMERIC : FOLD;
	column->collation = aggregate->inputcollid;
	if (column->kind == FOLD)
		fmgr_info(fold_function(aggregate), &column->function);
}

GroupTable *
group_table_create(List *clauses, List *columns)
{
	GroupTable *table = palloc0(sizeof(GroupTable));

	table->keys = list_length(clauses);
	table->width = list_length(columns);
	table->columns = palloc0(table->width * sizeof(GroupColumn));
	table->entry_bytes = MAXALIGN(table->width * (sizeof(Datum) + sizeof(uint8)) + sizeof(uint32));
	table->limit = get_hash_memory_limit();
	table->context = AllocSetContextCreate(CurrentMemoryContext, "s3file groups", 0, ALLOCSET_DEFAULT_INITSIZE, CONTEXT_BLOCK_BYTES);
	for (int i = 0; i < table->width; i++)
	{
		GroupColumn *column = &table->columns[i];
		Node	   *expr = list_nth(columns, i);

		column->collation = exprCollation(expr);
		get_typlenbyval(exprType(expr), &column->length, &column->by_value);
		if (i < table->keys)
			describe_key(column, list_nth_node(SortGroupClause, clauses, i)->eqop);
		else
			describe_aggregate(column, castNode(Aggref, expr));
	}
	group_table_reset(table);
	return table;
}

void
group_table_reset(GroupTable *table)
{
	MemoryContextReset(table->context);
	table->blocks = NIL;
	table->count = 0;
	table->slots = MemoryContextAllocZero(table->context, FIRST_SLOTS * sizeof(uint32));
	table->mask = FIRST_SLOTS - 1;
	table->is_full = false;
}

Size
group_table_bytes(GroupTable *table)
{
	return MemoryContextMemAllocated(table->context, false);
}

/* ---- Entries ---- */

static inline Datum *
entry_at(GroupTable *table, uint32 number)
{
	return (Datum *) ((char *) list_nth(table->blocks, number / ENTRIES_PER_BLOCK) + number % ENTRIES_PER_BLOCK * table->entry_bytes);
}

static inline uint32 *
hash_of(GroupTable *table, Datum *entry)
{
	return (uint32 *) (entry + table->width);
}

static inline uint8 *
tags_of(GroupTable *table, Datum *entry)
{
	return (uint8 *) (hash_of(table, entry) + 1);
}

/* Replaces a key or a state with the table's own copy of the value. */
static inline void
keep(GroupTable *table, GroupColumn *column, Datum value, Datum *kept, uint8 *tag)
{
	if (!column->by_value && (*tag != TAG_DATUM || value != *kept))
	{
		MemoryContext caller = MemoryContextSwitchTo(table->context);

		value = datumCopy(value, false, column->length);
		MemoryContextSwitchTo(caller);
		if (*tag == TAG_DATUM)
			pfree(DatumGetPointer(*kept));
	}
	*kept = value;
	*tag = TAG_DATUM;
}

/* A Datum's bits beyond its type's width depend on where it came from: hashtext's result and a stored int4 differ in them. */
static inline uint64
bits_of(GroupColumn *column, Datum key)
{
	return (uint64) key & PG_UINT64_MAX >> (sizeof(uint64) - column->length) * BITS_PER_BYTE;
}

uint32
group_table_hash(GroupTable *table, const Datum *values, const bool *nulls)
{
	uint32		hash = 0;

	for (int i = 0; i < table->keys; i++)
	{
		GroupColumn *column = &table->columns[i];
		uint64		bits = nulls[i] ? 0 : column->kind == KEY_BITS ? bits_of(column, values[i]) :
			DatumGetUInt32(FunctionCall1Coll(&column->hash, column->collation, values[i]));

		hash = murmurhash32(hash + (uint32) bits + murmurhash32(bits >> 32));
	}
	return hash;
}

static inline bool
has_keys(GroupTable *table, Datum *entry, const Datum *values, const bool *nulls)
{
	uint8	   *tags = tags_of(table, entry);

	for (int i = 0; i < table->keys; i++)
	{
		GroupColumn *column = &table->columns[i];

		if (nulls[i] || tags[i] == TAG_NULL ? nulls[i] != (tags[i] == TAG_NULL) :
			column->kind == KEY_BITS ? bits_of(column, entry[i]) != bits_of(column, values[i]) :
			!DatumGetBool(FunctionCall2Coll(&column->function, column->collation, entry[i], values[i])))
			return false;
	}
	return true;
}

/* The first slot from `slot` on that is free, or whose entry may have this hash. */
static inline uint32
probe(GroupTable *table, uint32 slot, uint32 hash)
{
	for (slot &= table->mask; table->slots[slot] != 0 && ((table->slots[slot] ^ hash) & ~table->mask) != 0;)
		slot = (slot + 1) & table->mask;
	return slot;
}

static inline Datum *
entry_in(GroupTable *table, uint32 slot)
{
	return table->slots[slot] == 0 ? NULL : entry_at(table, (table->slots[slot] & table->mask) - 1);
}

bool
group_table_is_large(GroupTable *table)
{
	return table->count * table->entry_bytes > CACHED_BYTES;
}

void
group_table_prefetch(GroupTable *table, const uint32 *hashes, int count)
{
	for (int i = 0; i < count; i++)
		__builtin_prefetch(&table->slots[hashes[i] & table->mask]);
	for (int i = 0; i < count; i++)
		__builtin_prefetch(entry_in(table, probe(table, hashes[i], hashes[i])));
}

static void
double_slots(GroupTable *table)
{
	pfree(table->slots);
	table->mask = table->mask * 2 + 1;
	table->slots = MemoryContextAllocExtended(table->context, ((Size) table->mask + 1) * sizeof(uint32), MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);
	for (uint32 number = 0; number < table->count; number++)
	{
		uint32		hash = *hash_of(table, entry_at(table, number));
		uint32		slot = hash & table->mask;

		while (table->slots[slot] != 0)
			slot = (slot + 1) & table->mask;
		table->slots[slot] = (hash & ~table->mask) | (number + 1);
	}
}

/* The first group is never refused, so that every pass over spilled rows finishes one. */
static Datum *
add_entry(GroupTable *table, uint32 slot, uint32 hash, const Datum *values, const bool *nulls)
{
	Datum	   *entry;

	table->is_full |= table->count > 0 && (table->count == MAX_GROUPS || group_table_bytes(table) > table->limit);
	if (table->is_full)
		return NULL;
	if (table->count % ENTRIES_PER_BLOCK == 0)
	{
		MemoryContext caller = MemoryContextSwitchTo(table->context);

		table->blocks = lappend(table->blocks, palloc(ENTRIES_PER_BLOCK * table->entry_bytes));
		MemoryContextSwitchTo(caller);
	}
	entry = entry_at(table, table->count);
	*hash_of(table, entry) = hash;
	memset(tags_of(table, entry), TAG_NULL, table->width);
	for (int i = 0; i < table->keys; i++)
		if (!nulls[i])
			keep(table, &table->columns[i], values[i], &entry[i], &tags_of(table, entry)[i]);
	table->slots[slot] = (hash & ~table->mask) | ++table->count;
	if (table->count > table->mask / 2 + 1)
		double_slots(table);
	return entry;
}

/* ---- Aggregates ---- */

static inline Datum
result_of(Datum state, uint8 tag)
{
	return tag == TAG_DATUM ? state : numeric_of_scaled(DatumGetInt64(state) < 0 ? PG_UINT64_MAX : 0, DatumGetInt64(state), tag);
}

/* Returns false, and changes nothing, unless the sum still fits an int64 at the larger of the two scales. */
static inline bool
add_scaled(int64 addend, int scale, Datum *state, uint8 *tag)
{
	int64		sum = *tag == TAG_NULL ? 0 : DatumGetInt64(*state);
	int			sum_scale = *tag == TAG_NULL ? scale : *tag;

	if (*tag == TAG_DATUM || !raise_scale(&sum, scale - sum_scale) || !raise_scale(&addend, sum_scale - scale) ||
		pg_add_s64_overflow(sum, addend, &sum))
		return false;
	*state = Int64GetDatum(sum);
	*tag = Max(scale, sum_scale);
	return true;
}

static inline void
advance(GroupTable *table, GroupColumn *column, Datum value, Datum *state, uint8 *tag)
{
	int64		scaled;
	int			scale;

	if (column->kind == FOLD)
		value = *tag == TAG_NULL ? value : FunctionCall2Coll(&column->function, column->collation, *state, value);
	else if (column->kind == SUM_OF_INT8 ? add_scaled(DatumGetInt64(value), 0, state, tag) :
			 scaled_of_numeric(value, &scaled, &scale) && add_scaled(scaled, scale, state, tag))
		return;
	else
	{
		value = column->kind == SUM_OF_INT8 ? result_of(value, 0) : value;
		value = *tag == TAG_NULL ? value : DirectFunctionCall2(numeric_add, result_of(*state, *tag), value);
	}
	keep(table, column, value, state, tag);
}

bool
group_table_add(GroupTable *table, uint32 hash, const Datum *values, const bool *nulls)
{
	uint32		slot = probe(table, hash, hash);
	Datum	   *entry;

	while ((entry = entry_in(table, slot)) != NULL && !has_keys(table, entry, values, nulls))
		slot = probe(table, slot + 1, hash);
	if (entry == NULL && (entry = add_entry(table, slot, hash, values, nulls)) == NULL)
		return false;
	for (int i = table->keys; i < table->width; i++)
		if (!nulls[i])
			advance(table, &table->columns[i], values[i], &entry[i], &tags_of(table, entry)[i]);
	return true;
}

bool
group_table_get(GroupTable *table, uint32 number, Datum *values, bool *nulls)
{
	Datum	   *entry = number < table->count ? entry_at(table, number) : NULL;

	for (int i = 0; entry && i < table->width; i++)
	{
		uint8		tag = tags_of(table, entry)[i];

		nulls[i] = tag == TAG_NULL;
		values[i] = nulls[i] ? (Datum) 0 : result_of(entry[i], tag);
	}
	return entry != NULL;
}
