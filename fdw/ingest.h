/* What the files behind s3file.ingest share. */
#ifndef S3FILE_INGEST_H
#define S3FILE_INGEST_H

#include "history.h"
#include "s3file.h"

#pragma GCC visibility push(hidden)

/* ---- insert.c: a scan's rows into a table ---- */

/* The scan reads `files`, whose `rows` are set. Each column's label is its name in the table. */
extern void insert_files(Relation table, Reply *reply, List *columns, List *files);

#pragma GCC visibility pop

#endif
