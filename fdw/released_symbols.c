/*
 * The frozen SQL of release 0.1.0 names these two symbols, so they must exist.
 * Every later wrapper names s3file_handler and s3file_validator itself.
 */
#include "postgres.h"

#include "fmgr.h"

extern Datum s3file_handler(PG_FUNCTION_ARGS);
extern Datum s3file_validator(PG_FUNCTION_ARGS);

#define ALIAS(old, current) \
	PG_FUNCTION_INFO_V1(old); \
	Datum old(PG_FUNCTION_ARGS) { return current(fcinfo); }

ALIAS(s3file_redshift_handler, s3file_handler)
ALIAS(s3file_redshift_validator, s3file_validator)
