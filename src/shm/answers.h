/* A ring of the latest lines that matched a pattern of `quietlog wait`. */
#ifndef QL_SHM_ANSWERS_H
#define QL_SHM_ANSWERS_H

#include "shm/memory.h"

enum { QL_MAX_WAITS = 32 };

/* Only the first answer to a wait is stored. */
void ql_answer_put(uint64_t wait_id, ql_span line);
/* For the waiter. False if /dev/shm has no room for the ring. */
bool ql_answers_are_possible(void);
/* `line` points into the shared memory. */
bool ql_answer_get(uint64_t wait_id, ql_span *line);

#endif
