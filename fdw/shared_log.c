/* A linked list whose entries are never changed or removed, so it needs no lock. The first entry is empty. */
#include "postgres.h"

#include "shared_log.h"

typedef struct Entry
{
	dsa_pointer_atomic next;
	int			kind;
} Entry;

#define DATA_OFFSET MAXALIGN(sizeof(Entry))

static Entry *
entry_at(SharedLog *log, dsa_pointer pointer)
{
	return dsa_get_address(log->area, pointer);
}

static dsa_pointer
make_entry(dsa_area *area, int kind, Size length)
{
	dsa_pointer pointer = dsa_allocate(area, DATA_OFFSET + length);
	Entry	   *entry = dsa_get_address(area, pointer);

	dsa_pointer_atomic_init(&entry->next, InvalidDsaPointer);
	entry->kind = kind;
	return pointer;
}

SharedLog
log_open(dsa_area *area, dsa_pointer start)
{
	return (SharedLog) {area, start, start, start};
}

SharedLog
log_create(dsa_area *area)
{
	return log_open(area, make_entry(area, 0, 0));
}

void
log_append(SharedLog *log, int kind, const void *data, Size length)
{
	dsa_pointer added = make_entry(log->area, kind, length);
	dsa_pointer next = InvalidDsaPointer;

	memcpy((char *) entry_at(log, added) + DATA_OFFSET, data, length);
	/* A failed exchange gives the entry that another process has put there. */
	while (!dsa_pointer_atomic_compare_exchange(&entry_at(log, log->written)->next, &next, added))
	{
		log->written = next;
		next = InvalidDsaPointer;
	}
	log->written = added;
}

const void *
log_next(SharedLog *log, int *kind)
{
	dsa_pointer next = dsa_pointer_atomic_read(&entry_at(log, log->read)->next);

	if (!DsaPointerIsValid(next))
		return NULL;
	pg_read_barrier();
	log->read = next;
	*kind = entry_at(log, next)->kind;
	return (char *) entry_at(log, next) + DATA_OFFSET;
}
