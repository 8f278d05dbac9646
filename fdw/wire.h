/* Talking to the sidecar: requests, frames and rows. Only s3file.h includes this. */

/* ---- json.c: requests are built as text, and replies read as jsonb ---- */

/* Begins a member of the object being written, with a comma if it needs one. */
extern void json_key(StringInfo json, const char *key);
extern void json_text(StringInfo json, const char *key, const char *value);
extern void json_literal(StringInfo json, const char *key, const char *literal);
extern void json_comma(StringInfo json);
extern JsonbValue *json_member(Jsonb *object, const char *key, enum jbvType type);
extern char *json_member_text(Jsonb *object, const char *key);

/* ---- client.c: HTTP to the sidecar ---- */

typedef struct Connection Connection;

/* The connection ends with the current memory context, at the latest. A NULL body is given piece by piece. */
extern Connection *connection_open(const char *route, const char *body);
/* Returns how much was sent, which is less than all only if the response has bytes to take. */
extern size_t connection_give(Connection *connection, const char *data, size_t length);
extern void connection_end_body(Connection *connection);
/* Cuts the body short, waits briefly for the sidecar to undo its work, and closes. It raises no error. */
extern void connection_abandon(Connection *connection);
/* The response's next bytes, which stay in place until the next call. This many after them may be read too. */
#define CONNECTION_PADDING 16
extern char *connection_take(Connection *connection, size_t length);
extern void connection_close(Connection *connection);

extern _Noreturn void raise_sidecar_error(int sqlstate, const char *message, const char *detail, const char *hint);
/* Whether the error being handled came from raise_sidecar_error, and so left nothing to clean up. */
extern bool caught_sidecar_error(void);

/* ---- frames.c: a reply's frames ---- */

typedef struct Counts
{
	int64		files;
	int64		splits;
	int64		bytes;
	int64		retries;
} Counts;

typedef struct Reply
{
	Connection *connection;
	MemoryContext context;
	Jsonb	   *header;
	Counts		counts;
	int64		rows_received;
	bool		complete;
	/* An error may come from a cached plan's stale columns. */
	bool		replan_on_error;

	/* The current batch. */
	char	   *path;
	int			files_begun;
	int64		first_line;
	uint32		rows_left;
	char	   *cursor;
	char	   *end;
} Reply;

/* Sends a request whose body is an object of these members, and waits for its header. */
extern Reply *reply_open(const char *route, const char *members, bool replan_on_error);
/* The same for a request that carries rows, in the frames that src/server/request.ts reads. */
extern Reply *request_begin(const char *route, const char *members);
extern void request_send(Reply *reply, char type, const char *payload, uint32 length);
extern void request_complete(Reply *reply, uint64 rows);
extern bool reply_next_batch(Reply *reply);
extern _Noreturn void raise_corrupt(const char *what);
/* UTF-8 in the database's encoding, with <U+XXXX> for what that lacks. */
extern char *readable_text(const char *utf8, int length);

/* ---- rows.c: rows into datums ---- */

typedef struct Column
{
	/* What the sidecar is to look for. */
	char	   *name;
	/* What the user calls it. */
	char	   *label;
	Oid			type;
	int32		typmod;
	/* Where its value goes in a row's arrays, or -1 if the query does not read it. */
	int			slot;
} Column;

typedef struct RowStream RowStream;

extern Column *make_column(const char *name, const char *label, Oid type, int32 typmod, int slot);
extern bool takes_binary(Oid type);
extern RowStream *rows_open(Reply *reply, List *columns);
/* Values are allocated in the current context or point into the reply, and last until the next call. */
extern bool rows_next(RowStream *stream, Datum *values, bool *nulls);

/* ---- ask.c: requests with small answers ---- */

/* A list of rows, each an array of `width` C strings. */
extern List *ask(const char *route, const char *members, int width);
/* Likewise, and `*header` is set to the reply's header. */
extern List *ask_with_header(const char *route, const char *members, int width, Jsonb **header);
/* Like ask, but a failure of the sidecar gives NIL and `*error`. */
extern List *ask_softly(const char *route, const char *members, int width, ErrorData **error);
/* Both fill a set-returning function's result. */
extern void store_rows(ReturnSetInfo *result, RowStream *stream);
extern void return_rows(FunctionCallInfo fcinfo, const char *route, const char *members);
