/* The column's side of a pushed comparison: a column, perhaps under casts. */
#ifndef S3FILE_OPERAND_H
#define S3FILE_OPERAND_H

#include "nodes/primnodes.h"

#pragma GCC visibility push(hidden)

typedef struct Operand
{
	Var		   *var;
	/* The families that a value passes through: first the one that it is compared in, and last the column's. */
	List	   *families;
} Operand;

/* Integers, days or microseconds. Both ends are included. */
typedef struct ValueRange
{
	int64		low;
	int64		high;
} ValueRange;

#define NO_LOW PG_INT64_MIN
#define NO_HIGH PG_INT64_MAX

/* Types of one family compare with each other by value alone. InvalidOid for a type that is never pushed. */
extern Oid	family_of(Oid type);
/* Whether the function casts an integer or a float4 to a type of number with a wider range. */
extern bool is_widening_cast(Oid function);
/* False unless the expression is a column, under no casts but those that a filter can undo. */
extern bool parse_operand(Operand *operand, Node *expr);
/* Prepares the operand for a comparison with a value of this type. False if there can be none. */
extern bool compare_with_type(Operand *operand, Oid type);
/* Whether a value of this type must go through column_range before the column is compared with it. */
extern bool needs_conversion(Operand *operand, Oid type);
/*
 * A range that has every value of the column for which the operand compares with
 * `value` as the btree strategy says. Near a change of time zone it has a few more.
 */
extern ValueRange column_range(Operand *operand, int strategy, Oid type, Datum value);

#pragma GCC visibility pop

#endif
