#include "cause/story.h"

#include <signal.h>

#include "line/visible.h"
#include "reading/reading.h"

/* A process that prints on for this long has outlived an error or a signal. */
#define LONG_AFTER_NS (120 * QL_NS_PER_SECOND)

struct short_log {
    const struct ql_kept_line *lines[QL_SLOT_COUNT];
    ql_span texts[QL_SLOT_COUNT];
    size_t count;
};

static ql_span copy_of(ql_span text, struct ql_arena *arena)
{
    const char *copy = text.length ? ql_arena_copy(arena, text) : NULL;
    return copy ? (ql_span){copy, text.length} : QL_SPAN("");
}

/* A frame in a stream's ring may have been shown late, so only the one in its own slot counts. */
static void read_log(struct short_log *log, const struct ql_record *record, unsigned left_out, struct ql_arena *arena)
{
    size_t count = ql_record_lines(record, QL_SLOT_COUNT, log->lines);
    const struct ql_kept_line *frame = &record->lines[QL_FRAME_SLOT];
    for (size_t i = 0; i < count; i++) {
        const struct ql_kept_line *line = log->lines[i];
        char visible[QL_KEPT_BYTES];
        if ((line->traits & left_out) || ((line->traits & QL_KEPT_FRAME) && line->number != frame->number) ||
            (line == &record->lines[QL_UNFINISHED_SLOT] && i + 1 < count))
            continue;
        log->texts[log->count] = copy_of(ql_visible_text(ql_kept_text(line), visible), arena);
        log->lines[log->count++] = line;
    }
}

static void find_last_lines(struct ql_story *story, const struct short_log *log)
{
    for (size_t i = 0; i < log->count; i++) {
        const struct ql_kept_line *line = log->lines[i];
        story->last_line = log->texts[i];
        story->last_ns = line->time_ns;
        if (line->traits & QL_KEPT_ERROR)
            continue;
        struct ql_reading reading;
        ql_read(&reading, story->last_plain_line = log->texts[i]);
        story->last_plain_ns = line->time_ns;
        if (line < &story->record->lines[QL_STDOUT_SLOTS] && ql_read_level(&reading, NULL) < QL_WARNING &&
            !(line->traits & QL_KEPT_FRAME))
            story->went_on_ns = line->time_ns;
        if ((line->traits & QL_KEPT_FRAME) ||
            (ql_is_kind(&reading, QL_KIND_RESULT) && ql_prefix(&reading)->level != QL_WARNING))
            story->progress_ns = line->time_ns;
    }
}

static bool is_error(const struct short_log *log, size_t index)
{
    return log->lines[index]->traits & QL_KEPT_ERROR;
}

/* A failure's lines come together. The next begins behind an ordinary line, or a pause. */
static bool begins_failure(const struct short_log *log, size_t index)
{
    return is_error(log, index) && (!index || !is_error(log, index - 1) ||
                                    log->lines[index]->time_ns > log->lines[index - 1]->time_ns + QL_NS_PER_SECOND);
}

static struct ql_findings inquire(const struct ql_story *story, const struct short_log *log, size_t first_error,
                                  bool takes_only_errors, struct ql_inquiry *inquiry)
{
    ql_inquiry_reset(inquiry);
    for (size_t i = 0; i < log->count; i++) {
        /* The lines that would show an old error to be outlived are no longer kept. */
        bool is_recent = log->lines[i]->time_ns + LONG_AFTER_NS > story->last_plain_ns;
        if (is_error(log, i) ? i >= first_error && is_recent : !takes_only_errors)
            ql_inquiry_read(inquiry, log->texts[i], i + 1);
    }
    return ql_inquiry_findings(inquiry, ql_record_has_failed(story->record));
}

/* A process that went on after one crash report has handled it, so its last counts. A launcher's are its ranks'. */
static struct ql_findings inquire_into_last(const struct ql_story *story, const struct short_log *log,
                                            struct ql_inquiry *inquiry)
{
    for (size_t start = log->count; start-- > 1 && !ql_record_has(story->record, QL_SPEAKS_FOR_OTHERS);) {
        struct ql_findings findings = {0};
        if (begins_failure(log, start))
            findings = inquire(story, log, start, false, inquiry);
        for (enum ql_evidence kind = QL_FOLLOW_ON; kind < QL_EVIDENCE_COUNT; kind++)
            if (findings.first[kind].is_crash_report && kind != QL_POINTER)
                return findings;
    }
    return inquire(story, log, 0, false, inquiry);
}

static struct ql_timed_finding keep(struct ql_finding finding, const struct short_log *log, struct ql_arena *arena)
{
    uint64_t time_ns =
        finding.evidence && finding.position - 1 < log->count ? log->lines[finding.position - 1]->time_ns : 0;
    finding.text = copy_of(finding.text, arena);
    finding.place = copy_of(finding.place, arena);
    finding.position = 0;
    return (struct ql_timed_finding){finding, time_ns};
}

