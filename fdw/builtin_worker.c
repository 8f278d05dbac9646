/*
 * The background worker that runs the built-in sidecar.
 *
 * It connects to no database and joins no barrier, so nothing in the server waits for it but a shutdown. It starts the
 * sidecar only when a backend asks, so one that keeps failing cannot cause a storm of restarts.
 *
 * When the settings or the installation change, the worker retires: it gives up its lock, so that the next backend
 * starts a new worker from the library now on disk, and stays only until the queries on its own sidecar have finished.
 */
#include "postgres.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "miscadmin.h"
#include "postmaster/bgworker.h"
#include "postmaster/interrupt.h"
#include "storage/fd.h"
#include "storage/latch.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/wait_event.h"

#include "builtin.h"
#include "s3file.h"

/* How often the worker looks at a sidecar that is starting, and at one that is running. */
#define STARTING_TICK_MS 5
#define TICK_MS 200
/* After a failed start, backends get its error for this long. */
#define FAILURE_MS 1000
/* At shutdown, the time that exports have to remove what they wrote. */
#define SHUTDOWN_MS 500

/* One life of the sidecar. */
typedef struct Run
{
	SidecarProcess process;
	LogRelay	relay;
	List	   *environment;
	bool		is_alive;
	int			status;
	/* Why the worker killed it. */
	char	   *verdict;
	/* A request for /health that has not been answered yet, or -1. */
	int			probe;
	/* Since its last good answer. */
	int			silent_ms;
} Run;

PGDLLEXPORT void s3file_builtin_main(Datum unused);

/* -1 once the worker has retired. */
static int	state_file;
static BuiltinState state;
static char *launcher;
static volatile sig_atomic_t is_wanted;

static void
wake(SIGNAL_ARGS)
{
	int			saved_errno = errno;

	if (postgres_signal_arg == SIGUSR1)
		is_wanted = true;
	SetLatch(MyLatch);
	errno = saved_errno;
}

static int64
clock_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64) now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void
publish(BuiltinPhase phase)
{
	state.phase = phase;
	if (state_file >= 0)
		write_builtin_state(state_file, &state);
}

static void
retire(const char *why)
{
	if (state_file < 0)
		return;
	ereport(LOG, errmsg(BUILTIN_NAME " takes no new queries, because %s", why));
	close(state_file);
	state_file = -1;
}

static bool
is_serving(void)
{
	return state_file >= 0 && !ShutdownRequestPending;
}

