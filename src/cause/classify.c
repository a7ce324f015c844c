#include "cause/classify.h"

#include "base/utf8.h"
#include "cause/liveness.h"
#include "line/line.h"
#include "reading/level_table.h"
#include "reading/token.h"

enum { WRITER_SLOTS = 64, LINES_UNDER_HEADING = 8 };

/* The state of the report that one writer printed last. Writers that share a slot lose only the links between lines. */
struct writer_state {
    uint64_t labels;
    uint64_t report;          /* of the statement that a later one may replace, or 0 */
    enum ql_role report_role; /* the role that an earlier line's pattern gave the whole report */
    unsigned lines_under_heading;
    bool has_message; /* under the heading */
    bool is_chained;  /* a line has linked the next statement to the last */
    bool is_place_in_library;
    ql_span place;
    char place_bytes[QL_PLACE_BYTES];
};

struct ql_classifier {
    struct ql_cause_patterns *patterns;
    struct ql_classified_line line;
    struct ql_reading_cache cache;
    char unframed[QL_MATCHED_BYTES];
    struct memory {
        struct ql_level_state levels;
        uint64_t line_count;
        struct ql_liveness liveness;
        struct writer_state writers[WRITER_SLOTS];
    } memory;
};

struct ql_classifier *ql_classifier_new(struct ql_cause_patterns *patterns, struct ql_arena *arena)
{
    struct ql_classifier *classifier = QL_NEW(arena, struct ql_classifier, 1);
    if (classifier)
        classifier->patterns = patterns;
    return classifier;
}

void ql_classifier_reset(struct ql_classifier *classifier)
{
    memset(&classifier->memory, 0, sizeof classifier->memory);
}

bool ql_has_letters(ql_span text)
{
    for (size_t i = 0; i < text.length; i++)
        if (ql_is_letter(text.bytes[i]))
            return true;
    return false;
}

/* Removes the text up to the end of `mark`, if that is there. */
static bool take_through(ql_span *rest, const char *mark)
{
    size_t at = ql_span_find(*rest, ql_span_of(mark));
    *rest = ql_span_from(*rest, at == QL_NOT_FOUND ? 0 : at + strlen(mark));
    return at != QL_NOT_FOUND;
}

/* A pointer has the launcher's label, so its text names the rank. Other lines may name their own, as c10d's do. */
static int rank_of(struct ql_reading *reading, enum ql_role role)
{
    static const char *const marks[] = {"[Rank ",  "local_rank: ", "rank ",      "RANK ",
                                        ": task ", ": tasks ",     "- process ", "Exception: process "};
    bool is_pointer = role == QL_ROLE_EXIT || role == QL_ROLE_KILL;
    if (!is_pointer && reading->labels.rank != QL_NO_RANK)
        return reading->labels.rank;
    for (size_t i = 0; i < (is_pointer ? QL_COUNT(marks) : 1); i++) {
        ql_span rest = reading->text;
        uint64_t rank;
        if (take_through(&rest, marks[i]) && ql_span_take_number(&rest, &rank) && rank <= INT32_MAX)
            return (int)rank;
    }
    return reading->labels.rank;
}

/* The error's place is the innermost stack frame in the user's own code, or else the innermost of all. */
static void note_place(struct writer_state *writer, ql_span text)
{
    if (ql_span_ends(text, ":") && take_through(&text, " panicked at "))
        writer->place = ql_utf8_copy(writer->place_bytes, QL_PLACE_BYTES, ql_span_first(text, text.length - 1));
    if (!take_through(&text, "File \""))
        return;
    ql_span path = ql_span_split(&text, '"');
    bool is_in_library =
        ql_span_contains(path, "-packages/") || ql_span_contains(path, "/lib/python") || !ql_span_ends(path, ".py");
    if (!ql_span_take(&text, ", line ") || (is_in_library && writer->place.length && !writer->is_place_in_library))
        return;
    struct ql_text place = QL_TEXT(writer->place_bytes);
    ql_text_format(&place, "%.*s:%.*s", QL_SPAN_ARGS(ql_span_base_name(path)), QL_SPAN_ARGS(ql_span_trim(text)));
    writer->place = ql_text_span(&place);
    writer->is_place_in_library = is_in_library;
}

