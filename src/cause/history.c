#include "cause/history.h"

#include <signal.h>

#include "line/visible.h"
#include "reading/reading.h"

/* A process that keeps printing for this long has outlived an error or a signal. */
#define LONG_AFTER_NS (120 * QL_NS_PER_SECOND)

struct short_log {
    const struct ql_kept_line *lines[QL_SLOT_COUNT];
    ql_span texts[QL_SLOT_COUNT];
    size_t count;
};

/* A frame in a stream's ring may have been shown late, so only the one in its own slot counts. */
static void read_log(struct short_log *log, const struct ql_record *record, unsigned left_out, struct ql_arena *arena)
{
    size_t count = ql_record_lines(record, QL_SLOT_COUNT, log->lines);
    const struct ql_kept_line *frame = &record->lines[QL_FRAME_SLOT];
    for (size_t i = 0; i < count; i++) {
        const struct ql_kept_line *line = log->lines[i];
        char visible[QL_KEPT_BYTES];
        if ((line->traits & left_out) || ((line->traits & QL_KEPT_FRAME) && line->number != frame->number) ||
            (line == &record->lines[QL_PARTIAL_LINE_SLOT] && i + 1 < count))
            continue;
        log->texts[log->count] = ql_arena_copy_span(arena, ql_visible_text(ql_kept_text(line), visible));
        log->lines[log->count++] = line;
    }
}

static void find_last_lines(struct ql_process_history *process, const struct short_log *log)
{
    for (size_t i = 0; i < log->count; i++) {
        const struct ql_kept_line *line = log->lines[i];
        process->last_line = log->texts[i];
        process->last_ns = line->time_ns;
        if (line->traits & QL_KEPT_ERROR)
            continue;
        struct ql_reading reading;
        ql_read(&reading, process->last_plain_line = log->texts[i]);
        process->last_plain_ns = line->time_ns;
        if (line < &process->record->lines[QL_STDOUT_SLOTS] && ql_read_level(&reading, NULL) < QL_WARNING &&
            !(line->traits & QL_KEPT_FRAME))
            process->went_on_ns = line->time_ns;
        if ((line->traits & QL_KEPT_FRAME) ||
            (ql_is_kind(&reading, QL_KIND_RESULT) && ql_prefix(&reading)->level != QL_WARNING))
            process->progress_ns = line->time_ns;
    }
}

static bool is_error(const struct short_log *log, size_t index)
{
    return log->lines[index]->traits & QL_KEPT_ERROR;
}

/* A failure's lines come together. The next failure begins after an ordinary line, or a pause. */
static bool begins_failure(const struct short_log *log, size_t index)
{
    return is_error(log, index) && (!index || !is_error(log, index - 1) ||
                                    log->lines[index]->time_ns > log->lines[index - 1]->time_ns + QL_NS_PER_SECOND);
}

static struct ql_findings analyse(const struct ql_process_history *process, const struct short_log *log,
                                  size_t first_error, bool takes_only_errors, struct ql_analysis *analysis)
{
    ql_analysis_reset(analysis);
    for (size_t i = 0; i < log->count; i++) {
        /* Skip old errors: the lines that would show them to be outlived have left the record. */
        bool is_recent = log->lines[i]->time_ns + LONG_AFTER_NS > process->last_plain_ns;
        if (is_error(log, i) ? i >= first_error && is_recent : !takes_only_errors)
            ql_analysis_read(analysis, log->texts[i], i + 1);
    }
    return ql_analysis_findings(analysis, ql_record_has_failed(process->record));
}

/* A process's last crash report counts, as it handled the earlier ones. A launcher's reports are its ranks'. */
static struct ql_findings analyse_last_error(const struct ql_process_history *process, const struct short_log *log,
                                             struct ql_analysis *analysis)
{
    for (size_t start = log->count; start-- > 1 && !ql_record_has(process->record, QL_SPEAKS_FOR_OTHERS);) {
        struct ql_findings findings = {0};
        if (begins_failure(log, start))
            findings = analyse(process, log, start, false, analysis);
        for (enum ql_evidence kind = QL_FOLLOW_ON; kind < QL_EVIDENCE_COUNT; kind++)
            if (findings.first[kind].is_crash_report && kind != QL_POINTER)
                return findings;
    }
    return analyse(process, log, 0, false, analysis);
}

static struct ql_timed_finding keep(struct ql_finding finding, const struct short_log *log, struct ql_arena *arena)
{
    uint64_t time_ns =
        finding.evidence && finding.position - 1 < log->count ? log->lines[finding.position - 1]->time_ns : 0;
    finding.text = ql_arena_copy_span(arena, finding.text);
    finding.place = ql_arena_copy_span(arena, finding.place);
    finding.position = 0;
    return (struct ql_timed_finding){finding, time_ns};
}

