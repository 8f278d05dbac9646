/* Begins PostgreSQL's parser of COPY's formats, and looks at what it has left unread. */
#include "postgres.h"

#include "commands/copyfrom_internal.h"
#include "parser/scansup.h"

#include "copy.h"

#define REST_BYTES 8192

/*
 * The state's layout is internal to PostgreSQL, so a minor release may change it. Fields
 * from its start to its end must be where the headers that we were built with put them.
 */
static bool
has_known_layout(CopyFromState parser, CopyTarget *target)
{
	return parser->rel == target->table && parser->cur_relname == RelationGetRelationName(target->table) &&
		parser->range_table == target->pstate->p_rtable &&
		(parser->opts.binary || parser->need_transcoding || (parser->raw_buf && parser->raw_buf == parser->input_buf));
}

CopyFromState
parser_begin(CopyTarget *target, Node *condition, copy_data_source_cb read, List *names, List *options)
{
	CopyFromState parser = BeginCopyFrom(target->pstate, target->table, condition, NULL, false, read, names, options);

	if (!has_known_layout(parser, target))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("COPY in this server differs from that of PostgreSQL %s, for which s3file was built", PG_VERSION),
				errhint("Build s3file again for this server. s3file.ingest works meanwhile."));
	return parser;
}

static bool
is_blank(const char *bytes, int start, int end)
{
	while (start < end && scanner_isspace(bytes[start]))
		start++;
	return start >= end;
}

static bool
rest_is_blank(CopyFromState parser, ByteSource *source)
{
	char		rest[REST_BYTES];
	int			length;

	/* With no conversion of the encoding, the two buffers are one. */
	if (!is_blank(parser->input_buf, parser->input_buf_index, parser->input_buf_len) ||
		!is_blank(parser->raw_buf, parser->need_transcoding ? parser->raw_buf_index : parser->input_buf_len, parser->raw_buf_len))
		return false;
	while ((length = bytes_read(source, rest, REST_BYTES, REST_BYTES)) > 0)
		if (!is_blank(rest, 0, length))
			return false;
	return true;
}

void
parser_require_end(CopyFromState parser, ByteSource *source, const char *path)
{
	/* PostgreSQL itself refuses what follows the end of a binary file. */
	if (!parser->opts.binary && !rest_is_blank(parser, source))
		ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
				errmsg("%s, line " UINT64_FORMAT ": the file goes on after the end-of-data marker \"\\.\"", path, parser->cur_lineno),
				errdetail("COPY would drop the lines that follow."),
				errhint("Remove that line. If it is a value, quote it, or load the file with s3file.ingest."));
}
