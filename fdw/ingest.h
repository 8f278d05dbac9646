/* What the files behind s3file.ingest share. */
#ifndef S3FILE_INGEST_H
#define S3FILE_INGEST_H

#include "utils/rel.h"
#include "utils/uuid.h"

#include "s3file.h"

#pragma GCC visibility push(hidden)

typedef enum Seen
{
	SEEN_NEVER,
	SEEN_OTHER_VERSION,
	SEEN_THIS_VERSION,
	/* Never itself, but something in its other path, which is a folder. */
	SEEN_INSIDE
} Seen;

typedef struct IngestFile
{
	char	   *path;
	char	   *version;
	/* The sidecar's own description, which pins that version. */
	char	   *json;
	/* History under this path counts for the file too. It is known only while the listing is read. */
	char	   *other_path;
	Seen		seen;
	int64		rows;
} IngestFile;

/* ---- history.c: which files a table has been given. The caller is connected to SPI. ---- */

/* A feed's history. A feed is a table and a path argument. */
typedef struct History
{
	Relation	table;
	pg_uuid_t	feed;
	/* The table that holds it, which is unlogged if the rows are. */
	const char *kept_in;
} History;

/* Waits until no other transaction is loading the table, and keeps others waiting until this one ends. */
extern History *history_open(Relation table, const char *feed);
/* Sets `seen` in each file. */
extern void history_look_up(History *history, List *files);
extern void history_record(History *history, List *files);
/* What the feed's files have settled, as the sidecar wrote it; or NULL. */
extern char *history_settled(History *history);
extern void history_settle(History *history, const char *settled);

/* ---- insert.c: a scan's rows into a table ---- */

/* The scan reads `files`, whose `rows` are set. Each column's label is its name in the table. */
extern void insert_files(Relation table, Reply *reply, List *columns, List *files);

#pragma GCC visibility pop

#endif
