#include "reading/level.h"

#include "reading/level_table.h"
#include "reading/words.h"

enum { LONGEST_TEST_REPORT = 20000 };

/* What a line says about its level, without the lines before it. */
struct own_level {
    enum ql_level level;        /* QL_NO_LEVEL if the line names no level */
    enum ql_report_part begins; /* set if the line is a report's heading */
    bool joins;                 /* the heading continues an open report */
};

static inline struct own_level own_level_of(ql_span text, enum ql_level in_prefix)
{
    struct own_level own = {.level = in_prefix};
    /* An info or debug message only quotes an error. But frames follow a traceback's heading under any prefix. */
    const struct ql_level_format *format =
        in_prefix > QL_INFO || ql_begins_traceback(text) ? ql_find_level_format(text) : NULL;
    if (!format)
        return own;
    own.begins = format->begins ? format->begins : format->joins;
    own.joins = format->joins;
    if (own.begins && own.level != QL_FATAL)
        own.level = QL_ERROR;
    else if (own.level == QL_NO_LEVEL)
        own.level = format->level;
    return own;
}

static bool is_indented(ql_span text)
{
    return ql_span_at(text, 0) == ' ' || ql_span_at(text, 0) == '\t';
}

/* Whether the open report's grammar expects this line. If so, advances the report. */
static bool accept_known_line(struct ql_open_report *report, ql_span text)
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

/* Python prints an exception's name first, either alone or before a colon. */
static bool could_name_exception(ql_span text)
{
    return ql_format_matches("%w%$", text) || ql_format_matches("%w: ", text) || ql_span_contains(text, "Error");
}

/* Advances the report over a line that is neither expected nor a heading. Returns whether the line is part of it. */
static bool accept_other_line(struct ql_open_report *report, ql_span text, enum ql_level line_level)
{
    const struct ql_report_grammar *grammar = &ql_report_parts[report->part];
    enum ql_report_part next = is_indented(text) ? grammar->if_indented : grammar->otherwise;
    bool is_among_frames = report->part == QL_FRAMES || report->part == QL_INTERRUPTED_FRAMES;
    if (is_among_frames && next == QL_MESSAGE && !report->margin) {
        /* Another thread's line may land among the frames. A line without a prefix may also be a frame's fragment. */
        if (line_level < QL_ERROR && !ql_format_matches("%nWarning: ", text))
            return false;
        if (!could_name_exception(text))
            next = report->part == QL_FRAMES ? QL_INTERRUPTED_FRAMES : QL_NO_REPORT;
    } else if (!grammar->is_unfinished && (line_level < QL_ERROR || ql_span_contains(text, "%|"))) {
        /* Progress bars are indented too, and so are rich's log lines. */
        next = QL_NO_REPORT;
    }
    report->part = (uint8_t)next;
    return next;
}

static uint8_t role_of_heading(struct own_level own, ql_span text)
{
    /* Java's "Caused by:" joins a report with an exception of its own. */
    if (own.joins && (own.begins != QL_MESSAGE || is_indented(text)))
        return QL_LINKS_PARTS;
    return ql_report_parts[own.begins].is_unfinished ? QL_GIVES_DETAIL : QL_STATES_FAILURE;
}

/* Classifies a line that continues a report. `before` is the report's part before the line. */
static struct ql_severity continuation(enum ql_report_part before, const struct ql_open_report *report, ql_span text)
{
    enum ql_report_part after = report->part;
    /* Where ranks' tracebacks interleave, any fragment may follow the frames, so check for an exception's name. */
    bool finishes = before == QL_RUST_HEAD ||
                    (ql_report_parts[before].is_unfinished && after == QL_MESSAGE &&
                     (could_name_exception(text) || could_name_exception(ql_span_from(text, report->margin))));
    uint8_t role = after == QL_FRAMES || after == QL_BOX ? QL_GIVES_FRAME : QL_GIVES_DETAIL;
    return (struct ql_severity){QL_ERROR, QL_CONTINUES_REPORT, .role = finishes ? QL_STATES_FAILURE : role};
}

