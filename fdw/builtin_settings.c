/*
 * The built-in sidecar's settings, which reach it as environment variables. Those come from the server's environment,
 * then from s3file.builtin_environment_file, then from the settings here; the last one wins.
 *
 * Until a session has loaded this library, PostgreSQL shows any role the value of an s3file setting. So no setting may
 * hold a secret, and secrets go in the file.
 */
#include "postgres.h"

#include <limits.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/string.h"
#include "lib/stringinfo.h"
#include "storage/fd.h"
#include "utils/guc.h"

#include "builtin.h"

#define MEGABYTE (INT64CONST(1) << 20)
#define LEAST_AUTOMATIC_LIMIT (2048 * MEGABYTE)

extern char **environ;

typedef struct NumberSetting
{
	const char *name;
	const char *description;
	const char *variable;
	int			unit;
	int			most;
	int			value;
} NumberSetting;

typedef struct TextSetting
{
	const char *name;
	const char *description;
	const char *variables[2];
	GucStringCheckHook check;
	char	   *value;
} TextSetting;

static bool
check_no_password(char **value, void **extra, GucSource source)
{
	if (strchr(*value, '@') == NULL)
		return true;
	/* The usual message would quote the value. */
	GUC_check_errmsg("a URL in an s3file setting must not hold a password, since other roles could read it");
	GUC_check_errhint("Put the variable, such as https_proxy, in the file that s3file.builtin_environment_file names.");
	return false;
}

static bool
check_absolute(char **value, void **extra, GucSource source)
{
	GUC_check_errdetail("It must be an absolute path.");
	return **value == '\0' || is_absolute_path(*value);
}

/* 0 and the empty text leave the variable as it is. */
static NumberSetting numbers[] = {
	{"s3file.builtin_memory", "The built-in sidecar's memory budget.", "S3FILE_MEMORY_BYTES", GUC_UNIT_MB, INT_MAX},
	{"s3file.builtin_read_ahead", "How much of its budget the built-in sidecar may fill by reading ahead.", "S3FILE_READ_AHEAD_BYTES", GUC_UNIT_MB, INT_MAX},
	{"s3file.builtin_split_size", "The largest range that the built-in sidecar fetches.", "S3FILE_SPLIT_BYTES", GUC_UNIT_BYTE, INT_MAX},
	{"s3file.builtin_threads", "The built-in sidecar's worker threads.", "S3FILE_THREADS", 0, 1024},
	{"s3file.builtin_connections", "Ranges that the built-in sidecar fetches at once for one scan.", "S3FILE_CONNECTIONS", 0, 4096},
};

static TextSetting texts[] = {
	{"s3file.builtin_region", "The built-in sidecar's AWS region.", {"AWS_REGION"}},
	{"s3file.builtin_profile", "The built-in sidecar's AWS profile.", {"AWS_PROFILE"}},
	{"s3file.builtin_endpoint", "The built-in sidecar's store, if it is not AWS.", {"AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"}, check_no_password},
	{"s3file.builtin_proxy", "The built-in sidecar's HTTP proxy.", {"https_proxy", "http_proxy"}, check_no_password},
	{"s3file.builtin_no_proxy", "Hosts that the built-in sidecar reaches without its proxy.", {"no_proxy"}},
	{"s3file.builtin_temp_directory", "Where the built-in sidecar unpacks bundles.", {"TMPDIR"}, check_absolute},
};

static const struct config_enum_entry log_levels[] = {{"debug", 0}, {"info", 1}, {"warn", 2}, {"error", 3}, {NULL}};
static int	log_level = 2;
static int	memory_limit;
static char *environment_file;

/* Beginnings of variables that are meant for PostgreSQL, or that would make the sidecar listen somewhere else. */
static const char *const withheld_variables[] = {
	"PG", "POSTGRES_", "LD_PRELOAD=", "NOTIFY_SOCKET=", "S3FILE_SOCKET", "S3FILE_PORT", "S3FILE_HOST=", "S3FILE_TOKEN_FILE=", "S3FILE_TLS_",
};

void
install_builtin_settings(void)
{
	for (NumberSetting *each = numbers; each < numbers + lengthof(numbers); each++)
		DefineCustomIntVariable(each->name, each->description, "0 leaves it to the sidecar.", &each->value, 0, 0, each->most,
								PGC_SIGHUP, GUC_SUPERUSER_ONLY | each->unit, NULL, NULL, NULL);
	for (TextSetting *each = texts; each < texts + lengthof(texts); each++)
		DefineCustomStringVariable(each->name, each->description, NULL, &each->value, "",
								   PGC_SIGHUP, GUC_SUPERUSER_ONLY, each->check, NULL, NULL);
	DefineCustomEnumVariable("s3file.builtin_log_level", "What the built-in sidecar writes to the server's log.", "info adds a line for each request.",
							 &log_level, 2, log_levels, PGC_SIGHUP, GUC_SUPERUSER_ONLY, NULL, NULL, NULL);
	DefineCustomIntVariable("s3file.builtin_memory_limit", "The memory at which the built-in sidecar is killed.",
							"0 means 2 GB, or three times its budget if that is more.",
							&memory_limit, 0, 0, INT_MAX, PGC_SIGHUP, GUC_SUPERUSER_ONLY | GUC_UNIT_MB, NULL, NULL, NULL);
	DefineCustomStringVariable("s3file.builtin_environment_file", "A file of NAME=VALUE lines for the built-in sidecar's environment.",
							   "A relative path starts at the data directory.", &environment_file, "", PGC_SIGHUP, GUC_SUPERUSER_ONLY, NULL, NULL, NULL);
}

