/* Translates expressions into the exact ones of src/rows/query.ts. */
#ifndef S3FILE_EXPRESSION_H
#define S3FILE_EXPRESSION_H

#include "s3file.h"

#pragma GCC visibility push(hidden)

/*
 * For planning: whether the sidecar can evaluate the expression, if its Vars are
 * a scan's columns. Parts without Vars are evaluated here, before each download.
 */
extern bool is_known_expression(Expr *expr);
/* Whether the sidecar orders values of this type and collation as their default btree operators do. */
extern bool is_known_order(Oid type, Oid collation);

/*
 * The expression as JSON. Its Vars are numbered as those in the scan node's own
 * conditions are. Returns NULL if it is not known, or if one of its values
 * cannot be sent this time. The request must then do without it.
 */
extern char *expression_json(Expr *expr, ScanRequest *request);
/* Adds the field "notNull" to the object being written. */
extern void append_not_null(StringInfo json, ScanRequest *request);

#pragma GCC visibility pop

#endif