static struct ql_severity advance_report(struct ql_open_report *report, ql_span text, enum ql_level in_prefix)
{
    enum ql_report_part before = report->part;
    if (report->part && accept_known_line(report, text))
        return continuation(before, report, text);
    struct own_level own = own_level_of(text, in_prefix);
    if (own.begins) {
        bool continues = report->part && (own.joins || ql_report_parts[report->part].is_unfinished);
        size_t margin = ql_begins_traceback(text) ? text.length - strlen(QL_TRACEBACK_HEADING) : 0;
        report->part = (uint8_t)own.begins;
        report->margin = margin <= UINT8_MAX ? (uint8_t)margin : 0;
        return (struct ql_severity){(uint8_t)own.level, continues ? QL_CONTINUES_REPORT : QL_BEGINS_REPORT,
                                    .role = role_of_heading(own, text)};
    }
    if (report->part && accept_other_line(report, text, own.level))
        return continuation(before, report, text);
    return (struct ql_severity){.level = own.level == QL_NO_LEVEL ? QL_INFO : (uint8_t)own.level};
}

/* The failure report of pytest, unittest, go test or cargo test runs from a heading to the runner's summary. */
static bool advance_test_report(struct ql_level_state *state, ql_span text)
{
    static const char *const headings[] = {"=%s= FAILURES =", "=%s= ERRORS =", "_%s_ %w%s __",   "-%s- Captured ",
                                           "--- FAIL: ",      "FAIL: %w (%w)", "ERROR: %w (%w)", "---- %w stdout ----"};
    static const char *const endings[] = {"=%s in %d%ss%s=", "=%s summary %s=", "Ran %d test", "FAIL\t",
                                          "test result: "};
    state->test_report_lines -= state->test_report_lines > 0;
    for (size_t i = 0; state->test_report_lines && i < QL_COUNT(endings); i++)
        state->test_report_lines = ql_format_matches(endings[i], text) ? 0 : state->test_report_lines;
    for (size_t i = 0; ql_is_among(ql_span_at(text, 0), "=_-FE") && i < QL_COUNT(headings); i++)
        state->test_report_lines =
            ql_format_matches(headings[i], text) ? LONGEST_TEST_REPORT : state->test_report_lines;
    return state->test_report_lines;
}

static size_t find_report(const struct ql_level_state *state, uint16_t label)
{
    size_t index = 0;
    while (index < state->report_count && state->reports[index].label != label)
        index++;
    return index;
}

static struct ql_open_report remove_report(struct ql_level_state *state, size_t index)
{
    struct ql_open_report report = state->reports[index];
    state->report_count--;
    memmove(state->reports + index, state->reports + index + 1, (state->report_count - index) * sizeof report);
    return report;
}

static void push_report(struct ql_level_state *state, struct ql_open_report report)
{
    if (state->report_count == QL_MAX_OPEN_REPORTS && remove_report(state, 0).part == QL_FRAMES)
        state->evicted_tracebacks++;
    state->reports[state->report_count++] = report;
}

/* A numbered Rust frame, or a quoted source line, can look like srun's padded label. */
static bool is_part_of_unlabelled_report(ql_span text, const struct ql_level_state *state)
{
    size_t index = find_report(state, 0);
    return ql_span_starts(text, "  ") && index < state->report_count &&
           (state->reports[index].part == QL_FRAMES || state->reports[index].part == QL_RUST_PANIC);
}

static uint16_t label_of(const struct ql_labels *labels)
{
    return labels->hash ? (uint16_t)(1 + labels->hash % UINT16_MAX) : 0;
}

inline bool ql_is_outside_reports(const struct ql_level_state *state, const struct ql_labels *labels)
{
    if (!state->report_count && !state->test_report_lines && !state->evicted_tracebacks)
        return true;
    if (state->test_report_lines || (state->evicted_tracebacks && labels->hash))
        return false;
    return find_report(state, label_of(labels)) == state->report_count &&
           (labels->is_certain || !labels->length || find_report(state, 0) == state->report_count);
}

struct ql_severity ql_severity_of(ql_span line, const struct ql_labels *labels, enum ql_level in_prefix,
                                  struct ql_level_state *state)
{
    static const struct ql_labels no_labels;
    if (labels->length && !labels->is_certain && is_part_of_unlabelled_report(line, state))
        labels = &no_labels;
    ql_span text = ql_span_from(line, labels->length);

    struct ql_open_report report = {.label = label_of(labels)};
    size_t index = find_report(state, report.label);
    if (index < state->report_count) {
        report = remove_report(state, index);
    } else if (state->evicted_tracebacks && labels->hash &&
               (is_indented(text) || own_level_of(text, in_prefix).begins == QL_MESSAGE)) {
        state->evicted_tracebacks--;
        report.part = QL_FRAMES;
    }
    struct ql_severity severity = advance_report(&report, text, in_prefix);
    severity.may_end_report = !report.part || report.part == QL_MESSAGE;
    severity.is_in_test_report = advance_test_report(state, text);
    if (report.part)
        push_report(state, report);
    return severity;
}
