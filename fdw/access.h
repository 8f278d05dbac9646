/* The separate steps of store_for_role, for check.c to report one by one. */
#ifndef S3FILE_ACCESS_H
#define S3FILE_ACCESS_H

#include "foreign/foreign.h"

#pragma GCC visibility push(hidden)

/* The server that a function uses for the path, or NULL if the role may use none. */
extern ForeignServer *closest_server(const char *path, Oid role, bool writing);
/* Requires USAGE on the server, and a path in its scope. With `missing_ok`, a refusal is false. */
extern bool server_admits(ForeignServer *server, const char *path, Oid role, bool missing_ok);
/* Whether the role has a mapping of its own. InvalidOid stands for PUBLIC. */
extern bool has_mapping(ForeignServer *server, Oid role);

#pragma GCC visibility pop

#endif
