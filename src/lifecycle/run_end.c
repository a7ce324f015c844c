#include "lifecycle/run_end.h"

#include "base/calendar.h"
#include "base/utf8.h"
#include "cause/candidates.h"
#include "cause/groups.h"
#include "cause/run.h"
#include "config/config.h"
#include "folder/folder.h"
#include "folder/records.h"
#include "folder/run_json_update.h"
#include "folder/stats.h"
#include "job/run.h"
#include "process/notes.h"
#include "process/recorder.h"
#include "process/state.h"
#include "reading/reading.h"
#include "shm/header.h"
#include "sys/clock.h"
#include "sys/os.h"

bool ql_first_process_has_failed(void)
{
    const struct ql_record *record = ql_own_record();
    return record && ql_record_has(record, QL_IS_FIRST_PROCESS) && ql_record_has_failed(record) &&
           (ql_traits.is_relay || !ql_run_has(QL_IS_RELAYED)) && ql_shared_is_first(QL_FIRST_FAILURE_NOTED);
}

void ql_save_records_at_end(enum ql_leaving leaving)
{
    const struct ql_record *own = ql_own_record();
    bool is_over = leaving == QL_WAS_LAST;
    bool is_idle = leaving == QL_ONLY_OWNER_REMAINS;
    /* A record that was saved must be saved again, or the folder would keep saying that the process runs. */
    bool needs_save = (own && (own->saved_version || (ql_record_has_failed(own) && ql_record_has(own, QL_IS_MAIN)))) ||
                      (is_idle && !*ql_shared_word(QL_WAS_SAVED_AS_IDLE)) || (is_over && !ql_shared_is_fallback());
    if (!ql_is_recorded() || ql_run.is_sandboxed || !needs_save)
        return;
    if (leaving != QL_OTHERS_REMAIN)
        ql_records_mark_vanished();
    if (ql_folder_is_due(false))
        ql_folder_make();
    if (ql_shared_folder())
        ql_records_save(is_over ? QL_IS_OVER : is_idle ? QL_IS_IDLE : 0);
}

/* Only the machine that began the run reads the others' records, or a thousand machines would each read them all. */
static struct ql_machine *load_machines(bool may_have_failed, struct ql_arena *arena)
{
    bool reads_others = may_have_failed && *ql_shared_word(QL_RUN_BEGAN_HERE) && ql_shared_folder_is_joinable();
    ql_killable_begin();
    struct ql_machine *machines =
        ql_load_machines(reads_others ? ql_shared_folder() : NULL, ql_local_machine(true, arena), arena);
    ql_killable_end();
    return machines;
}

static void add_to_run_json(const struct ql_diagnosis *diagnosis)
{
    const struct ql_record *failed = diagnosis->failed;
    int status = diagnosis->ending == QL_FINISHED ? 0 : QL_UNKNOWN_STATUS;
    if (failed && !ql_record_has(failed, QL_HAS_VANISHED))
        status = failed->signal ? QL_SHELLS_SIGNAL_STATUS + failed->signal : failed->status;
    if (diagnosis->ended_ns)
        ql_run_json_add_end(diagnosis->ended_ns, status);
}

static void note_line(const char *heading, ql_span text)
{
    if (text.length)
        ql_note(QL_NOTE_INFO, "  %s%.*s", heading, QL_SPAN_ARGS(ql_span_trim(text)));
}

static void note_ranks(const struct ql_rank_group *group, const char *verb, ql_span line)
{
    enum { QUOTED_BYTES = 160 };
    ql_note(QL_NOTE_INFO, "  rank%s %s %s: %.*s", ql_plural(group->count), group->ranges, verb,
            QL_SPAN_ARGS(ql_utf8_first(ql_message_in(line), QUOTED_BYTES)));
}

/* If no root cause is known, the rank whose last line differs may still have held up the other ranks. */
static void note_other_ranks(const struct ql_diagnosis *diagnosis, struct ql_arena *arena)
{
    bool has_root_cause =
        diagnosis->cause.rank != QL_NO_RANK || diagnosis->cause.place.length || diagnosis->last_words.length;
    struct ql_rank_groups all =
        ql_group_ranks(diagnosis->ranks, diagnosis->rank_count, has_root_cause ? QL_BY_FOLLOW_ON : QL_BY_LAST_LINE,
                       has_root_cause ? 1 : 2, arena);
    const struct ql_rank_group *largest = all.count ? &all.groups[all.count - 1] : NULL;
    if (largest && has_root_cause && diagnosis->rank_count > 1) {
        note_ranks(largest, "followed", largest->first->follow_on);
    } else if (largest && !has_root_cause && all.groups[0].count < largest->count) {
        note_ranks(&all.groups[0], "last printed", all.groups[0].first->last_line);
        note_ranks(largest, "last printed", largest->first->last_line);
    }
}

