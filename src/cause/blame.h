/* Writes a cause into a diagnosis: a process's own line, or a sentence on its end where it gave no reason. */
#ifndef QL_CAUSE_BLAME_H
#define QL_CAUSE_BLAME_H

#include "cause/diagnosis.h"
#include "cause/suspects.h"

void ql_blame_line(struct ql_diagnosis *diagnosis, const struct ql_story *story, enum ql_evidence kind);
/* `others` ended in the same way at the same time. */
void ql_blame_end(struct ql_diagnosis *diagnosis, const struct ql_story *story, size_t others, struct ql_arena *arena);
void ql_blame_signal(struct ql_diagnosis *diagnosis, const struct ql_story *story, bool names_rank,
                     struct ql_arena *arena);
/* As a guess: the other ranks waited for this one. */
void ql_blame_absence(struct ql_diagnosis *diagnosis, const struct ql_story *story);

#endif
