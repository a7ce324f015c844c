/* How a run ended or stands, from its shared memory and from what its machines have left in its folder. */
#ifndef QL_CLI_RUNS_STATE_H
#define QL_CLI_RUNS_STATE_H

#include "cause/diagnosis.h"
#include "cli/common/console.h"
#include "cli/runs/choice.h"

/* The pack's, behind those of the rules that a run would have here. They last as long as the process. */
struct ql_wordings *ql_local_cause_patterns(void);

/*
 * It may be asked again and again of one choice, also after the run's end. Without `wordings` no cause is sought, which
 * is quicker. A folder of an earlier release gives an unknown ending, and no ranks.
 */
struct ql_diagnosis ql_diagnose_choice(struct ql_choice *choice, struct ql_wordings *patterns, struct ql_arena *arena);

enum ql_style ql_ending_style(enum ql_ending ending);

#endif
