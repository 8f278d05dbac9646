/* Installs the library's settings and hooks. It needs no preloading: any first use loads it. */
#include "postgres.h"

#include "fmgr.h"

#include "aggregate.h"
#include "narrowing.h"
#include "s3file.h"

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);

void
_PG_init(void)
{
	install_settings();
	install_inference();
	install_function_scan();
	install_aggregation();
	install_pins();
	install_narrowing();
}
