#include "cli/why/saved.h"
#define WEAK __attribute__((weak))
#pragma GCC diagnostic ignored "-Wunused-parameter"
WEAK struct ql_wordings *ql_wordings_new(const struct ql_ruleset *in_force, struct ql_arena *arena)
{
    return (void *)arena;
}
WEAK bool ql_diagnose_saved_log(const char *path, struct ql_wordings *wordings, struct ql_arena *arena,
                                struct ql_diagnosis *diagnosis)
{
    return false;
}