/* Workflow managers and torchrun indent a quoted traceback, which makes its exception look like a stack frame. */
static bool names_exception(struct ql_reading *reading)
{
    ql_span message = ql_message_text(reading);
    ql_span_take_any(&message, " \t|");
    return ql_format_matches("%nError: %m", message) || ql_format_matches("%nException: %m", message);
}

/* A report's last statement counts, unless the pattern of an earlier statement has fixed the report's role. */
static enum ql_role read_statement(struct writer_state *writer, struct ql_classified_line *line, enum ql_role matched)
{
    line->is_crash_report = true;
    line->place = writer->place;
    if (ql_prefix(&line->reading)->level < QL_ERROR)
        return QL_ROLE_HARMLESS;
    if (!writer->is_chained && (writer->report_role == QL_ROLE_FOLLOW_ON || writer->report_role == QL_ROLE_WITNESS))
        writer->report_role = QL_ROLE_NONE; /* Another rank's traceback, printed at the same time. */
    writer->is_chained = false;
    if (writer->report_role && (!matched || matched == QL_ROLE_CRASH || writer->report_role == QL_ROLE_HARMLESS))
        return writer->report_role == QL_ROLE_CRASH ? QL_ROLE_HARMLESS : writer->report_role;
    if (matched == QL_ROLE_WRAPPER)
        return matched;
    if (!writer->report_role && matched != QL_ROLE_FOLLOW_ON)
        line->report = writer->report = writer->report ? writer->report : line->report;
    if (!writer->report_role && matched != QL_ROLE_HEADING)
        writer->report_role = matched;
    return matched ? matched : QL_ROLE_CRASH;
}

/* A heading's message is the first text below it, or the first later indented line that sounds like a failure. */
static enum ql_role read_under_heading(struct writer_state *writer, struct ql_classified_line *line)
{
    struct ql_reading *reading = &line->reading;
    ql_span message = ql_span_trim(ql_message_text(reading));
    if (ql_span_ends(message, ": |")) { /* YAML's key for a text of several lines */
        writer->has_message = false;
        return QL_ROLE_HARMLESS;
    }
    bool is_text = ql_has_letters(message);
    bool is_sure = ql_kinds_in(reading->text, ql_prefix(reading)) & QL_TROUBLE_OR_FAILURE;
    bool is_better = writer->has_message ? is_sure && ql_skip_blanks(reading->text, 0) : is_text;
    writer->lines_under_heading = is_sure || (!is_text && writer->has_message) ? 0 : writer->lines_under_heading - 1;
    writer->has_message |= is_text;
    line->report = writer->report;
    line->place = writer->place;
    line->is_crash_report = true;
    return is_better ? QL_ROLE_CRASH : QL_ROLE_HARMLESS;
}

static enum ql_role read_ordinary_line(struct ql_liveness *liveness, struct ql_classified_line *line)
{
    struct ql_reading *reading = &line->reading;
    if (!ql_has_letters(ql_message_text(reading)))
        return ql_span_trim(reading->text).length ? QL_ROLE_NONE : QL_ROLE_HARMLESS;
    bool begins_run = ql_repeats_opening(liveness, reading);
    enum ql_role in_loop = ql_role_in_loop(liveness, reading);
    if (in_loop)
        line->result = reading->text;
    if (begins_run || in_loop)
        return begins_run ? QL_ROLE_NEW_RUN : in_loop;
    bool is_warning = reading->severity.level != QL_INFO || ql_is_kind(reading, QL_KIND_COMPLAINT);
    return ql_kinds(reading) & QL_TROUBLE_OR_FAILURE && !is_warning ? QL_ROLE_HINT : QL_ROLE_NONE;
}

