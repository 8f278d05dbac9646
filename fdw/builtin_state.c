/*
 * What the worker tells backends. A library that is not preloaded cannot count on getting shared memory, so this is a
 * small file. The kernel releases its locks when their holder ends, however it ends, and the contents count only while
 * their writer holds its lock. A file that a crash left, or that was copied from another cluster, is therefore harmless.
 */
#include "postgres.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/hashfn.h"
#include "miscadmin.h"
#include "utils/timestamp.h"

#include "builtin.h"

#ifdef __APPLE__
#define st_ctim st_ctimespec
#endif

bool
take_builtin_lock(int file, BuiltinLock lock)
{
	struct flock range = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = lock, .l_len = 1};

	if (fcntl(file, F_SETLK, &range) == 0)
		return true;
	if (errno != EAGAIN && errno != EACCES)
		ereport(ERROR, errcode_for_file_access(), errmsg("could not lock file \"%s\": %m", BUILTIN_STATE_FILE));
	return false;
}

pid_t
find_builtin_worker(int file)
{
	struct flock range = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = LOCK_OF_WORKER, .l_len = 1};

	return fcntl(file, F_GETLK, &range) == 0 && range.l_type != F_UNLCK ? Max(range.l_pid, 0) : 0;
}

/* A read may see half of a write. */
static pg_crc32c
checksum_of(BuiltinState *state)
{
	pg_crc32c	checksum;

	INIT_CRC32C(checksum);
	COMP_CRC32C(checksum, state, offsetof(BuiltinState, checksum));
	FIN_CRC32C(checksum);
	return checksum;
}

void
write_builtin_state(int file, BuiltinState *state)
{
	state->server_start = PgStartTime;
	state->worker = MyProcPid;
	state->checksum = checksum_of(state);
	/* A short write sets no errno. */
	errno = ENOSPC;
	if (pwrite(file, state, sizeof(BuiltinState), 0) != sizeof(BuiltinState))
		ereport(ERROR, errcode_for_file_access(), errmsg("could not write to file \"%s\": %m", BUILTIN_STATE_FILE));
}

bool
read_builtin_state(int file, pid_t worker, BuiltinState *state)
{
	return pread(file, state, sizeof(BuiltinState), 0) == sizeof(BuiltinState) &&
		EQ_CRC32C(state->checksum, checksum_of(state)) && state->worker == worker && state->server_start == PgStartTime;
}

char *
launcher_path(void)
{
	return psprintf("%s/s3file-sidecar", pkglib_path);
}

uint64
stamp_of_launcher(const char *path)
{
	struct stat file;

	if (stat(path, &file) != 0)
		return 0;
	return hash_combine64(hash_combine64(file.st_ino, file.st_ctim.tv_sec), file.st_ctim.tv_nsec) << 1 | 1;
}

/* Once the socket's folder has been removed, anyone may make one of that name in /tmp. Requests carry credentials. */
bool
leads_to_own(int descriptor)
{
	uid_t		user;
	gid_t		group;

	return getpeereid(descriptor, &user, &group) == 0 && user == geteuid();
}

int
connect_to_own(const char *path)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	int			descriptor = socket(AF_UNIX, SOCK_STREAM, 0);
	int			cause;

	if (descriptor < 0)
		return -1;
	strlcpy(address.sun_path, path, sizeof(address.sun_path));
	if (pg_set_noblock(descriptor) && fcntl(descriptor, F_SETFD, FD_CLOEXEC) == 0 &&
		connect(descriptor, (struct sockaddr *) &address, sizeof(address)) == 0)
	{
		if (leads_to_own(descriptor))
			return descriptor;
		errno = EACCES;
	}
	cause = errno;
	close(descriptor);
	errno = cause;
	return -1;
}
