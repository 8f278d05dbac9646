/* The worker's hold on the sidecar's process: it makes the socket's folder, forks the keeper, and talks to that. */
#include "postgres.h"

#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "postmaster/postmaster.h"
#include "utils/varlena.h"

#include "builtin.h"

#define FOLDER_TEMPLATE "/.s3file-XXXXXX"
#define SOCKET_NAME "/sidecar.sock"
/* A sidecar that has been replaced lets its queries finish, unless they take a week. */
#define DRAIN_SECONDS "604800"

/* In a folder that others may write to, only the sticky bit keeps them from renaming ours. */
static bool
make_folder_in(SidecarProcess *process, const char *parent)
{
	struct stat found;

	if (parent[0] != '/' || strlen(parent) + sizeof(FOLDER_TEMPLATE SOCKET_NAME) > SOCKET_PATH_BYTES ||
		stat(parent, &found) != 0 || ((found.st_mode & (S_IWGRP | S_IWOTH)) && !(found.st_mode & S_ISVTX)))
		return false;
	snprintf(process->folder, SOCKET_PATH_BYTES, "%s" FOLDER_TEMPLATE, parent);
	if (mkdtemp(process->folder) == NULL)
		return false;
	snprintf(process->socket, SOCKET_PATH_BYTES, "%s" SOCKET_NAME, process->folder);
	return true;
}

/* Not in the data directory, where a socket would trouble backups, and which may be on a file system that has none. */
static bool
make_folder(SidecarProcess *process)
{
	List	   *parents = NIL;
	ListCell   *cell;

	(void) SplitDirectoriesString(pstrdup(Unix_socket_directories), ',', &parents);
	parents = lappend(parents, "/tmp");
	foreach(cell, parents)
		if (make_folder_in(process, lfirst(cell)))
			return true;
	return false;
}

char *
spawn_sidecar(SidecarProcess *process, char *launcher, List *environment)
{
	char	   *arguments[] = {launcher, "serve", "--socket", process->socket, "--drain-seconds", DRAIN_SECONDS, "--stop-when-replaced", NULL};
	char	  **variables = palloc0((list_length(environment) + 1) * sizeof(char *));
	int			control[2];
	int			output[2];
	sigset_t	all;
	sigset_t	usual;

	for (int i = 0; i < list_length(environment); i++)
		variables[i] = list_nth(environment, i);
	if (socketpair(AF_UNIX, SOCK_STREAM, 0, control) != 0 || pipe(output) != 0 || !pg_set_noblock(output[0]))
		ereport(ERROR, errcode_for_socket_access(), errmsg("could not create a pipe to the " BUILTIN_NAME ": %m"));
	process->control = control[0];
	process->output = output[0];
	process->pid = 0;

	if (make_folder(process))
	{
		adopt_orphans();
		sigfillset(&all);
		sigprocmask(SIG_SETMASK, &all, &usual);
		process->keeper = fork();
		if (process->keeper == 0)
			become_keeper(process, control[1], output[1], arguments, variables);
		process->pid = process->keeper < 0 ? -errno : -ESRCH;
		sigprocmask(SIG_SETMASK, &usual, NULL);
	}
	close(control[1]);
	close(output[1]);
	/* The keeper sends the pid, or else errno with a minus sign. */
	(void) recv(process->control, &process->pid, sizeof(pid_t), MSG_WAITALL);
	if (process->pid > 0)
		return NULL;

	close(process->control);
	close(process->output);
	process->output = -1;
	if (process->pid == 0)
		return "Neither unix_socket_directories nor /tmp has room for its socket, in a folder that other users cannot replace.";
	remove_folder(process);
	return psprintf("Could not fork: %s.", strerror(-process->pid));
}

void
signal_sidecar(SidecarProcess *process, int signal_number)
{
	char		number = signal_number;

	(void) send(process->control, &number, 1, MSG_DONTWAIT);
}

bool
reap_sidecar(SidecarProcess *process, int *status)
{
	pid_t		ended;

	while ((ended = waitpid(-1, status, WNOHANG)) != process->keeper)
		if (ended <= 0)
			return false;
	if (WIFEXITED(*status))
		(void) recv(process->control, status, sizeof(int), MSG_DONTWAIT);
	else
	{
		(void) end_group(process->pid);
		remove_folder(process);
	}
	close(process->control);
	return true;
}

int64
resident_bytes(SidecarProcess *process)
{
	char		path[32];
	FILE	   *file;
	long		pages = 0;

	snprintf(path, sizeof(path), "/proc/%d/statm", (int) process->pid);
	file = fopen(path, "r");
	if (file == NULL)
		return 0;
	if (fscanf(file, "%*s %ld", &pages) != 1)
		pages = 0;
	fclose(file);
	return (int64) pages * sysconf(_SC_PAGESIZE);
}
