#include "config/unnumbered.h"

#include "job/run.h"
#include "process/notes.h"
#include "rules/target.h"
#include "shm/header.h"

/* Replaces the pid once the note was printed, or once the run has real ranks. */
#define SETTLED UINT64_MAX

static bool asks_for_ranks(const struct ql_rule *rule)
{
    for (const struct ql_condition *condition = rule->conditions; condition; condition = condition->next)
        if (condition->kind == QL_IF_RANK)
            return true;
    return ql_target_uses(rule->target, QL_FIELD_RANK) && !ql_target_uses(rule->target, QL_FIELD_PID) &&
           !ql_target_uses(rule->target, QL_FIELD_TID);
}

void ql_note_unnumbered(const struct ql_ruleset *set)
{
    bool ranks_matter = ql_run.settings.split == QL_SPLIT_RANK;
    for (const struct ql_rule *rule = set->rules; rule && !ranks_matter; rule = rule->next)
        ranks_matter = !rule->switched_off && asks_for_ranks(rule);
    if (!ranks_matter)
        return;
    _Atomic uint64_t *first_pid = ql_shared_word(QL_FIRST_UNNUMBERED_PID);
    uint64_t seen = 0;
    if (ql_run_has(QL_IS_RANK))
        *first_pid = SETTLED;
    else if (!atomic_compare_exchange_strong(first_pid, &seen, (uint64_t)ql_run.pid) && seen != (uint64_t)ql_run.pid &&
             ql_notes_can_print() && atomic_exchange(first_pid, SETTLED) != SETTLED)
        ql_note(QL_NOTE_INFO,
                "several processes print as rank 0, because no launcher, RANK or LOCAL_RANK gives them a rank; "
                "use --split process to separate them");
}