static bool
environment_has_changed(Run *run)
{
	MemoryContext context = AllocSetContextCreate(CurrentMemoryContext, "s3file environment", ALLOCSET_SMALL_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	char	   *problem;
	List	   *fresh = builtin_environment(&problem);
	bool		differs = list_length(fresh) != list_length(run->environment);

	for (int i = 0; !differs && i < list_length(fresh); i++)
		differs = strcmp(list_nth(fresh, i), list_nth(run->environment, i)) != 0;
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
	return differs;
}

static void
condemn(Run *run, char *verdict)
{
	run->verdict = verdict;
	signal_sidecar(&run->process, SIGKILL);
}

static void
read_output(Run *run)
{
	if (run->process.output >= 0 && !relay_log(&run->relay, run->process.output))
	{
		close(run->process.output);
		run->process.output = -1;
	}
}

/* Waits for up to that long, and then does what is due in every phase. */
static void
tend(Run *run, int milliseconds)
{
	int			output = run->process.output;
	int64		before = clock_ms();
	int64		limit;

	(void) WaitLatchOrSocket(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH | (output >= 0 ? WL_SOCKET_READABLE : 0),
							 output, milliseconds, PG_WAIT_EXTENSION);
	ResetLatch(MyLatch);
	/* Time for which the whole machine stood still is not the sidecar's silence. */
	run->silent_ms = Min(run->silent_ms + Min(clock_ms() - before, 2 * TICK_MS), INT_MAX);
	read_output(run);

	if (ConfigReloadPending)
	{
		int			timeout = sidecar_timeout;

		ConfigReloadPending = false;
		ProcessConfigFile(PGC_SIGHUP);
		/* The last probe may be longer ago than the new limit, through no fault of the sidecar. */
		if (sidecar_timeout < timeout)
			run->silent_ms = 0;
		if (run->is_alive && environment_has_changed(run))
			retire("its settings have changed");
	}
	if (stamp_of_launcher(launcher) != state.launcher_stamp)
		retire("s3file has been installed again or removed");

	if (run->is_alive && reap_sidecar(&run->process, &run->status))
		run->is_alive = false;
	/* systemd stops a whole service when the kernel kills one of its processes for memory, so it must not come to that. */
	limit = builtin_memory_limit(run->environment);
	if (run->is_alive && !run->verdict && resident_bytes(&run->process) > limit)
		condemn(run, psprintf("it used more than s3file.builtin_memory_limit, " INT64_FORMAT " MB", limit >> 20));
}

static void
drop_probe(Run *run)
{
	if (run->probe >= 0)
		close(run->probe);
	run->probe = -1;
}

/* False if nothing listens. */
static bool
send_probe(Run *run)
{
	static const char request[] = "GET /health HTTP/1.0\r\nhost: localhost\r\n\r\n";

	drop_probe(run);
	run->probe = connect_to_own(run->process.socket);
	if (run->probe < 0)
		return errno == EAGAIN;
	(void) send(run->probe, request, strlen(request), 0);
	return true;
}

/* Whether the sidecar has just said that it is well. It is killed if it has not for s3file.timeout. */
static bool
take_answer(Run *run)
{
	static const char good[] = "HTTP/1.1 200";
	char		answer[1024];
	ssize_t		length = run->probe < 0 ? 0 : recv(run->probe, answer, sizeof(answer), 0);
	bool		is_well = length >= (ssize_t) strlen(good) && memcmp(answer, good, strlen(good)) == 0;

	if (length >= 0 || errno != EAGAIN)
		drop_probe(run);
	if (is_well)
		run->silent_ms = 0;
	else if (run->is_alive && !run->verdict && run->silent_ms >= sidecar_timeout)
		condemn(run, psprintf("it was stuck for s3file.timeout, %d ms", sidecar_timeout));
	return is_well;
}

static bool
await_start(Run *run)
{
	while (run->is_alive && is_serving())
	{
		if (take_answer(run))
			return true;
		if (run->probe < 0)
			(void) send_probe(run);
		tend(run, STARTING_TICK_MS);
	}
	return false;
}

static void
watch_over(Run *run)
{
	/* A sidecar that is dying stops listening first, and is given a moment to finish dying. */
	int64		deaf_since = 0;

	while (run->is_alive && is_serving())
	{
		(void) take_answer(run);
		if (is_wanted || deaf_since > 0 || (run->probe < 0 && run->silent_ms >= sidecar_timeout / 4))
		{
			is_wanted = false;
			if (send_probe(run))
				deaf_since = 0;
			else if (deaf_since == 0)
				deaf_since = clock_ms();
			else if (clock_ms() - deaf_since >= TICK_MS)
				retire("it no longer listens on its socket");
		}
		tend(run, TICK_MS);
	}
}

/* Returns when the sidecar has ended or the time is up. */
static void
await_end(Run *run, int milliseconds)
{
	for (int64 end = clock_ms() + milliseconds; run->is_alive && clock_ms() < end;)
		tend(run, Min(TICK_MS, Max(end - clock_ms(), 0)));
}

static void
stop_sidecar(Run *run)
{
	/* A backend may have connected just before the worker retired. */
	if (!ShutdownRequestPending)
		await_end(run, TICK_MS);
	if (run->is_alive)
		signal_sidecar(&run->process, SIGTERM);
	for (run->silent_ms = 0; run->is_alive && !ShutdownRequestPending; tend(run, TICK_MS))
	{
		if (run->silent_ms < sidecar_timeout)
			continue;
		/* One that is finishing its queries has stopped listening. */
		if (send_probe(run))
			condemn(run, "it ignored SIGTERM");
		drop_probe(run);
		run->silent_ms = 0;
	}
	await_end(run, SHUTDOWN_MS);
	if (run->is_alive)
		signal_sidecar(&run->process, SIGKILL);
	/* If it is stuck even beyond that, the keeper waits for it alone. */
	await_end(run, SHUTDOWN_MS);
}

/* Not in the postmaster's words for a crash, which people search their logs for. */
static char *
describe_end(Run *run)
{
	if (run->verdict)
		return psprintf("it was killed because %s", run->verdict);
	if (WIFSIGNALED(run->status))
		return psprintf("it was killed by signal %d", WTERMSIG(run->status));
	return psprintf("it exited with status %d", WEXITSTATUS(run->status));
}

/* Runs the sidecar until it ends. If it never became ready, returns why. */
static char *
run_sidecar(Run *run)
{
	char	   *problem;
	bool		started;

	run->environment = builtin_environment(&problem);
	if (problem || (problem = spawn_sidecar(&run->process, launcher, run->environment)))
		return problem;
	run->is_alive = true;
	started = await_start(run);
	if (started)
	{
		chmod(run->process.socket, S_IRUSR | S_IWUSR);
		strlcpy(state.socket, run->process.socket, sizeof(state.socket));
		ereport(LOG, errmsg(BUILTIN_NAME " (PID %d) is listening on %s", (int) run->process.pid, state.socket));
		publish(BUILTIN_READY);
		watch_over(run);
	}
	drop_probe(run);
	stop_sidecar(run);
	/* Once for its last words, and once for their end. */
	read_output(run);
	read_output(run);
	if (run->process.output >= 0)
		close(run->process.output);
	run->process.output = -1;

	if (ShutdownRequestPending || (!started && !is_serving()))
		return NULL;
	if (!started)
		return psprintf("%s ended before it was ready: %s.%s", launcher, describe_end(run), run->relay.opening);
	if (run->status == 0)
		ereport(LOG, errmsg(BUILTIN_NAME " (PID %d) has stopped", (int) run->process.pid));
	else
		ereport(WARNING, errmsg(BUILTIN_NAME " (PID %d) has ended: %s", (int) run->process.pid, describe_end(run)),
				errdetail("Its queries have failed. The next query starts it again."));
	return NULL;
}

/* The worker keeps its slot meanwhile, since a busy server may have no other. */
static void
await_demand(Run *run, const char *problem)
{
	if (problem)
	{
		ereport(WARNING, errmsg("could not start the built-in " BUILTIN_NAME), errdetail_internal("%s", problem));
		strlcpy(state.problem, problem, sizeof(state.problem));
		publish(BUILTIN_FAILED);
		for (int64 end = clock_ms() + FAILURE_MS; is_serving() && clock_ms() < end;)
			tend(run, TICK_MS);
	}
	is_wanted = false;
	publish(BUILTIN_IDLE);
	while (is_serving() && !is_wanted)
		tend(run, TICK_MS);
}

void
s3file_builtin_main(Datum unused)
{
	MemoryContext context = AllocSetContextCreate(TopMemoryContext, BUILTIN_NAME, ALLOCSET_DEFAULT_SIZES);

	pqsignal(SIGTERM, SignalHandlerForShutdownRequest);
	pqsignal(SIGHUP, SignalHandlerForConfigReload);
	pqsignal(SIGUSR1, wake);
	pqsignal(SIGCHLD, wake);
	BackgroundWorkerUnblockSignals();

	state_file = BasicOpenFile(BUILTIN_STATE_FILE, O_RDWR | O_CREAT);
	if (state_file < 0)
		ereport(ERROR, errcode_for_file_access(), errmsg("could not open file \"%s\": %m", BUILTIN_STATE_FILE));
	/* A backend that was cancelled just after it registered a worker lets another register a second. */
	if (!take_builtin_lock(state_file, LOCK_OF_WORKER))
		return;
	MemoryContextSwitchTo(TopMemoryContext);
	launcher = launcher_path();
	state.launcher_stamp = stamp_of_launcher(launcher);

	for (MemoryContextSwitchTo(context); is_serving(); MemoryContextReset(context))
	{
		Run			run = {.process.output = -1, .probe = -1};

		publish(BUILTIN_STARTING);
		await_demand(&run, run_sidecar(&run));
	}
}
