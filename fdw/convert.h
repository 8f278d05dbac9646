/* What the readers of rows share with convert.c. */
#ifndef S3FILE_CONVERT_H
#define S3FILE_CONVERT_H

#include "numerics.h"
#include "s3file.h"

typedef struct Field
{
	Oid			type;
	int			slot;
	uint32		max_characters;
	NumericLimits numeric_limits;
	bool		binary;

	/* In the current row, if it came as text. */
	int			text_length;
	char	   *text;

	Column	   *column;
	FmgrInfo	input;
	FmgrInfo	receive;
	Oid			ioparam;
	char	   *hint;
	/* Its column's missing_value, once an object has lacked it. */
	bool		has_fallback;
	Datum		fallback;
} Field;

/* A data error from a field's input function. */
typedef struct Refusal
{
	ErrorData  *error;
	/* The column and what is wrong with its value. */
	char	   *cause;
	/* If not, the caller must raise the error. */
	bool		can_go_on;
} Refusal;

#pragma GCC visibility push(hidden)

extern void init_field(Field *field, Column *column);
/* Converts the fields from `first` up to `last`, and returns NULL if all are good. Errors other than data errors are raised. */
extern Refusal *convert_texts(Field *first, Field *last, bool recover, Datum *values, bool *nulls);
extern void convert_text(Field *field, char *text, Datum *values, bool *nulls);

#pragma GCC visibility pop

#endif