/* Prints at most six lines. */
static void note_diagnosis(const struct ql_diagnosis *diagnosis, struct ql_arena *arena)
{
    const struct ql_finding *cause = &diagnosis->cause;
    char buffer[400];
    struct ql_text heading = QL_TEXT(buffer);
    uint64_t seconds = diagnosis->seconds == QL_UNKNOWN_TIME ? 0 : diagnosis->seconds;
    ql_text_format(&heading, "failed after %s; the cause %s", ql_duration_text(seconds, (char[QL_DURATION_BYTES]){0}),
                   cause->is_guess   ? "may be"
                   : cause->evidence ? "is"
                                     : "is unknown");
    if (cause->rank != QL_NO_RANK)
        ql_text_format(&heading, " rank %d%s%.*s", cause->rank, diagnosis->cause_host.length ? " on " : "",
                       QL_SPAN_ARGS(diagnosis->cause_host));
    ql_note(QL_NOTE_INFO, "%s:", heading.bytes);
    ql_span text = cause->rank == QL_NO_RANK ? cause->text : ql_without_labels(cause->text);
    note_line("", cause->evidence ? text : diagnosis->status);
    note_line("at ", cause->place);
    note_line("its last line: ", diagnosis->last_words);
    if (!ql_span_equal(diagnosis->got_to, diagnosis->last_words))
        note_line("got to: ", diagnosis->got_to);
    note_other_ranks(diagnosis, arena);
}

/* 0 without a failure. Otherwise changes with each local line or, under `quietlog env`, with each further failure. */
static uint64_t failure_generation(void)
{
    size_t count;
    const struct ql_record *records = ql_records(&count);
    uint64_t generation = 1;
    bool has_failure = false;
    for (size_t i = 0; i < count; i++) {
        bool fails_run = ql_plainly_fails_run(&records[i], ql_shared_external_owner());
        has_failure |= fails_run;
        if (!ql_shared_external_owner())
            generation += records[i].line_count;
        else if (fails_run)
            generation += records[i].ended_ns;
    }
    return has_failure ? generation : 0;
}

/* Like a shell, stay silent on SIGPIPE. Also stay silent on a command that printed nothing and only set a status. */
static bool is_worth_reporting(const struct ql_diagnosis *diagnosis)
{
    const struct ql_record *failed = diagnosis->failed;
    bool has_printed = diagnosis->rank_count > 1 || (diagnosis->rank_count && diagnosis->ranks[0].last_line.length);
    /* If this machine saw only follow-ons, the machine with the root cause reports instead. */
    bool only_followed = diagnosis->cause.evidence == QL_FOLLOW_ON && ql_run_has(QL_STARTED_APART);
    return failed && failed->signal != SIGPIPE && !only_followed &&
           (has_printed || !failed->status || ql_shared_folder());
}

void ql_report_run_end(enum ql_leaving leaving)
{
    if (!ql_is_recorded() || ql_run_has(QL_CONTINUES_RUN) || ql_run.is_sandboxed)
        return;
    ql_records_mark_vanished();
    uint64_t generation = failure_generation();
    bool is_reported = *ql_shared_word(QL_DIAGNOSED_GENERATION) == generation;
    if (is_reported && (generation || leaving != QL_WAS_LAST || !ql_shared_folder()))
        return;
    struct ql_arena arena = ql_arena_on(&ql_os);
    const struct ql_config *config = ql_current_config;
    bool is_for_log = generation && ql_run.settings.is_auto && ql_notes_can_print();
    struct ql_cause_patterns *patterns =
        is_for_log ? ql_cause_patterns_new(config ? &config->rules->set : NULL, true, &arena) : NULL;
    const struct ql_machine *machines = load_machines(generation || ql_shared_external_owner(), &arena);
    struct ql_diagnosis diagnosis =
        ql_diagnose_run(machines, (struct ql_run_query){ql_wall_ns(), patterns, true}, &arena);
    add_to_run_json(&diagnosis);
    if (patterns && is_worth_reporting(&diagnosis) &&
        atomic_exchange(ql_shared_word(QL_DIAGNOSED_GENERATION), generation) != generation)
        note_diagnosis(&diagnosis, &arena);
    if (!ql_run.settings.is_auto)
        *ql_shared_word(QL_DIAGNOSED_GENERATION) = generation;
    if (patterns)
        ql_cause_patterns_release(patterns);
    ql_arena_release(&arena);
}

void ql_recover_killed_run(void)
{
    ql_stats_recover();
    if (!ql_is_recorded() || !ql_shared_folder())
        return;
    ql_records_mark_vanished();
    ql_records_save(QL_IS_OVER);
    struct ql_arena arena = ql_arena_on(&ql_os);
    const struct ql_machine *machines = *ql_shared_word(QL_RUN_BEGAN_HERE) ? load_machines(true, &arena) : NULL;
    struct ql_diagnosis diagnosis = ql_diagnose_run(machines, (struct ql_run_query){.now_ns = ql_wall_ns()}, &arena);
    add_to_run_json(&diagnosis);
    ql_arena_release(&arena);
}
