/* Reads a reply whose rows are pieces of files, as src/copy/bytes.ts sends them, one file at a time. */
#include "postgres.h"

#include "utils/memutils.h"

#include "copy.h"

struct ByteSource
{
	Reply	   *reply;
	RowStream  *stream;
	/* The last piece that has come, which may be the first of a later file. */
	MemoryContext piece_context;
	char	   *unread;
	int			length;
	/* The current file, as the reply counts them. */
	int			file;
};

ByteSource *
bytes_open(Reply *reply)
{
	ByteSource *source = palloc0(sizeof(ByteSource));

	source->reply = reply;
	source->stream = rows_open(reply, list_make1(make_column("", "bytes", BYTEAOID, -1, 0)));
	source->piece_context = AllocSetContextCreate(CurrentMemoryContext, "s3file bytes", ALLOCSET_DEFAULT_SIZES);
	return source;
}

/* False at the end of the reply. */
static bool
has_piece(ByteSource *source)
{
	while (source->length == 0)
	{
		MemoryContext caller = MemoryContextSwitchTo(source->piece_context);
		Datum		value;
		bool		isnull;
		bool		found;

		MemoryContextReset(source->piece_context);
		found = rows_next(source->stream, &value, &isnull);
		MemoryContextSwitchTo(caller);
		if (!found)
			return false;
		if (isnull || source->reply->files_begun == 0)
			raise_corrupt("a piece of no file");
		source->unread = VARDATA_ANY(DatumGetPointer(value));
		source->length = VARSIZE_ANY_EXHDR(DatumGetPointer(value));
	}
	return true;
}

static bool
file_goes_on(ByteSource *source)
{
	return has_piece(source) && source->reply->files_begun == source->file;
}

char *
bytes_next_file(ByteSource *source)
{
	while (file_goes_on(source))
		source->length = 0;
	source->file = source->reply->files_begun;
	return source->length > 0 ? pstrdup(source->reply->path) : NULL;
}

int
bytes_read(ByteSource *source, char *buffer, int least, int most)
{
	int			given = 0;

	while (given < Min(least, most) && file_goes_on(source))
	{
		int			length = Min(source->length, most - given);

		memcpy(buffer + given, source->unread, length);
		source->unread += length;
		source->length -= length;
		given += length;
	}
	return given;
}