static enum ql_role read_role(struct ql_classifier *classifier, struct writer_state *writer,
                              struct ql_classified_line *line)
{
    struct ql_reading *reading = &line->reading;
    struct ql_severity severity = reading->severity;
    /* The members of an exception group stand in a box. */
    bool is_in_stack = severity.role == QL_GIVES_FRAME || (severity.place && ql_format_matches("%_| ", reading->text));
    if (severity.place)
        note_place(writer, reading->text);
    if (is_in_stack && !names_exception(reading))
        return QL_ROLE_HARMLESS;
    enum ql_role matched = ql_role_by_pattern(classifier->patterns, reading);
    bool is_other_part = severity.place && severity.role != QL_GIVES_DETAIL;
    if (writer->lines_under_heading && (!matched || matched == QL_ROLE_ERROR) && !is_other_part)
        return read_under_heading(writer, line);
    writer->lines_under_heading = 0;
    if (severity.role == QL_STATES_FAILURE || is_in_stack)
        return read_statement(writer, line, matched);
    /* Text before a traceback's heading may be another, unfinished message. */
    if (ql_begins_traceback(reading->text))
        return QL_ROLE_HARMLESS;
    if (severity.place == QL_BEGINS_REPORT && (matched == QL_ROLE_HARMLESS || matched == QL_ROLE_ERROR)) {
        writer->report_role = matched;
        return QL_ROLE_HARMLESS;
    }
    if (severity.place)
        return writer->report_role == QL_ROLE_HARMLESS || !matched || matched == QL_ROLE_ERROR ? QL_ROLE_HARMLESS
                                                                                               : matched;
    if (matched)
        return matched;
    if (severity.level < QL_ERROR)
        return read_ordinary_line(&classifier->memory.liveness, line);
    if (!ql_has_letters(ql_message_text(reading)))
        return QL_ROLE_HARMLESS;
    return severity.level == QL_FATAL ? QL_ROLE_CRASH : QL_ROLE_ERROR;
}

/* Moves the frame to `result`, and reads the line again with only its labels and the text behind the frame. */
static void take_frame(struct ql_classifier *classifier, struct ql_classified_line *line)
{
    struct ql_reading *reading = &line->reading;
    line->result = ql_span_first(reading->text, ql_frame(reading)->length);
    ql_span rest = ql_span_from(reading->text, line->result.length);
    struct ql_text unframed = QL_TEXT(classifier->unframed);
    ql_text_add(&unframed, ql_span_first(reading->line, reading->labels.length));
    ql_text_add(&unframed, ql_span_trim(rest));
    ql_read(reading, ql_text_span(&unframed));
}

static struct writer_state *writer_of(struct memory *memory, const struct ql_reading *reading)
{
    const struct ql_labels *labels = &reading->labels;
    struct writer_state *writer =
        &memory->writers[(labels->rank >= 0 ? (uint64_t)labels->rank + 1 : labels->hash / 2) % WRITER_SLOTS];
    struct ql_severity severity = reading->severity;
    bool begins_report = severity.place == QL_BEGINS_REPORT && severity.role != QL_LINKS_PARTS;
    if (writer->labels != labels->hash || begins_report)
        *writer = (struct writer_state){.labels = labels->hash};
    writer->is_chained |= severity.role == QL_LINKS_PARTS;
    return writer;
}

struct ql_classified_line *ql_classify(struct ql_classifier *classifier, ql_span visible)
{
    struct memory *memory = &classifier->memory;
    struct ql_classified_line *line = &classifier->line;
    struct ql_reading *reading = &line->reading;
    line->result = line->place = QL_SPAN("");
    line->is_crash_report = false;
    line->report = ++memory->line_count;
    ql_read(reading, visible);
    ql_reading_from_cache(reading, &memory->levels, &classifier->cache);
    if (ql_frame(reading)->kind) {
        line->role = ql_bar_has_moved(&memory->liveness, ql_frame(reading)) ? QL_ROLE_PROGRESS : QL_ROLE_HARMLESS;
        take_frame(classifier, line);
        if (!reading->text.length)
            return line;
    }
    ql_read_level(reading, &memory->levels);
    struct writer_state *writer = writer_of(memory, reading);
    line->role = read_role(classifier, writer, line);
    if (line->role == QL_ROLE_HEADING) {
        writer->report = line->report;
        writer->lines_under_heading = LINES_UNDER_HEADING;
        writer->has_message = false;
        writer->place = line->place;
    }
    if (ql_evidence_of(line->role))
        line->rank = rank_of(reading, line->role);
    if (ql_evidence_of(line->role) && line->role != QL_ROLE_HINT)
        ql_liveness_note_failure(&memory->liveness);
    return line;
}
