/* Installs the library's settings and hooks. Any first use of a function or a table loads it; only COPY needs it preloaded. */
#include "postgres.h"

#include "fmgr.h"

#include "aggregate.h"
#include "copy.h"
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
	install_copy();
}
