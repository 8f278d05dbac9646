/* What client.c and client_errors.c share. */
#ifndef S3FILE_CLIENT_H
#define S3FILE_CLIENT_H

#include <curl/curl.h>

#include "builtin.h"
#include "s3file.h"

#pragma GCC visibility push(hidden)

/* libcurl may try an IPv4 and an IPv6 address at once, and has a socket for its resolver. */
#define MAX_SOCKETS 4

/* A socket that libcurl wants watched. */
typedef struct Socket
{
	curl_socket_t descriptor;
	int			events;
} Socket;

struct Connection
{
	SidecarChoice sidecar;
	curl_socket_t opened;
	int			attempts;
	CURLM	   *multi;
	CURL	   *easy;
	struct curl_slist *headers;
	int			descriptors;
	Socket		sockets[MAX_SOCKETS];
	int			socket_count;
	MemoryContextCallback cleanup;

	/* From malloc, since libcurl's callbacks must not raise errors. */
	char	   *buffer;
	size_t		capacity;
	size_t		start;
	size_t		end;

	/* These are for a request whose body is sent piece by piece. */
	bool		streamed;
	const char *unsent;
	size_t		unsent_length;
	bool		body_ends;
	bool		paused;

	bool		answered;
	bool		finished;
	CURLcode	result;
	char		protocol[16];
};

/* Raises an error unless what answered is a sidecar with our protocol. */
extern void require_sidecar(Connection *connection);
/* For a connection that finished while more was expected of it. */
extern _Noreturn void raise_ended(Connection *connection);

#pragma GCC visibility pop

#endif
