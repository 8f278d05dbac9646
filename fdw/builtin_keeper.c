/*
 * The keeper, and all that runs between fork and exec. Nothing here may raise an error or touch shared memory.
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
#include <sys/wait.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif

#include "storage/pg_shmem.h"
#include "utils/ps_status.h"

#include "builtin.h"

/* The keeper's end of the control socket. It sends the sidecar's pid and later its status, and takes signal numbers. */
#define CONTROL 3
/* A container may allow a billion descriptors, but each new one is the lowest that is free. */
#define HIGHEST_DESCRIPTOR 16384

void
adopt_orphans(void)
{
#ifdef __linux__
	prctl(PR_SET_CHILD_SUBREAPER, 1);
#endif
}

void
remove_folder(SidecarProcess *process)
{
	unlink(process->socket);
	rmdir(process->folder);
}

/* The sidecar leads a process group, which holds whatever it has started, such as a credential_process. */
int
end_group(pid_t leader)
{
	int			status = 0;

	/* It may not have made its group yet. */
	kill(leader, SIGKILL);
	kill(-leader, SIGKILL);
	waitpid(leader, &status, 0);
	while (waitpid(-leader, NULL, 0) > 0)
		;
	return status;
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

/* Reaps any other child. The sidecar is left a zombie, so that no other process can take its id before its group is killed. */
static bool
has_ended(pid_t sidecar)
{
	for (;;)
	{
		siginfo_t	ended = {0};

		if (waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 || ended.si_pid == 0)
			return false;
		if (ended.si_pid == sidecar)
			return true;
		waitpid(ended.si_pid, NULL, 0);
	}
}

/* Passes the worker's signals on, until it or the sidecar has ended. */
static void
keep(pid_t sidecar)
{
	struct sigaction action = {.sa_handler = interrupt_wait};
	sigset_t	all_but_child;

	sigaction(SIGCHLD, &action, NULL);
	sigfillset(&all_but_child);
	sigdelset(&all_but_child, SIGCHLD);
	while (!has_ended(sidecar))
	{
		fd_set		readable;
		char		number;

		FD_ZERO(&readable);
		FD_SET(CONTROL, &readable);
		if (pselect(CONTROL + 1, &readable, NULL, NULL, NULL, &all_but_child) <= 0)
			continue;
		if (read(CONTROL, &number, 1) != 1)
			return;
		kill(sidecar, number);
	}
}

void
become_keeper(SidecarProcess *process, int control, int output, char **arguments, char **environment)
{
	pid_t		sidecar;
	int			status;

	/* The postmaster signals the worker's whole process group. */
	setsid();
	adopt_orphans();
	set_ps_display("keeper");

	/*
	 * PostgreSQL will not start again while any process has its old shared memory. Dynamic segments do not count, and
	 * detaching one here would give up a reference that belongs to the worker.
	 */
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
		keep(sidecar);
		status = end_group(sidecar);
		send(CONTROL, &status, sizeof(status), 0);
	}
	remove_folder(process);
	_exit(0);
}
