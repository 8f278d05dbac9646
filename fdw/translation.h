/* What the files behind expression.h share. A function that gives JSON gives NULL for what cannot be sent. */
#ifndef S3FILE_TRANSLATION_H
#define S3FILE_TRANSLATION_H

#include "nodes/nodeFuncs.h"

#include "expression.h"
#include "operand.h"

#pragma GCC visibility push(hidden)

#define MAX_EXPRESSION_BYTES (256 * 1024)

typedef struct Translation
{
	/* Translates any expression. As in PostgreSQL's tree walkers, a node calls it back for its operands. */
	char	   *(*translate) (Expr *expr, struct Translation outer);
	/* NULL while planning. */
	ScanRequest *request;
	/* What a CaseTestExpr stands for, in the arms of CASE x WHEN. */
	Expr	   *case_value;
	int			depth;
} Translation;

/* ---- expression_operators.c ---- */

extern char *operator_json(OpExpr *expr, Translation translation);
extern char *list_json(ScalarArrayOpExpr *test, Translation translation);
extern char *null_if_json(NullIfExpr *expr, Translation translation);

/* ---- expression_time.c ---- */

/* `argument` is the JSON of the call's last argument. */
extern char *time_function_json(FuncExpr *call, const char *argument);

/* ---- expression_json.c: each passes a NULL on, so that its callers need not test each part ---- */

extern const char *type_name(Oid type);
extern char *quoted(const char *text);
extern char *unary(Oid type, const char *op, const char *key, const char *value);
extern char *binary(Oid type, const char *op, const char *key, const char *value, const char *second_key, const char *second);
extern char *array_of(List *elements);
extern char *negated_if(bool is_negated, char *condition);
/* NULL unless the expression is the same for all rows, and can be evaluated now. */
extern Const *value_of(Expr *expr, Translation translation);
extern char *constant_json(Oid type, Const *value);

#pragma GCC visibility pop

static inline char *
translated(Expr *expr, Translation translation)
{
	return translation.translate(expr, translation);
}

static inline Oid
family_of_expr(void *expr)
{
	return family_of(exprType(expr));
}

#endif