static void find_evidence(struct ql_story *story, const struct short_log *log, struct ql_inquiry *inquiry,
                          struct ql_arena *arena)
{
    const struct ql_record *record = story->record;
    struct ql_findings findings = inquire_into_last(story, log, inquiry);
    story->got_to = copy_of(findings.got_to, arena);
    bool has_evidence = false;
    for (enum ql_evidence kind = QL_FOLLOW_ON; kind < QL_EVIDENCE_COUNT; kind++) {
        story->found[kind] = keep(findings.cause.evidence == kind ? findings.cause : findings.first[kind], log, arena);
        has_evidence |= story->found[kind].finding.evidence;
    }
    /* torchrun numbers the ranks of each machine from 0. */
    if (ql_span_contains(story->found[QL_POINTER].finding.text, "local_rank: "))
        story->found[QL_POINTER].finding.rank = QL_NO_RANK;
    if (has_evidence || !record->status)
        return;
    /* What a buffered stdout gives up at the exit only seems to come after the error. */
    findings = inquire(story, log, 0, true, inquiry);
    struct ql_timed_finding last = keep(findings.cause, log, arena);
    last.finding.is_guess = true;
    if (last.finding.evidence == QL_OWN_ERROR && last.time_ns + QL_SOON_NS > story->last_ns)
        story->found[QL_OWN_ERROR] = last;
}

static bool has_found(const struct ql_story *story, enum ql_evidence kind)
{
    return story->found[kind].finding.evidence;
}

/* Whether its error is why it ended, and not only the last thing that it logged before something else ended it. */
static bool has_ended_by_error(const struct ql_story *story)
{
    const struct ql_record *record = story->record;
    const struct ql_timed_finding *error = &story->found[QL_OWN_ERROR];
    if (!error->finding.evidence || story->told_ns || ql_record_has(record, QL_HAS_VANISHED))
        return false;
    return !record->signal || record->signal == SIGABRT ||
           (error->finding.is_crash_report && record->signal != SIGKILL &&
            error->time_ns + QL_SOON_NS > record->ended_ns);
}

static uint64_t dying_time(const struct ql_story *story)
{
    const struct ql_timed_finding *said = &story->found[has_found(story, QL_OWN_ERROR) ? QL_OWN_ERROR : QL_POINTER];
    return story->last_plain_ns < said->time_ns || has_found(story, QL_POINTER) ? said->time_ns : 0;
}

static enum ql_story_kind kind_of(const struct ql_story *story)
{
    const struct ql_record *record = story->record;
    if (!ql_record_has_failed(record) && !(story->told_ns && record->ended_ns))
        return QL_HAS_NOT_FAILED;
    if (has_ended_by_error(story))
        return QL_FAILED_WITH_ERROR;
    if (story->told_ns)
        return QL_WAS_STOPPED;
    if (ql_has_waited(story) && !(record->signal && record->signal != SIGABRT && record->signal != SIGKILL))
        return QL_FOLLOWED_ANOTHER;
    if (ql_record_has(record, QL_HAS_VANISHED) || record->signal == SIGKILL)
        return QL_WAS_KILLED;
    return record->signal ? QL_CRASHED : QL_FAILED_UNEXPLAINED;
}

struct ql_story ql_story_of(const struct ql_machine *machine, const struct ql_record *record, unsigned left_out,
                            struct ql_inquiry *inquiry, struct ql_arena *arena)
{
    struct ql_story story = {machine, record, .last_ns = record->started_ns};
    struct short_log log = {0};
    read_log(&log, record, left_out, arena);
    find_last_lines(&story, &log);
    if (inquiry)
        find_evidence(&story, &log, inquiry, arena);
    story.told_ns = record->told_ns + LONG_AFTER_NS > story.last_ns ? record->told_ns : 0;
    /* An error after the signal follows from it. */
    if (story.told_ns && story.found[QL_OWN_ERROR].time_ns > story.told_ns)
        story.found[QL_OWN_ERROR] = (struct ql_timed_finding){0};
    story.kind = kind_of(&story);
    story.failed_ns = story.kind == QL_WAS_STOPPED ? story.told_ns : record->ended_ns;
    struct ql_timed_finding *error = &story.found[QL_OWN_ERROR];
    if (story.kind == QL_FAILED_WITH_ERROR) {
        error->finding.is_guess = !record->signal && (error->finding.is_guess || story.went_on_ns > error->time_ns);
        story.failed_ns = error->finding.is_guess ? story.failed_ns : error->time_ns;
    } else if (story.kind == QL_WAS_STOPPED || story.kind == QL_WAS_KILLED || !record->ended_ns) {
        story.dying_ns = dying_time(&story);
    }
    return story;
}
