/* What a statement remembers of its reads and its exports. pins.c says why. */
#include "postgres.h"

#include "common/hashfn.h"

#include "pin_set.h"

/* Paths after this many are only checked, so a change is an error even in a bucket with versioning. */
#define MAX_PINS 1000
#define INITIAL_VERSIONS 16

#define SH_PREFIX versions
#define SH_ELEMENT_TYPE Version
#define SH_KEY_TYPE uint64
#define SH_KEY name
#define SH_HASH_KEY(table, key) ((uint32) (key))
#define SH_EQUAL(table, a, b) ((a) == (b))
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

Version
version_of(const char *name, const char *text)
{
	return (Version) {
		.name = hash_bytes_extended((const unsigned char *) name, strlen(name), 0),
		.digest = hash_bytes((const unsigned char *) text, strlen(text))
	};
}

bool
is_first_version(Statement *statement, const Version *version)
{
	bool		found;
	Version    *first;

	if (statement->versions == NULL)
		statement->versions = versions_create(statement->context, INITIAL_VERSIONS, NULL);
	first = versions_insert(statement->versions, version->name, &found);
	if (!found)
		first->digest = version->digest;
	return first->digest == version->digest;
}

char *
find_pin(Statement *statement, const char *input)
{
	ListCell   *cell;

	foreach(cell, statement->pins)
		if (strcmp(((Pin *) lfirst(cell))->input, input) == 0)
			return ((Pin *) lfirst(cell))->json;
	return NULL;
}

Pin *
add_pin(Statement *statement, const char *input, const char *json)
{
	MemoryContext caller;
	Pin		   *pin;

	if (list_length(statement->pins) >= MAX_PINS || find_pin(statement, input))
		return NULL;
	caller = MemoryContextSwitchTo(statement->context);
	pin = palloc(sizeof(Pin));
	*pin = (Pin) {pstrdup(input), pstrdup(json)};
	statement->pins = lappend(statement->pins, pin);
	MemoryContextSwitchTo(caller);
	return pin;
}

void
note_export(Statement *statement, const char *path)
{
	MemoryContext caller = MemoryContextSwitchTo(statement->context);

	statement->exports = lappend(statement->exports, pstrdup(path));
	MemoryContextSwitchTo(caller);
}

/* Whether the path is the export's file, or lies in its folder, or is a folder or a glob that may reach it. */
static bool
may_overlap(const char *export, const char *path)
{
	size_t		length = strlen(export);
	size_t		literal = strcspn(path, "*?[{");
	bool		names_many = path[literal] != '\0' || (literal > 0 && path[literal - 1] == '/');

	if (strncmp(export, path, length) == 0 && (export[length - 1] == '/' || path[length] == '/' || path[length] == '\0'))
		return true;
	return names_many && strncmp(export, path, literal) == 0;
}

int
count_exports_to(Statement *statement, const char *path)
{
	int			count = 0;
	ListCell   *cell;

	foreach(cell, statement->exports)
		count += may_overlap(lfirst(cell), path);
	return count;
}
