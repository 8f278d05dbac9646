/* One version of each object in a statement, across the processes of a parallel plan. */
#ifndef S3FILE_PIN_EXCHANGE_H
#define S3FILE_PIN_EXCHANGE_H

#include "nodes/execnodes.h"
#include "utils/dsa.h"

#include "pin_set.h"

#pragma GCC visibility push(hidden)

/* In the leader, while a Gather sets up its shared memory. The result is for pins_attach, in each worker. */
extern dsa_pointer pins_share(EState *estate);
extern void pins_attach(EState *estate, dsa_pointer pins);
/* In the leader, before that memory goes: checks the versions that the workers have read. */
extern void pins_collect(EState *estate, dsa_area *area);

/* For pins.c. Outside a parallel plan, these do nothing. */
extern void announce_version(Statement *statement, const Version *version);
extern void announce_pin(Statement *statement, const Pin *pin);
/* Takes in what the other processes have announced. It fails if one has read another version. */
extern void catch_up_with_all(Statement *statement);

#pragma GCC visibility pop

#endif
