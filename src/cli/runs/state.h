/* Diagnoses a run from its shared memory and from the records that its machines have saved in its folder. */
#ifndef QL_CLI_RUNS_STATE_H
#define QL_CLI_RUNS_STATE_H

#include "cause/diagnosis.h"
#include "cli/common/console.h"
#include "cli/runs/choice.h"

/* The cause patterns of the rules that a run would load here, then the built-in ones. Loaded once, never freed. */
struct ql_cause_patterns *ql_local_cause_patterns(void);

/*
 * May be called repeatedly, even after the run ends. NULL `patterns` skips the slow search for the root cause. A folder
 * without records gives an unknown ending and no ranks.
 */
struct ql_diagnosis ql_diagnose_choice(struct ql_choice *choice, struct ql_cause_patterns *patterns,
                                       struct ql_arena *arena);

enum ql_style ql_ending_style(enum ql_ending ending);

#endif
