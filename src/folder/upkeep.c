#include "folder/upkeep.h"

#include "base/calendar.h"
#include "config/config.h"
#include "folder/folder.h"
#include "folder/mailbox.h"
#include "folder/records.h"
#include "folder/stats.h"
#include "job/file_work.h"
#include "job/run.h"
#include "process/notes.h"
#include "process/recorder.h"
#include "process/state.h"
#include "shm/header.h"
#include "sys/clock.h"

enum { LOOK_INTERVAL_MS = 400, YOUNG_MS = 1000, MAX_SAVE_INTERVAL_MS = 30 * 1000 };

/* True for one of the machine's processes in each interval. */
static bool is_our_turn(enum ql_shared_word next_turn, uint64_t interval_ms)
{
    _Atomic uint64_t *due = ql_shared_word(next_turn);
    uint64_t due_ms = *due;
    uint64_t now_ms = ql_steady_ms();
    return now_ms >= due_ms && atomic_compare_exchange_strong(due, &due_ms, now_ms + interval_ms);
}

static void renew_rules(void *unused)
{
    (void)unused;
    ql_folder_renew_rules();
}

static void save_counts(void *unused)
{
    (void)unused;
    ql_stats_write();
}

/* After a kill the shared memory still has the counts, but a cluster may clear it, or the machine may be gone. */
static void save_counts_if_due(uint64_t age_ms)
{
    if (!ql_shared_folder() || !is_our_turn(QL_NEXT_SAVE_MS, ql_min(age_ms / 2, MAX_SAVE_INTERVAL_MS)))
        return;
    uint64_t matched = 0;
    for (enum ql_outcome outcome = 0; outcome < QL_OUTCOME_COUNT; outcome++)
        matched += ql_counters_sum(outcome);
    if (atomic_exchange(ql_shared_word(QL_SAVED_COUNT), matched) != matched)
        ql_do_file_work(save_counts, NULL);
}

static void save_records(void *unused)
{
    (void)unused;
    ql_records_save(0);
}

uint64_t ql_records_due_ms(void)
{
    bool is_needed = ql_own_record() && ql_shared_folder_is_joinable() && !ql_run.is_sandboxed;
    return is_needed ? *ql_shared_word(QL_NEXT_RECORDS_SAVE_MS) : 0;
}

void ql_save_records_if_due(void)
{
    if (ql_shared_folder() && !ql_state.has_left_run && is_our_turn(QL_NEXT_RECORDS_SAVE_MS, ql_records_interval_ms()))
        ql_do_file_work(save_records, NULL);
}

void ql_upkeep_announce(void)
{
    /* A script may run thousands of short commands, and its folder may be slow. */
    enum { FREE_ANNOUNCEMENTS = 64 };
    uint64_t age_seconds = (ql_wall_ns() - ql_shared_started_ns()) / QL_NS_PER_SECOND;
    if (ql_folder_is_due(false))
        ql_folder_make();
    if (!ql_shared_folder() || *ql_shared_word(QL_ANNOUNCEMENTS) > FREE_ANNOUNCEMENTS + age_seconds)
        return;
    ++*ql_shared_word(QL_ANNOUNCEMENTS);
    is_our_turn(QL_NEXT_RECORDS_SAVE_MS, ql_records_interval_ms());
    ql_do_file_work(save_records, NULL);
}

__attribute__((noinline)) static void keep_up(void)
{
    bool may_look = !ql_run.is_sandboxed && ql_run_shared();
    bool is_shared = may_look && !ql_shared_is_own_memory();
    uint64_t age_ms = (ql_wall_ns() - ql_shared_started_ns()) / QL_NS_PER_MS;
    if (may_look && is_our_turn(QL_NEXT_LOOK_MS, LOOK_INTERVAL_MS)) {
        if (is_shared && ql_folder_is_due(age_ms > YOUNG_MS))
            ql_folder_make();
        ql_mailbox_check();
    }
    ql_config_refresh();
    if (ql_config_was_edited)
        ql_do_file_work(renew_rules, NULL);
    if (is_shared && age_ms > YOUNG_MS)
        save_counts_if_due(age_ms);
    if (is_shared)
        ql_save_records_if_due();
    ql_notes_flush();
}

void ql_upkeep(void)
{
    if (ql_config_is_due())
        keep_up();
}
