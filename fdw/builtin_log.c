/* Copies the built-in sidecar's output to the server's log, one entry for each line. */
#include "postgres.h"

#include <unistd.h>

#include "builtin.h"

/* The sidecar's own lines begin with their level. Any others are from Node or the launcher, which speak only of trouble. */
static int
level_of(const char *line)
{
	char		name[8];

	if (sscanf(line, "{\"level\":\"%7[a-z]", name) != 1)
		return WARNING;
	return strcmp(name, "info") == 0 ? LOG : strcmp(name, "debug") == 0 ? DEBUG1 : WARNING;
}

static void
end_line(LogRelay *relay)
{
	size_t		start = strlen(relay->opening);

	if (relay->length == 0)
		return;
	relay->line[relay->length] = '\0';
	relay->length = 0;
	ereport(level_of(relay->line), errmsg_internal(BUILTIN_NAME ": %s", relay->line));

	/* This goes to sessions of any encoding. */
	snprintf(relay->opening + start, sizeof(relay->opening) - start, "\n%s", relay->line);
	for (char *c = relay->opening + start; *c; c++)
		if (IS_HIGHBIT_SET(*c))
			*c = '?';
}

bool
relay_log(LogRelay *relay, int output)
{
	/* As much as a pipe holds. Reading only once lets the worker see to its other duties during a flood. */
	static char bytes[65536];
	ssize_t		count = read(output, bytes, sizeof(bytes));

	for (ssize_t i = 0; i < count; i++)
	{
		if (bytes[i] != '\n')
			relay->line[relay->length++] = (unsigned char) bytes[i] < ' ' ? ' ' : bytes[i];
		if (bytes[i] == '\n' || relay->length == sizeof(relay->line) - 1)
			end_line(relay);
	}
	if (count == 0)
		end_line(relay);
	return count != 0;
}
