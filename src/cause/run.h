/* Diagnoses how a run ended, or where it stands, from the records of all its machines. */
#ifndef QL_CAUSE_RUN_H
#define QL_CAUSE_RUN_H

#include "cause/diagnosis.h"
#include "cause/record.h"

struct ql_run_query {
    uint64_t now_ns;
    struct ql_cause_patterns *patterns; /* if NULL, no cause is sought */
    bool is_for_log;                    /* leaves out QL_KEPT_PRIVATE lines */
};

struct ql_diagnosis ql_diagnose_run(const struct ql_machine *machines, struct ql_run_query query,
                                    struct ql_arena *arena);

#endif
