/*
 * The sidecar's process, and its keeper.
 *
 * The postmaster restarts the whole server when a child of its own dies by a signal. In a container it is process 1,
 * and so every orphan becomes its child. The sidecar must therefore never be orphaned, though the worker can be killed
 * at any moment. So the worker forks a keeper, which forks the sidecar. When the worker ends, the keeper kills the
 * sidecar, waits for it, and exits with status 0, which the postmaster ignores. If the keeper is killed instead, the
 * worker adopts the sidecar and does the same.
 */
#include "postgres.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif

#include "postmaster/postmaster.h"
#include "storage/dsm.h"
#include "storage/pg_shmem.h"
#include "utils/ps_status.h"
#include "utils/varlena.h"

#include "builtin.h"

#define FOLDER_TEMPLATE "/.s3file-XXXXXX"
#define SOCKET_NAME "/sidecar.sock"
/* The keeper's end of the control socket. It sends the sidecar's pid and later its status, and takes signal numbers. */
#define CONTROL 3
/* A container may allow a billion descriptors, but each new one is the lowest that is free. */
#define HIGHEST_DESCRIPTOR 16384
/* A sidecar that has been replaced lets its queries finish, unless they take a week. */
#define DRAIN_SECONDS "604800"

static void
adopt_orphans(void)
{
#ifdef __linux__
	prctl(PR_SET_CHILD_SUBREAPER, 1);
#endif
}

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

static void
remove_folder(SidecarProcess *process)
{
	unlink(process->socket);
	rmdir(process->folder);
}

/* The sidecar leads a process group, which holds whatever it has started, such as a credential_process. */
static void
end_group(pid_t leader)
{
	kill(-leader, SIGKILL);
	while (waitpid(-leader, NULL, 0) > 0)
		;
}

static _Noreturn void
become_sidecar(char **arguments, char **environment)
{
	int			score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
	sigset_t	none;

	setpgid(0, 0);
	close(CONTROL);
#ifdef __linux__
	prctl(PR_SET_PDEATHSIG, SIGKILL);
#endif
	/* When memory runs out, the kernel is to take this process before any of PostgreSQL's. */
	if (score >= 0 && write(score, "1000", 4) < 0)
		dprintf(STDERR_FILENO, "could not set oom_score_adj: %s\n", strerror(errno));
	for (int number = 1; number < NSIG; number++)
		signal(number, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	execve(arguments[0], arguments, environment);
	dprintf(STDERR_FILENO, "could not execute %s: %s\n", arguments[0], strerror(errno));
	_exit(1);
}

static void
interrupt_wait(int number)
{
}

/* Passes the worker's signals on, and returns the sidecar's wait status. */
static int
keep(pid_t sidecar)
{
	struct sigaction action = {.sa_handler = interrupt_wait};
	sigset_t	all_but_child;

	sigaction(SIGCHLD, &action, NULL);
	sigfillset(&all_but_child);
	sigdelset(&all_but_child, SIGCHLD);
	for (;;)
	{
		int			status = 0;
		fd_set		readable;
		char		number;

		for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;)
			if (ended == sidecar)
				return status;
		FD_ZERO(&readable);
		FD_SET(CONTROL, &readable);
		if (pselect(CONTROL + 1, &readable, NULL, NULL, NULL, &all_but_child) <= 0)
			continue;
		if (read(CONTROL, &number, 1) != 1)
		{
			kill(sidecar, SIGKILL);
			waitpid(sidecar, &status, 0);
			return status;
		}
		kill(sidecar, number);
	}
}

/* Every signal stays blocked here. */
static _Noreturn void
become_keeper(SidecarProcess *process, int control, int output, char **arguments, char **environment)
{
	pid_t		sidecar;
	int			status;

	/* The postmaster signals the worker's whole process group. */
	setsid();
	adopt_orphans();
	set_ps_display("keeper");
	/* PostgreSQL will not start again while any process has its old shared memory. */
	dsm_detach_all();
	PGSharedMemoryDetach();
	dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
	dup2(output, STDOUT_FILENO);
	dup2(output, STDERR_FILENO);
	dup2(control, CONTROL);
	for (int descriptor = CONTROL + 1; descriptor <= HIGHEST_DESCRIPTOR; descriptor++)
		close(descriptor);

	sidecar = chdir("/") == 0 ? fork() : -1;
	if (sidecar == 0)
		become_sidecar(arguments, environment);
	if (sidecar < 0)
		sidecar = -errno;
	send(CONTROL, &sidecar, sizeof(sidecar), 0);
	if (sidecar > 0)
	{
		status = keep(sidecar);
		end_group(sidecar);
		send(CONTROL, &status, sizeof(status), 0);
	}
	remove_folder(process);
	_exit(0);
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
		end_group(process->pid);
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
