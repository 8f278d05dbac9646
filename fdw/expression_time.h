/* The functions of dates and timestamps that the sidecar can evaluate. Only expression.c includes this. */
#ifndef S3FILE_EXPRESSION_TIME_H
#define S3FILE_EXPRESSION_TIME_H

#include "nodes/primnodes.h"

#pragma GCC visibility push(hidden)

/* `argument` is the JSON of the call's last argument. Returns NULL for any other function. */
extern char *time_function_json(FuncExpr *call, const char *argument);

#pragma GCC visibility pop

#endif
