#include "cli/runs/state.h"

struct ql_diagnosis ql_diagnose_choice(struct ql_choice *choice, struct ql_wordings *wordings, struct ql_arena *arena)
{
    (void)wordings;
    (void)arena;
    return (struct ql_diagnosis){.ending = choice->run && ql_choice_goes_on(choice) ? QL_RUNNING : QL_ENDING_UNKNOWN};
}
