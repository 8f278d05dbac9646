/*
 * The built-in sidecar, which the extension starts where no other has been set up.
 *
 *   postmaster ── worker ── keeper ── sidecar
 *
 * The first backend that needs it registers the worker (builtin_client.c). The worker watches the sidecar and relays
 * its log (builtin_worker.c), and tells backends where it listens (builtin_state.c). The keeper stands between the
 * two so that the postmaster never sees the sidecar die (builtin_keeper.c).
 */
#ifndef S3FILE_BUILTIN_H
#define S3FILE_BUILTIN_H

#include <sys/un.h>

#include "datatype/timestamp.h"
#include "nodes/pg_list.h"
#include "port/pg_crc32c.h"

#define BUILTIN_NAME "s3file sidecar"
#define SOCKET_PATH_BYTES sizeof(((struct sockaddr_un *) NULL)->sun_path)
#define PROBLEM_BYTES 1024

#pragma GCC visibility push(hidden)

/* ---- builtin_settings.c ---- */

extern void install_builtin_settings(void);
/* The sidecar's environment, as a list of NAME=VALUE. NIL, with `problem`, if its file is faulty. */
extern List *builtin_environment(char **problem);
/* In bytes, for a sidecar with that environment. */
extern int64 builtin_memory_limit(List *environment);

/* ---- builtin_state.c: what the worker tells backends ---- */

typedef enum BuiltinPhase
{
	BUILTIN_STARTING,
	BUILTIN_READY,
	/* It could not start, and will not be tried again just yet. */
	BUILTIN_FAILED,
	/* It has ended. SIGUSR1 to the worker starts it again. */
	BUILTIN_IDLE
} BuiltinPhase;

/* After an upgrade, sessions of two releases read this at once, so its layout must not change. */
typedef struct BuiltinState
{
	TimestampTz server_start;
	uint64		launcher_stamp;
	int32		worker;
	int32		phase;
	char		socket[SOCKET_PATH_BYTES];
	char		problem[PROBLEM_BYTES];
	pg_crc32c	checksum;
} BuiltinState;

typedef enum BuiltinLock
{
	/* Held by the cluster's one worker. */
	LOCK_OF_WORKER,
	/* Held by the one backend that is registering a worker. */
	LOCK_OF_STARTER
} BuiltinLock;

/* Backups and pg_rewind leave out what this folder of the data directory holds. */
#define BUILTIN_STATE_FILE "pg_stat_tmp/s3file.builtin"

/* Closing the file releases its locks. */
extern bool take_builtin_lock(int file, BuiltinLock lock);
/* The worker's pid, or 0 if there is none. */
extern pid_t find_builtin_worker(int file);
extern void write_builtin_state(int file, BuiltinState *state);
/* False unless that worker wrote it. */
extern bool read_builtin_state(int file, pid_t worker, BuiltinState *state);
extern char *launcher_path(void);
/* Changes when s3file is installed again. 0, with errno, if there is no launcher. */
extern uint64 stamp_of_launcher(const char *path);
/* Whether a process of the server's own user is at the socket's other end. */
extern bool leads_to_own(int descriptor);
/* A non-blocking socket to such a process, or -1 with errno. */
extern int	connect_to_own(const char *path);

/* ---- builtin_process.c: the sidecar's process ---- */

typedef struct SidecarProcess
{
	pid_t		keeper;
	pid_t		pid;
	/* A socket to the keeper. Closing it kills the sidecar, so that cannot outlive the worker. */
	int			control;
	/* Its stdout and stderr. */
	int			output;
	char		folder[SOCKET_PATH_BYTES];
	char		socket[SOCKET_PATH_BYTES];
} SidecarProcess;

/* Returns what went wrong, or NULL. */
extern char *spawn_sidecar(SidecarProcess *process, char *launcher, List *environment);
extern void signal_sidecar(SidecarProcess *process, int signal_number);
/* Once this has given true and the wait status, only `output` is left to close. */
extern bool reap_sidecar(SidecarProcess *process, int *status);
/* 0 where the system does not say. */
extern int64 resident_bytes(SidecarProcess *process);

/* ---- builtin_keeper.c ---- */

/* For the child of a fork, with every signal blocked. `control` and `output` are its ends of those of `process`. */
extern _Noreturn void become_keeper(SidecarProcess *process, int control, int output, char **arguments, char **environment);
/* The worker needs these three too, for a keeper that is killed. end_group gives the leader's wait status. */
extern void adopt_orphans(void);
extern int	end_group(pid_t leader);
extern void remove_folder(SidecarProcess *process);

/* ---- builtin_log.c ---- */

typedef struct LogRelay
{
	char		line[8192];
	int			length;
	/* Its first lines, which say why it did not start. */
	char		opening[PROBLEM_BYTES - 200];
} LogRelay;

/* Copies the lines that have arrived to the server's log. False at their end. */
extern bool relay_log(LogRelay *relay, int output);

/* ---- builtin_client.c ---- */

typedef struct BuiltinFailure
{
	int			sqlstate;
	const char *detail;
	const char *hint;
} BuiltinFailure;

/* The built-in sidecar's socket, once it has been started if need be. NULL, with `failure`, if that cannot be done. */
extern char *provide_builtin(BuiltinFailure *failure);

/* ---- sidecar_choice.c ---- */

typedef struct SidecarChoice
{
	bool		is_builtin;
	/* A separate sidecar's address. */
	const char *url;
	/* The same for messages, without a user and a password. */
	const char *shown_url;
	/* Whether s3file.sidecar_url is "auto". */
	bool		is_automatic;
	/* Why, as a clause: "/etc/s3file/environment exists". */
	const char *reason;
} SidecarChoice;

/* Which sidecar this session uses. This starts nothing, and raises no error. */
extern SidecarChoice choose_sidecar(void);
/* Whether a message may say which sidecar that is and why, or quote its output. */
extern bool may_describe_sidecar(void);

#pragma GCC visibility pop

#endif