static void find_evidence(struct ql_process_history *process, const struct short_log *log, struct ql_analysis *analysis,
                          struct ql_arena *arena)
{
    const struct ql_record *record = process->record;
    struct ql_findings findings = analyse_last_error(process, log, analysis);
    process->got_to = ql_arena_copy_span(arena, findings.got_to);
    bool has_evidence = false;
    for (enum ql_evidence kind = QL_FOLLOW_ON; kind < QL_EVIDENCE_COUNT; kind++) {
        process->found[kind] =
            keep(findings.cause.evidence == kind ? findings.cause : findings.first[kind], log, arena);
        has_evidence |= process->found[kind].finding.evidence;
    }
    /* torchrun numbers the ranks of each machine from 0. */
    if (ql_span_contains(process->found[QL_POINTER].finding.text, "local_rank: "))
        process->found[QL_POINTER].finding.rank = QL_NO_RANK;
    if (has_evidence || !record->status)
        return;
    /* Text that a buffered stdout flushes at exit only seems to come after the error, so try the errors alone. */
    findings = analyse(process, log, 0, true, analysis);
    struct ql_timed_finding last = keep(findings.cause, log, arena);
    last.finding.is_guess = true;
    if (last.finding.evidence == QL_OWN_ERROR && last.time_ns + QL_SOON_NS > process->last_ns)
        process->found[QL_OWN_ERROR] = last;
}

static bool has_found(const struct ql_process_history *process, enum ql_evidence kind)
{
    return process->found[kind].finding.evidence;
}

/* Whether the error ended the process, and was not just the last line before something else ended it. */
static bool has_ended_by_error(const struct ql_process_history *process)
{
    const struct ql_record *record = process->record;
    const struct ql_timed_finding *error = &process->found[QL_OWN_ERROR];
    if (!error->finding.evidence || process->stop_ns || ql_record_has(record, QL_HAS_VANISHED))
        return false;
    return !record->signal || record->signal == SIGABRT ||
           (error->finding.is_crash_report && record->signal != SIGKILL &&
            error->time_ns + QL_SOON_NS > record->ended_ns);
}

static uint64_t dying_time(const struct ql_process_history *process)
{
    const struct ql_timed_finding *said = &process->found[has_found(process, QL_OWN_ERROR) ? QL_OWN_ERROR : QL_POINTER];
    return process->last_plain_ns < said->time_ns || has_found(process, QL_POINTER) ? said->time_ns : 0;
}

static enum ql_process_outcome outcome_of(const struct ql_process_history *process)
{
    const struct ql_record *record = process->record;
    if (!ql_record_has_failed(record) && !(process->stop_ns && record->ended_ns))
        return QL_HAS_NOT_FAILED;
    if (has_ended_by_error(process))
        return QL_FAILED_WITH_ERROR;
    if (process->stop_ns)
        return QL_WAS_STOPPED;
    if (ql_has_waited(process) && !(record->signal && record->signal != SIGABRT && record->signal != SIGKILL))
        return QL_FOLLOWED_ANOTHER;
    if (ql_record_has(record, QL_HAS_VANISHED) || record->signal == SIGKILL)
        return QL_WAS_KILLED;
    return record->signal ? QL_CRASHED : QL_FAILED_UNEXPLAINED;
}

struct ql_process_history ql_history_of(const struct ql_machine *machine, const struct ql_record *record,
                                        unsigned left_out, struct ql_analysis *analysis, struct ql_arena *arena)
{
    struct ql_process_history process = {machine, record, .last_ns = record->started_ns};
    struct short_log log = {0};
    read_log(&log, record, left_out, arena);
    find_last_lines(&process, &log);
    if (analysis)
        find_evidence(&process, &log, analysis, arena);
    process.stop_ns = record->stop_ns + LONG_AFTER_NS > process.last_ns ? record->stop_ns : 0;
    /* An error after the signal follows from it. */
    if (process.stop_ns && process.found[QL_OWN_ERROR].time_ns > process.stop_ns)
        process.found[QL_OWN_ERROR] = (struct ql_timed_finding){0};
    process.outcome = outcome_of(&process);
    process.failed_ns = process.outcome == QL_WAS_STOPPED ? process.stop_ns : record->ended_ns;
    struct ql_timed_finding *error = &process.found[QL_OWN_ERROR];
    if (process.outcome == QL_FAILED_WITH_ERROR) {
        error->finding.is_guess = !record->signal && (error->finding.is_guess || process.went_on_ns > error->time_ns);
        process.failed_ns = error->finding.is_guess ? process.failed_ns : error->time_ns;
    } else if (process.outcome == QL_WAS_STOPPED || process.outcome == QL_WAS_KILLED || !record->ended_ns) {
        process.dying_ns = dying_time(&process);
    }
    return process;
}
