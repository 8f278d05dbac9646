/*
 * Takes the lines of a COPY TO STDOUT on their way to the client, by standing in for the
 * functions that send messages, as a parallel worker does. Notices and the like still go out.
 *
 * PostgreSQL 16 has a callback for this, but only below the level at which COPY checks
 * privileges and policies, and at which other extensions see it.
 */
#include "postgres.h"

#include "tcop/tcopprot.h"

#include "copy.h"

/* libpq.h needs the headers of Kerberos and OpenSSL, which nothing else here does. From 15 to 18, this is all that we use of it. */
#if PG_VERSION_NUM >= 190000
#include "libpq/libpq.h"
#else
typedef struct
{
	void		(*comm_reset) (void);
	int			(*flush) (void);
	int			(*flush_if_writable) (void);
	bool		(*is_send_pending) (void);
	int			(*putmessage) (char type, const char *data, size_t length);
	void		(*putmessage_noblock) (char type, const char *data, size_t length);
} PQcommMethods;

extern const PGDLLIMPORT PQcommMethods *PqCommMethods;
#endif

#define COPY_OUT_RESPONSE 'H'
#define COPY_DATA 'd'
#define COPY_DONE 'c'

typedef struct Capture
{
	CopyOutput	output;
	/* How the process really sends, and where. A background worker may have no client. */
	const PQcommMethods *real;
	CommandDest destination;
	bool		has_ended;
} Capture;

/* The query may run another COPY, which puts this back when it ends. */
static Capture *running;

static int
put_message(char type, const char *data, size_t length)
{
	Capture    *capture = running;

	if (type == COPY_DATA)
		capture->output.write(capture->output.argument, data, length);
	else if (type == COPY_DONE)
		capture->has_ended = true;
	else if (type == COPY_OUT_RESPONSE)
	{
		whereToSendOutput = capture->destination;
		capture->output.begin(capture->output.argument);
	}
	else if (capture->destination == DestRemote)
		return capture->real->putmessage(type, data, length);
	return 0;
}

static int
flush_messages(void)
{
	return running->destination == DestRemote ? running->real->flush() : 0;
}

void
capture_copy_output(CopyOutput output, void (*run) (void *argument))
{
	Capture    *outer = running;
	const PQcommMethods *outer_methods = PqCommMethods;
	CommandDest outer_destination = whereToSendOutput;
	Capture		capture = {output, outer ? outer->real : PqCommMethods, outer ? outer->destination : whereToSendOutput};
	PQcommMethods methods = *capture.real;

	methods.putmessage = put_message;
	methods.flush = flush_messages;
	running = &capture;
	PqCommMethods = &methods;
	/* Otherwise COPY would write to the process's own standard output. */
	whereToSendOutput = DestRemote;
	PG_TRY();
	{
		run(output.argument);
	}
	PG_FINALLY();
	{
		running = outer;
		PqCommMethods = outer_methods;
		whereToSendOutput = outer_destination;
	}
	PG_END_TRY();
	if (!capture.has_ended)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED), errmsg("another extension has taken the output of this COPY"));
}
