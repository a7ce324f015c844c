#include "reading/level.h"

#include "reading/label.h"
#include "reading/level_format.h"
#include "reading/prefix.h"

#define TRACEBACK_END "Traceback (most recent call last):"

/* What a line says by itself. */
struct reading {
    enum ql_level level;        /* QL_NO_LEVEL if it names none */
    enum ql_report_part begins; /* if it is a heading */
    bool joins;                 /* it is the heading of a further part, if a report is open */
};

/* Unless `needs_info`, a line that says info may be taken to name no level, which is quicker. */
static struct reading read_line(ql_span text, bool needs_info)
{
    const struct ql_level_format *format = ql_find_level_format(text);
    if (!format)
        return (struct reading){.level =
                                    needs_info || ql_prefix_may_matter(text) ? ql_level_in_prefix(text) : QL_NO_LEVEL};
    struct reading reading = {.level = ql_level_in_prefix(text)};
    /* What an info line goes on to say is only quoted, but a traceback's frames follow under any prefix. */
    if (reading.level <= QL_INFO && !ql_span_ends(text, TRACEBACK_END))
        return reading;
    reading.begins = format->begins ? format->begins : format->joins;
    reading.joins = format->joins;
    if (reading.begins && reading.level != QL_FATAL)
        reading.level = QL_ERROR;
    else if (reading.level == QL_NO_LEVEL)
        reading.level = format->level;
    return reading;
}

static bool is_indented(ql_span text)
{
    return ql_span_at(text, 0) == ' ' || ql_span_at(text, 0) == '\t';
}

/* Follows a line that the open report is known to print. */
static bool take_known_line(struct ql_open_report *report, ql_span text)
{
    if (!ql_span_trim(text).length)
        return true;
    /* Some loggers put their prefix before every line of a traceback. */
    if (report->part == QL_FRAMES && report->margin && ql_span_starts(ql_span_from(text, report->margin), "  "))
        return true;
    for (const struct ql_report_line *line = ql_report_parts[report->part].lines; line && line->format; line++) {
        if (ql_format_matches(line->format, text)) {
            report->part = (uint8_t)(line->ends ? QL_NO_REPORT : line->then ? line->then : report->part);
            return true;
        }
    }
    return false;
}

/* Python prints an exception's name first, and alone or before a colon. */
static bool could_name_exception(ql_span text)
{
    return ql_format_matches("%w%$", text) || ql_format_matches("%w: ", text) || ql_span_contains(text, "Error");
}

/* Follows any other line that is no heading. */
static bool take_other_line(struct ql_open_report *report, ql_span text, enum ql_level own_level)
{
    const struct ql_report_grammar *grammar = &ql_report_parts[report->part];
    enum ql_report_part next = is_indented(text) ? grammar->if_indented : grammar->otherwise;
    bool is_among_frames = report->part == QL_FRAMES || report->part == QL_INTERRUPTED_FRAMES;
    if (is_among_frames && next == QL_MESSAGE && !report->margin) {
        /* Another thread's line may land among the frames. Without a prefix, it could also be a torn piece of one. */
        if (own_level < QL_ERROR && !ql_format_matches("%nWarning: ", text))
            return false;
        if (!could_name_exception(text))
            next = report->part == QL_FRAMES ? QL_INTERRUPTED_FRAMES : QL_NO_REPORT;
    } else if (!grammar->is_unfinished && (own_level < QL_ERROR || ql_span_contains(text, "%|"))) {
        /* Progress bars are indented too, and so are rich's log lines. */
        next = QL_NO_REPORT;
    }
    report->part = (uint8_t)next;
    return next;
}

static enum ql_level follow(struct ql_open_report *report, ql_span text, struct ql_level_state *state)
{
    state->last_line = QL_CONTINUES_REPORT;
    if (report->part && take_known_line(report, text))
        return QL_ERROR;
    struct reading reading = read_line(text, report->part);
    if (reading.begins) {
        if (!report->part || !(reading.joins || ql_report_parts[report->part].is_unfinished))
            state->last_line = QL_BEGINS_REPORT;
        size_t margin = ql_span_ends(text, TRACEBACK_END) ? text.length - strlen(TRACEBACK_END) : 0;
        report->part = (uint8_t)reading.begins;
        report->margin = margin <= UINT8_MAX ? (uint8_t)margin : 0;
        return reading.level;
    }
    if (report->part && take_other_line(report, text, reading.level))
        return QL_ERROR;
    state->last_line = QL_OUTSIDE_REPORT;
    return reading.level == QL_NO_LEVEL ? QL_INFO : reading.level;
}

static size_t find_report(const struct ql_level_state *state, uint16_t label)
{
    size_t index = 0;
    while (index < state->report_count && state->reports[index].label != label)
        index++;
    return index;
}

static struct ql_open_report take_report(struct ql_level_state *state, size_t index)
{
    struct ql_open_report report = state->reports[index];
    state->report_count--;
    memmove(state->reports + index, state->reports + index + 1, (state->report_count - index) * sizeof report);
    return report;
}

static void put_report(struct ql_level_state *state, struct ql_open_report report)
{
    if (state->report_count == QL_FOLLOWED_REPORTS && take_report(state, 0).part == QL_FRAMES)
        state->forgotten_tracebacks++;
    state->reports[state->report_count++] = report;
}

/* A numbered frame of Rust's, or a line of source, looks like srun's padded label. */
static bool is_part_of_unlabelled_report(ql_span text, const struct ql_level_state *state)
{
    size_t index = find_report(state, 0);
    return ql_span_starts(text, "  ") && index < state->report_count &&
           (state->reports[index].part == QL_FRAMES || state->reports[index].part == QL_RUST_PANIC);
}

static bool could_be_in_traceback(ql_span text)
{
    return is_indented(text) || read_line(text, false).begins == QL_MESSAGE;
}

enum ql_level ql_level_of(ql_span text, struct ql_level_state *state)
{
    struct ql_labels labels = ql_labels_of(text);
    if (labels.length && !labels.is_certain && is_part_of_unlabelled_report(text, state))
        labels = (struct ql_labels){0};
    text = ql_span_from(text, labels.length);

    struct ql_open_report report = {.label = labels.hash ? (uint16_t)(1 + labels.hash % UINT16_MAX) : 0};
    size_t index = find_report(state, report.label);
    if (index < state->report_count) {
        report = take_report(state, index);
    } else if (state->forgotten_tracebacks && labels.hash && could_be_in_traceback(text)) {
        state->forgotten_tracebacks--;
        report.part = QL_FRAMES;
    }
    enum ql_level level = follow(&report, text, state);
    state->may_have_ended = !report.part || report.part == QL_MESSAGE;
    if (report.part)
        put_report(state, report);
    return level;
}
