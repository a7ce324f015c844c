/* Facts that one process of a run learns and others need. */
#ifndef QL_SHM_FACTS_H
#define QL_SHM_FACTS_H

#include "shm/memory.h"

/*
 * Overflow errs toward leaving text unfiltered. The oldest pipes of tee are dropped, and so count as data. The other
 * kinds are in a Bloom filter, so they are never lost but may give false positives.
 */
enum ql_fact {
    QL_PIPE_READ_BY_TEE = 1,
    QL_STREAM_HOLDS_DATA,
    QL_PID_OF_TORCHRUN,
    QL_PID_OF_LAUNCHER,
};
void ql_fact_add(enum ql_fact kind, uint64_t subject);
bool ql_fact_is_known(enum ql_fact kind, uint64_t subject);
unsigned ql_fact_count(void);

#endif
