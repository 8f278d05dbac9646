/* What a statement remembers of its reads and its exports. */
#ifndef S3FILE_PIN_SET_H
#define S3FILE_PIN_SET_H

#include "statement.h"

#pragma GCC visibility push(hidden)

#define RUN_AGAIN "Run the statement again."

/* Hashes of an object's or an input's name, and of its version. */
typedef struct Version
{
	uint64		name;
	uint32		digest;
	/* For the hash table. */
	char		status;
} Version;

/* The "pin" field of a scan's header, to be sent with later scans of the same input. */
typedef struct Pin
{
	char	   *input;
	char	   *json;
} Pin;

extern Version version_of(const char *name, const char *text);
/* Remembers the version if it is the first of its name, and says whether it agrees with the first. */
extern bool is_first_version(Statement *statement, const Version *version);
/* The JSON of the input's pin, or NULL. */
extern char *find_pin(Statement *statement, const char *input);
/* Returns NULL if the input has a pin already, or the statement has too many. */
extern Pin *add_pin(Statement *statement, const char *input, const char *json);
extern void note_export(Statement *statement, const char *path);
/* How many of the statement's exports may have changed what the path reads. */
extern int	count_exports_to(Statement *statement, const char *path);

#pragma GCC visibility pop

#endif
