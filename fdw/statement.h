/* The statement that is running, and what pin_set.c remembers for it. */
#ifndef S3FILE_STATEMENT_H
#define S3FILE_STATEMENT_H

#include "lib/ilist.h"
#include "nodes/execnodes.h"

#pragma GCC visibility push(hidden)

typedef struct Statement
{
	MemoryContext context;
	int			holders;

	/* The rest is for pin_set.c and pin_exchange.c, and starts empty. */
	struct versions_hash *versions;
	List	   *pins;
	/* The paths that it has exported to. */
	List	   *exports;
	/* One for each Gather that is running a partial scan. */
	dlist_head	exchanges;
} Statement;

/* The statement that a query belongs to. It lasts at least as long as the query. */
extern Statement *statement_of(EState *estate);
/* The same for the query with this text that is being analysed. It lasts at least as long as the current memory context. */
extern Statement *statement_of_analysis(const char *text);

#pragma GCC visibility pop

#endif
