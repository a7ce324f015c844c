/* Writes a cause into a diagnosis: a process's own line, or a sentence on its end if it gave no reason. */
#ifndef QL_CAUSE_BLAME_H
#define QL_CAUSE_BLAME_H

#include "cause/diagnosis.h"
#include "cause/suspects.h"

void ql_cause_from_line(struct ql_diagnosis *diagnosis, const struct ql_process_history *process,
                        enum ql_evidence kind);
/* `others` ended in the same way at the same time. */
void ql_cause_from_end(struct ql_diagnosis *diagnosis, const struct ql_process_history *process, size_t others,
                       struct ql_arena *arena);
void ql_cause_from_signal(struct ql_diagnosis *diagnosis, const struct ql_process_history *process, bool names_rank,
                          struct ql_arena *arena);
/* As a guess: the other ranks waited for this one. */
void ql_cause_from_absence(struct ql_diagnosis *diagnosis, const struct ql_process_history *process);

#endif
