/* What a user is told when a request to the sidecar fails. */
#include "postgres.h"

#include "client.h"

static bool sidecar_error_raised;

void
raise_sidecar_error(int sqlstate, const char *message, const char *detail, const char *hint)
{
	sidecar_error_raised = true;
	ereport(ERROR, errcode(sqlstate), errmsg_internal("%s", message),
			detail ? errdetail_internal("%s", detail) : 0, hint ? errhint("%s", hint) : 0);
	pg_unreachable();
}

/* Also forgets the error, so call it once before the attempt too. */
bool
caught_sidecar_error(void)
{
	bool		raised = sidecar_error_raised;

	sidecar_error_raised = false;
	return raised;
}

void
require_sidecar(Connection *connection)
{
	long		status = 0;

	if (strcmp(connection->protocol, S3FILE_PROTOCOL) == 0)
		return;
	if (connection->protocol[0] != '\0')
		raise_sidecar_error(ERRCODE_PROTOCOL_VIOLATION, "the s3file extension and its sidecar are of different versions",
							psprintf("The extension is version %s, with protocol %s. The sidecar has protocol %s.",
									 S3FILE_VERSION, S3FILE_PROTOCOL, connection->protocol),
							"Install the same version of both, then start a new session.");
	curl_easy_getinfo(connection->easy, CURLINFO_RESPONSE_CODE, &status);
	raise_sidecar_error(ERRCODE_SQLCLIENT_UNABLE_TO_ESTABLISH_SQLCONNECTION, "could not reach the s3file sidecar",
						psprintf("Something else answered, with HTTP status %ld.", status), "Check s3file.sidecar_url.");
}

static _Noreturn void
raise_unreachable(Connection *connection, const char *reason)
{
	SidecarChoice *sidecar = &connection->sidecar;
	const char *message = "could not reach the s3file sidecar";
	const char *hint = "Start it with \"s3file serve\", or correct s3file.sidecar_url.";

	if (connection->result == CURLE_PEER_FAILED_VERIFICATION)
		hint = "Its certificate must name the host in s3file.sidecar_url, and be signed by one in s3file.ca_file.";
	if (sidecar->is_builtin)
		hint = "Check the server's log, and run the query again.";
	else if (may_describe_sidecar())
	{
		message = psprintf("%s at %s", message, sidecar->shown_url);
		if (sidecar->is_automatic)
		{
			reason = psprintf("%s This server uses a separate sidecar, because %s.", reason, sidecar->reason);
			hint = "Start that service. To use the built-in sidecar instead, set s3file.sidecar_url to \"builtin\".";
		}
	}
	raise_sidecar_error(ERRCODE_SQLCLIENT_UNABLE_TO_ESTABLISH_SQLCONNECTION, message, reason, hint);
}

_Noreturn void
raise_ended(Connection *connection)
{
	char	   *reason = psprintf("%s.", curl_easy_strerror(connection->result));
	long		os_error = 0;
	bool		was_connected = connection->result == CURLE_GOT_NOTHING || connection->result == CURLE_RECV_ERROR ||
		connection->result == CURLE_SEND_ERROR;

	curl_easy_getinfo(connection->easy, CURLINFO_OS_ERRNO, &os_error);
	if (os_error != 0)
		reason = psprintf("%s.", strerror((int) os_error));
	if (connection->answered)
		require_sidecar(connection);
	else if (!was_connected)
		raise_unreachable(connection, reason);
	raise_sidecar_error(ERRCODE_CONNECTION_FAILURE, "the connection to the s3file sidecar broke before the result was complete",
						connection->result == CURLE_OK ? NULL : reason,
						psprintf("Check the %s's log, and run the query again.", connection->sidecar.is_builtin ? "server" : "sidecar"));
}
