#include "folder/housekeeping.h"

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

enum { POLL_INTERVAL_MS = 400, MIN_AGE_MS = 1000, MAX_SAVE_INTERVAL_MS = 30 * 1000 };

static void refresh_rules(void *unused)
{
    (void)unused;
    ql_folder_refresh_rules();
}

static void save_counts(void *unused)
{
    (void)unused;
    ql_stats_write();
}

/*
 * After a kill, the next run recovers the counts from shared memory, but a cluster may clear /dev/shm or the machine
 * may be gone. So the counts are also saved periodically, at an interval of half the run's age up to the maximum.
 */
static void save_counts_if_due(uint64_t age_ms)
{
    if (!ql_shared_folder() || !ql_take_interval(QL_NEXT_SAVE_MS, ql_min(age_ms / 2, MAX_SAVE_INTERVAL_MS)))
        return;
    uint64_t matched = 0;
    for (enum ql_outcome outcome = 0; outcome < QL_OUTCOME_COUNT; outcome++)
        matched += ql_counters_sum(outcome);
    if (atomic_exchange(ql_shared_word(QL_SAVED_COUNT), matched) != matched)
        ql_do_file_work(save_counts, NULL);
}

static void save_records(void *checks_for_vanished)
{
    if (*(bool *)checks_for_vanished)
        ql_records_mark_vanished();
    ql_records_try_save();
}

uint64_t ql_records_due_ms(void)
{
    const struct ql_record *own = ql_own_record();
    /* A record outside shared memory has no `started_ns`, and is never saved. */
    bool is_needed = own && ql_shared_folder_is_joinable() && !ql_run.is_sandboxed && !ql_state.has_ended &&
                     !ql_shared_is_fallback() && own->started_ns &&
                     (QL_PEEK(ql_state.timer_may_stay) || !ql_record_is_saved(own));
    return is_needed ? *ql_shared_word(QL_NEXT_RECORDS_SAVE_MS) : 0;
}

void ql_save_records_if_due(void)
{
    if (ql_shared_folder() && !ql_state.has_left_run && !ql_run.is_sandboxed && !ql_shared_is_fallback() &&
        ql_take_interval(QL_NEXT_RECORDS_SAVE_MS, ql_records_interval_ms()))
        ql_do_file_work(save_records, &(bool){true});
}

void ql_announce_process(void)
{
    /* A script may run thousands of short commands, and its folder may be slow. */
    enum { FREE_ANNOUNCEMENTS = 64 };
    uint64_t age_seconds = (ql_wall_ns() - ql_shared_started_ns()) / QL_NS_PER_SECOND;
    if (ql_folder_is_due(false))
        ql_folder_make();
    if (!ql_shared_folder() || *ql_shared_word(QL_ANNOUNCEMENTS) > FREE_ANNOUNCEMENTS + age_seconds)
        return;
    ++*ql_shared_word(QL_ANNOUNCEMENTS);
    ql_take_interval(QL_NEXT_RECORDS_SAVE_MS, ql_records_interval_ms());
    ql_do_file_work(save_records, &(bool){false});
}

__attribute__((noinline)) static void run_due_work(void)
{
    bool may_poll = !ql_run.is_sandboxed && ql_shared_ensure();
    bool is_shared = may_poll && !ql_shared_is_fallback();
    uint64_t age_ms = (ql_wall_ns() - ql_shared_started_ns()) / QL_NS_PER_MS;
    if (may_poll && ql_take_interval(QL_NEXT_POLL_MS, POLL_INTERVAL_MS)) {
        if (is_shared && ql_folder_is_due(age_ms > MIN_AGE_MS))
            ql_folder_make();
        ql_mailbox_check();
    }
    ql_config_refresh();
    if (ql_config_was_edited)
        ql_do_file_work(refresh_rules, NULL);
    if (is_shared && age_ms > MIN_AGE_MS)
        save_counts_if_due(age_ms);
    ql_notes_flush();
    /* Force every writer off its fast path periodically, so that no change goes unnoticed for long. */
    ql_state.generation++;
}

bool ql_housekeeping(void)
{
    bool is_due = ql_config_is_due();
    if (is_due)
        run_due_work();
    return is_due;
}
