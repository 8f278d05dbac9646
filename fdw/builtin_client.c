/* A backend's side of the built-in sidecar: it finds the socket, after starting the worker if there is none. */
#include "postgres.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "miscadmin.h"
#include "postmaster/bgworker.h"
#include "storage/fd.h"
#include "storage/latch.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "builtin.h"
#include "s3file.h"

#define POLL_MS 5
/* A worker that is retiring, or a short parallel query, soon gives its slot back. */
#define SLOT_WAIT_MS 1000

static void
pause_briefly(void)
{
	(void) WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, POLL_MS, PG_WAIT_EXTENSION);
	ResetLatch(MyLatch);
	CHECK_FOR_INTERRUPTS();
}

static bool
has_waited(TimestampTz since, int milliseconds)
{
	return TimestampDifferenceExceeds(since, GetCurrentTimestamp(), milliseconds);
}

/* `cause` may name the server's files, or quote the sidecar. */
static void
fail(BuiltinFailure *failure, const char *cause, const char *hint)
{
	failure->sqlstate = ERRCODE_SQLCLIENT_UNABLE_TO_ESTABLISH_SQLCONNECTION;
	failure->detail = may_describe_sidecar() ? cause : "A superuser can see the cause in s3file.status().";
	failure->hint = hint;
}

/* Returns once a worker holds its lock, or with `failure`. */
static void
start_worker(int file, TimestampTz began, BuiltinFailure *failure)
{
	BackgroundWorker worker = {
		.bgw_name = BUILTIN_NAME,
		.bgw_type = BUILTIN_NAME,
		.bgw_flags = BGWORKER_SHMEM_ACCESS,
		.bgw_start_time = BgWorkerStart_ConsistentState,
		.bgw_restart_time = BGW_NEVER_RESTART,
		.bgw_library_name = "$libdir/s3file",
		.bgw_function_name = "s3file_builtin_main",
	};
	BackgroundWorkerHandle *handle = NULL;
	pid_t		pid;

	for (; find_builtin_worker(file) == 0; pause_briefly())
	{
		if (handle == NULL && !RegisterDynamicBackgroundWorker(&worker, &handle) && has_waited(began, SLOT_WAIT_MS))
		{
			*failure = (BuiltinFailure) {ERRCODE_CONFIGURATION_LIMIT_EXCEEDED,
				psprintf("It needs a background worker, and all %d of max_worker_processes are in use.", max_worker_processes),
			"Try again, raise max_worker_processes, or run a separate sidecar."};
			return;
		}
		if (handle && GetBackgroundWorkerPid(handle, &pid) == BGWH_STOPPED && find_builtin_worker(file) == 0)
		{
			fail(failure, "Its background worker ended at once.", "Check the server's log.");
			return;
		}
		if (has_waited(began, sidecar_timeout))
			return;
	}
}

/* Gives NULL without `failure` if it is worth trying again. */
static char *
try_finding(int file, const char *launcher, TimestampTz began, BuiltinFailure *failure)
{
	uint64		stamp = stamp_of_launcher(launcher);
	pid_t		worker;
	BuiltinState state;

	if (stamp == 0)
	{
		fail(failure, psprintf("Could not find its launcher, %s: %m.", launcher),
			 "Install s3file's package or run \"s3file install\", or set s3file.sidecar_url to a separate sidecar.");
		return NULL;
	}
	worker = find_builtin_worker(file);
	if (worker == 0 && take_builtin_lock(file, LOCK_OF_STARTER))
		start_worker(file, began, failure);
	if (worker == 0 || !read_builtin_state(file, worker, &state) || state.phase == BUILTIN_STARTING)
		return NULL;

	if (state.launcher_stamp == stamp && state.phase == BUILTIN_FAILED)
	{
		fail(failure, pstrdup(state.problem), "Correct that, and run the query again. The server's log has all of the sidecar's output.");
		return NULL;
	}
	if (state.launcher_stamp == stamp && state.phase == BUILTIN_READY)
	{
		int			descriptor = connect_to_own(state.socket);

		if (descriptor >= 0)
		{
			close(descriptor);
			return pstrdup(state.socket);
		}
	}
	/* It has ended, cannot be reached, or is of an earlier installation. The worker sees to each of those. */
	kill(worker, SIGUSR1);
	return NULL;
}

char *
provide_builtin(BuiltinFailure *failure)
{
	TimestampTz began = GetCurrentTimestamp();
	char	   *launcher = launcher_path();

	for (failure->sqlstate = 0;; pause_briefly())
	{
		int			file = OpenTransientFile(BUILTIN_STATE_FILE, O_RDWR | O_CREAT);
		char	   *socket;

		if (file < 0)
		{
			fail(failure, psprintf("Could not open %s in the data directory: %m.", BUILTIN_STATE_FILE), NULL);
			return NULL;
		}
		socket = try_finding(file, launcher, began, failure);
		CloseTransientFile(file);
		if (socket || failure->sqlstate != 0)
			return socket;
		if (has_waited(began, sidecar_timeout))
		{
			fail(failure, psprintf("It was not ready after %d ms, the value of s3file.timeout.", sidecar_timeout), "Check the server's log.");
			return NULL;
		}
	}
}
