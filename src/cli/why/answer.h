/* Prints a diagnosis as the answer of `quietlog why`. */
#ifndef QL_CLI_WHY_ANSWER_H
#define QL_CLI_WHY_ANSWER_H

#include "base/arena.h"
#include "cause/diagnosis.h"

/* Prints at most 24 lines, so that the answer fits one screen. */
void ql_print_answer(const struct ql_diagnosis *diagnosis, bool is_saved_log, struct ql_arena *arena);
void ql_print_answer_as_json(const struct ql_diagnosis *diagnosis);

#endif
