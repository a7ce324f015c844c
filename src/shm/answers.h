/* The lines that `quietlog wait` has waited for, in a ring of the latest. */
#ifndef QL_SHM_ANSWERS_H
#define QL_SHM_ANSWERS_H

#include "shm/memory.h"

enum { QL_MAX_WAITS = 32 };

/* A wait's first answer stands. */
void ql_answer_put(uint64_t wait_id, ql_span line);
/* For the waiter. False where /dev/shm has no room for the ring. */
bool ql_answers_are_possible(void);
/* The line stays in the shared memory. */
bool ql_answer_get(uint64_t wait_id, ql_span *line);

#endif
