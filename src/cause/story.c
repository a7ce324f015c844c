#include "cause/story.h"

#include <signal.h>

#include "base/calendar.h"
#include "line/visible.h"
#include "reading/reading.h"

/* An error this close to an end belongs to it. A process that prints on for this long has outlived an error or a
 * signal. */
#define SOON_NS (10 * QL_NS_PER_SECOND)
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
    size_t count = ql_record_lines(record, QL_SCHEDULER_SLOT, log->lines);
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
        if ((line->traits & QL_KEPT_FRAME) ||
            (ql_is_kind(&reading, QL_KIND_RESULT) && ql_prefix(&reading)->level != QL_WARNING))
            story->progress_ns = line->time_ns;
    }
}

static struct ql_findings inquire(const struct ql_story *story, const struct short_log *log, struct ql_inquiry *inquiry,
                                  bool takes_only_errors)
{
    ql_inquiry_reset(inquiry);
    for (size_t i = 0; i < log->count; i++) {
        const struct ql_kept_line *line = log->lines[i];
        /* The lines that would show an old error to be outlived are no longer kept. */
        bool is_taken =
            line->traits & QL_KEPT_ERROR ? line->time_ns + LONG_AFTER_NS > story->last_plain_ns : !takes_only_errors;
        if (is_taken)
            ql_inquiry_read(inquiry, log->texts[i], i + 1);
    }
    return ql_inquiry_findings(inquiry, ql_record_has_failed(story->record));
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
    struct ql_findings findings = inquire(story, log, inquiry, false);
    story->got_to = copy_of(findings.got_to, arena);
    bool has_evidence = false;
    for (enum ql_evidence kind = QL_FOLLOW_ON; kind < QL_EVIDENCE_COUNT; kind++) {
        story->found[kind] = keep(findings.cause.evidence == kind ? findings.cause : findings.first[kind], log, arena);
        has_evidence |= story->found[kind].finding.evidence;
    }
    ql_span schedulers = ql_kept_text(&record->lines[QL_SCHEDULER_SLOT]);
    if (schedulers.length)
        story->found[QL_OUTSIDE_CAUSE] =
            (struct ql_timed_finding){{QL_OUTSIDE_CAUSE, schedulers, .rank = QL_NO_RANK}, record->told_ns};
    if (has_evidence || !record->status)
        return;
    /* What a buffered stdout gives up at the exit only seems to come after the error. */
    findings = inquire(story, log, inquiry, true);
    struct ql_timed_finding last = keep(findings.cause, log, arena);
    last.finding.is_guess = true;
    if (last.finding.evidence == QL_OWN_ERROR && last.time_ns + SOON_NS > story->last_ns)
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
    if (!error->finding.evidence || (story->told_ns && error->time_ns > story->told_ns))
        return false;
    bool is_recent = error->time_ns + SOON_NS > (story->told_ns ? story->told_ns : record->ended_ns);
    if (story->told_ns || ql_record_has(record, QL_HAS_VANISHED) || (record->signal && record->signal != SIGABRT))
        return is_recent && error->finding.is_crash_report;
    return true;
}

static enum ql_story_kind kind_of(const struct ql_story *story)
{
    const struct ql_record *record = story->record;
    if (!ql_record_has_failed(record))
        return QL_HAS_NOT_FAILED;
    if (has_ended_by_error(story))
        return QL_FAILED_WITH_ERROR;
    if (story->told_ns)
        return QL_WAS_STOPPED;
    if (has_found(story, QL_FOLLOW_ON) || has_found(story, QL_WITNESS))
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
    story.kind = kind_of(&story);
    story.failed_ns = story.kind == QL_FAILED_WITH_ERROR ? story.found[QL_OWN_ERROR].time_ns
                      : story.kind == QL_WAS_STOPPED     ? story.told_ns
                                                         : record->ended_ns;
    return story;
}
