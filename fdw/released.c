/*
 * What the SQL of release 0.1.0 does not put in the catalog: which formats it
 * had, and the declarations of its wrappers. A database that has not been
 * updated yet needs those. The Makefile embeds them from a generated file.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "s3file.h"

static const char embedded[] = {
#include "released.inc"
	0
};

static Jsonb *
released(void)
{
	static Jsonb *parsed;

	if (parsed == NULL)
	{
		Jsonb	   *json = json_parse(embedded);

		parsed = memcpy(MemoryContextAlloc(TopMemoryContext, VARSIZE(json)), json, VARSIZE(json));
	}
	return parsed;
}

List *
released_formats(void)
{
	return json_member_texts(released(), "formats");
}

Jsonb *
released_declaration(const char *wrapper)
{
	return json_member_object(json_member_object(released(), "wrappers"), wrapper);
}
