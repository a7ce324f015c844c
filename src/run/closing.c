#include "run/closing.h"

#include "run/accounts.h"
#include "run/notes.h"
#include "run/run.h"
#include "run/tally.h"
#include "sys/os.h"

enum { SUMMARY_RULES = 8 };

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

void ql_note_limit(struct ql_account *account)
{
    if (!account || !ql_notes_have_a_place())
        return;
    uint64_t hidden = ql_account_take_unnoted(account);
    if (hidden)
        ql_note(QL_REMARK, "the limit %s hid %lu line%s", account->name, hidden, plural(hidden));
}

static void summarise(const struct ql_shared *shared)
{
    struct ql_arena arena = ql_arena_on(&ql_os);
    struct ql_tallies tallies = ql_tallies_of(shared, &arena);
    uint64_t unlisted = 0;
    for (size_t i = 0; i < tallies.count; i++)
        unlisted += tallies.rules[i].counts[QL_WAS_HIDDEN];
    if (unlisted)
        ql_note(QL_REMARK, "hid %lu line%s (QUIETLOG_SHOW=NAME switches a rule off):", unlisted, plural(unlisted));
    for (int listed = 0; unlisted && listed < SUMMARY_RULES; listed++) {
        struct ql_tally *most = tallies.rules;
        for (size_t i = 1; i < tallies.count; i++)
            most = tallies.rules[i].counts[QL_WAS_HIDDEN] > most->counts[QL_WAS_HIDDEN] ? &tallies.rules[i] : most;
        ql_note(QL_REMARK, "%9lu  %s", most->counts[QL_WAS_HIDDEN], most->name);
        unlisted -= most->counts[QL_WAS_HIDDEN];
        most->counts[QL_WAS_HIDDEN] = 0;
    }
    if (unlisted)
        ql_note(QL_REMARK, "%9lu  by other rules", unlisted);
    ql_arena_release(&arena);
}

static void leave(void *has_counted)
{
    struct ql_shared *shared = ql_shared;
    enum ql_leaving leaving = ql_shared_leave();
    if (*(bool *)has_counted || leaving == QL_WAS_LAST)
        ql_stats_write();
    size_t account_count = ql_account_count(shared);
    if (leaving == QL_OTHERS_REMAIN || !account_count)
        return;
    bool has_summary =
        leaving == QL_WAS_LAST && (ql_run.settings.notes == QL_ALWAYS_SUMMARY || ql_notes_go_to_terminal());
    for (size_t i = 0; i < account_count; i++) {
        struct ql_account *account = &shared->accounts[i];
        /* For a limit that has said nothing yet, the summary gives the same number. */
        if (account->owes_notes && (!has_summary || account->hidden_when_last_noted))
            ql_note_limit(account);
    }
    if (has_summary)
        summarise(shared);
}

void ql_run_leave(bool has_counted)
{
    if (ql_shared)
        ql_exclusively(leave, &has_counted);
    ql_notes_flush();
}
