/* Writes one column's comparison with a value, or with a list of them, as a filter of src/rows/filter.ts. */
#ifndef S3FILE_COMPARISON_H
#define S3FILE_COMPARISON_H

#include "access/stratnum.h"
#include "lib/stringinfo.h"
#include "utils/array.h"

#include "operand.h"

#pragma GCC visibility push(hidden)

/* A filter that is always true. */
#define ALWAYS "{\"op\":\"and\",\"args\":[]}"

typedef enum CompareOp
{
	OP_NONE,
	OP_LESS = BTLessStrategyNumber,
	OP_LESS_EQUAL = BTLessEqualStrategyNumber,
	OP_EQUAL = BTEqualStrategyNumber,
	OP_GREATER_EQUAL = BTGreaterEqualStrategyNumber,
	OP_GREATER = BTGreaterStrategyNumber,
	OP_NOT_EQUAL,
	OP_PREFIX,
	OP_LIKE,
	OP_NOT_LIKE
} CompareOp;

typedef struct Comparison
{
	Operand		operand;
	/* The index of the operand's column in the request. */
	int			column;
	CompareOp	op;
} Comparison;

/* The index in a request's columns of the one that a scan node's Var stands for, or -1. */
extern int	column_index(List *columns, Var *var);
/* Whether the expression has a parameter that, unlike a statement's own, can change from one pass to the next. `context` is unused. */
extern bool has_exec_param(Node *node, void *context);
/* A value as filters and expressions spell it. No setting of the session affects that. */
extern char *value_text(Oid type, Datum value);
/* In a one-byte encoding, text compares with ASCII as it does in UTF-8. With anything else it need not. */
extern bool compares_as_utf8(const char *value);

extern void append_comparison(StringInfo json, Comparison *comparison, Oid type, Datum value);
/* For equality with any element. Writes nothing, and returns false, unless that comes down to a set of the column's own values. */
extern bool append_set(StringInfo json, Comparison *comparison, ArrayType *array);
/* The comparison must hold for any of the array's elements, or else for all of them. */
extern void append_array_comparison(StringInfo json, Comparison *comparison, bool for_any, ArrayType *array);

#pragma GCC visibility pop

#endif