static bool
begins_with(const char *text, const char *start)
{
	return strncmp(text, start, strlen(start)) == 0;
}

static const char *
get_variable(List *environment, const char *name)
{
	ListCell   *cell;

	foreach(cell, environment)
	{
		const char *entry = lfirst(cell);

		if (begins_with(entry, name) && entry[strlen(name)] == '=')
			return entry + strlen(name) + 1;
	}
	return "";
}

static List *
put_variable(List *environment, char *entry)
{
	ListCell   *cell;

	for (int i = 0; i < lengthof(withheld_variables); i++)
		if (begins_with(entry, withheld_variables[i]))
			return environment;
	foreach(cell, environment)
		if (strncmp(lfirst(cell), entry, strcspn(entry, "=") + 1) == 0)
			environment = foreach_delete_current(environment, cell);
	return lappend(environment, entry);
}

/* NAME=VALUE, where the value may be in quotes. NULL if the line is something else. */
static char *
parse_assignment(const char *line)
{
	int			name_length = strspn(line, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_");
	const char *value = line + name_length + 1;
	int			length;
	bool		is_quoted;

	if (name_length == 0 || line[name_length] != '=')
		return NULL;
	length = strlen(value);
	is_quoted = length >= 2 && strchr("'\"", value[0]) && value[length - 1] == value[0];
	return psprintf("%.*s=%.*s", name_length, line, length - 2 * is_quoted, value + is_quoted);
}

static List *
add_environment_file(List *environment, char **problem)
{
	struct stat found;
	FILE	   *file;
	StringInfoData line;

	/* Opening a named pipe could block the worker, and with it a shutdown. */
	if (stat(environment_file, &found) == 0 && !S_ISREG(found.st_mode))
	{
		*problem = "s3file.builtin_environment_file is not a regular file.";
		return environment;
	}
	file = AllocateFile(environment_file, "r");
	initStringInfo(&line);
	for (int number = 1; file && *problem == NULL && pg_get_line_buf(file, &line); number++)
	{
		char	   *start = line.data + strspn(line.data, " \t");
		char	   *entry;

		while (line.len > 0 && isspace((unsigned char) line.data[line.len - 1]))
			line.data[--line.len] = '\0';
		if (*start == '\0' || *start == '#')
			continue;
		entry = parse_assignment(start);
		if (entry)
			environment = put_variable(environment, entry);
		else
			*problem = psprintf("Line %d of s3file.builtin_environment_file is not NAME=VALUE.", number);
	}
	if (file == NULL || ferror(file))
		*problem = psprintf("Could not read s3file.builtin_environment_file: %m.");
	if (file)
		FreeFile(file);
	return environment;
}

/* pg_ctlcluster starts the server with no HOME and no PATH, and su or sudo may leave it root's HOME. */
static List *
add_account(List *environment)
{
	struct passwd *account = access(get_variable(environment, "HOME"), X_OK) == 0 ? NULL : getpwuid(geteuid());

	if (account)
		environment = put_variable(environment, psprintf("HOME=%s", account->pw_dir));
	if (get_variable(environment, "PATH")[0] == '\0')
		environment = put_variable(environment, "PATH=/usr/local/bin:/usr/bin:/bin");
	return environment;
}

List *
builtin_environment(char **problem)
{
	List	   *environment = NIL;

	*problem = NULL;
	/* PostgreSQL rewrites its own LC_ variables on a reload, which must not count as a change. */
	for (char **entry = environ; *entry; entry++)
		if (!begins_with(*entry, "LC_"))
			environment = put_variable(environment, pstrdup(*entry));
	environment = add_account(environment);
	if (environment_file[0] != '\0')
		environment = add_environment_file(environment, problem);

	for (NumberSetting *each = numbers; each < numbers + lengthof(numbers); each++)
		if (each->value > 0)
			environment = put_variable(environment, psprintf("%s=" INT64_FORMAT, each->variable, each->value * (each->unit == GUC_UNIT_MB ? MEGABYTE : 1)));
	for (TextSetting *each = texts; each < texts + lengthof(texts); each++)
		for (int i = 0; i < lengthof(each->variables); i++)
			if (each->value[0] != '\0' && each->variables[i])
				environment = put_variable(environment, psprintf("%s=%s", each->variables[i], each->value));
	environment = put_variable(environment, psprintf("S3FILE_LOG_LEVEL=%s", log_levels[log_level].name));
	return *problem ? NIL : environment;
}

int64
builtin_memory_limit(List *environment)
{
	/* As in the sidecar, reading ahead may take half of the budget. */
	double		budget = Max(atof(get_variable(environment, "S3FILE_MEMORY_BYTES")), 2 * atof(get_variable(environment, "S3FILE_READ_AHEAD_BYTES")));

	return memory_limit > 0 ? memory_limit * MEGABYTE : Max(LEAST_AUTOMATIC_LIMIT, (int64) Min(3 * budget, 1e18));
}
