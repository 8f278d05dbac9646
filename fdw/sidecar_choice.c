/*
 * Chooses between the built-in sidecar and a separate one. Their credentials may differ, so a server that has a
 * separate one must not use the built-in one while that is down. Any doubt therefore counts for the separate one.
 */
#include "postgres.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "miscadmin.h"
#include "storage/fd.h"

#include "builtin.h"
#include "s3file.h"

#define SERVICE_FOLDER "/run/s3file"
#define SERVICE_SOCKET SERVICE_FOLDER "/s3file.sock"
#define SERVICE_URL "unix:" SERVICE_SOCKET
/* A service that is stopped may leave no sign of itself, so this file records that its socket has been seen. */
#define SERVICE_SEEN "pg_stat_tmp/s3file.separate"

static const char *const signs_of_service[] = {
	"/etc/s3file/environment",
	SERVICE_SOCKET,
	SERVICE_FOLDER,
	"/etc/systemd/system/s3file.service",
	"/etc/systemd/system/multi-user.target.wants/s3file.service",
};

static void
remember_service(void)
{
	int			file = OpenTransientFile(SERVICE_SEEN, O_WRONLY | O_CREAT);

	if (file >= 0)
		CloseTransientFile(file);
}

/* Why there seems to be a separate sidecar, or NULL. */
static const char *
find_service(void)
{
	struct stat found;
	bool		was_seen = access(SERVICE_SEEN, F_OK) == 0;

	if (!was_seen && access(SERVICE_SOCKET, F_OK) == 0)
		remember_service();
	for (int i = 0; i < lengthof(signs_of_service); i++)
	{
		if (lstat(signs_of_service[i], &found) == 0)
			return psprintf("%s exists", signs_of_service[i]);
		if (errno != ENOENT && errno != ENOTDIR)
			return psprintf("%s may exist (%m)", signs_of_service[i]);
	}
	return was_seen ? "this server has used " SERVICE_SOCKET " before" : NULL;
}

/* The URL may have a user and a password, for a proxy in front of the sidecar. */
static char *
without_login(const char *url)
{
	const char *scheme_end = strstr(url, "://");
	const char *at = scheme_end ? strrchr(scheme_end, '@') : NULL;

	return at ? psprintf("%.*s://%s", (int) (scheme_end - url), url, at + 1) : pstrdup(url);
}

SidecarChoice
choose_sidecar(void)
{
	const char *reason;

	if (strcmp(sidecar_url, "builtin") == 0)
		return (SidecarChoice) {.is_builtin = true, .reason = "s3file.sidecar_url is \"builtin\""};
	if (strcmp(sidecar_url, "auto") != 0)
		return (SidecarChoice) {.url = pstrdup(sidecar_url), .shown_url = without_login(sidecar_url), .reason = "s3file.sidecar_url is set"};
	reason = find_service();
	if (reason)
		return (SidecarChoice) {.url = SERVICE_URL, .shown_url = SERVICE_URL, .is_automatic = true, .reason = reason};
	return (SidecarChoice) {.is_builtin = true, .is_automatic = true, .reason = "no other sidecar has been set up"};
}

/* An error in a SECURITY DEFINER function reaches its caller too. */
bool
may_describe_sidecar(void)
{
	return superuser() && superuser_arg(GetOuterUserId());
}
