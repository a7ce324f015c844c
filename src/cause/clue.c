#include "cause/clue.h"

#include "base/utf8.h"
#include "cause/life.h"
#include "line/line.h"
#include "reading/level_table.h"
#include "reading/token.h"

enum { VOICES = 64, LINES_UNDER_HEADING = 8 };

/* The report that one writer printed last. Writers that share a slot lose only the links between their lines. */
struct voice {
    uint64_t writer;
    uint64_t report;      /* of the statement that a later one may replace, or 0 */
    enum ql_role verdict; /* what an earlier line's wording makes of the whole report */
    unsigned lines_under_heading;
    bool has_message; /* under the heading */
    bool is_chained;  /* a line has linked the next statement to the last */
    bool is_place_in_library;
    ql_span place;
    char place_bytes[QL_PLACE_BYTES];
};

struct ql_clue_reader {
    struct ql_wordings *wordings;
    struct ql_clue clue;
    struct ql_reading_cache cache;
    char unframed[QL_MATCHED_BYTES];
    struct memory {
        struct ql_level_state levels;
        uint64_t line_count;
        struct ql_life life;
        struct voice voices[VOICES];
    } memory;
};

struct ql_clue_reader *ql_clue_reader_new(struct ql_wordings *wordings, struct ql_arena *arena)
{
    struct ql_clue_reader *reader = QL_NEW(arena, struct ql_clue_reader, 1);
    if (reader)
        reader->wordings = wordings;
    return reader;
}

void ql_clue_reader_reset(struct ql_clue_reader *reader)
{
    memset(&reader->memory, 0, sizeof reader->memory);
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

/* A pointer's label is the launcher's, so its text names the rank. Other lines may name their own, as c10d's do. */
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

/* The place is the innermost frame of the user's own code, or else the innermost. */
static void note_place(struct voice *voice, ql_span text)
{
    if (ql_span_ends(text, ":") && take_through(&text, " panicked at "))
        voice->place = ql_utf8_copy(voice->place_bytes, QL_PLACE_BYTES, ql_span_first(text, text.length - 1));
    if (!take_through(&text, "File \""))
        return;
    ql_span path = ql_span_split(&text, '"');
    bool is_in_library =
        ql_span_contains(path, "-packages/") || ql_span_contains(path, "/lib/python") || !ql_span_ends(path, ".py");
    if (!ql_span_take(&text, ", line ") || (is_in_library && voice->place.length && !voice->is_place_in_library))
        return;
    struct ql_text place = QL_TEXT(voice->place_bytes);
    ql_text_format(&place, "%.*s:%.*s", QL_SPAN_ARGS(ql_span_base_name(path)), QL_SPAN_ARGS(ql_span_trim(text)));
    voice->place = ql_text_span(&place);
    voice->is_place_in_library = is_in_library;
}

/* Workflow managers and torchrun quote a traceback with an indent, under which its exception looks like a frame. */
static bool names_exception(struct ql_reading *reading)
{
    ql_span message = ql_message_text(reading);
    ql_span_take_any(&message, " \t|");
    return ql_format_matches("%nError: %m", message) || ql_format_matches("%nException: %m", message);
}

/* Of a report's statements the last counts, unless the wording of an earlier one has settled what the report is. */
static enum ql_role read_statement(struct voice *voice, struct ql_clue *clue, enum ql_role worded)
{
    clue->is_crash_report = true;
    clue->place = voice->place;
    if (ql_prefix(&clue->reading)->level < QL_ERROR)
        return QL_ROLE_HARMLESS;
    if (!voice->is_chained && (voice->verdict == QL_ROLE_FOLLOW_ON || voice->verdict == QL_ROLE_WITNESS))
        voice->verdict = QL_ROLE_NONE; /* This is another rank's traceback, printed at the same time. */
    voice->is_chained = false;
    if (voice->verdict && (!worded || worded == QL_ROLE_CRASH || voice->verdict == QL_ROLE_HARMLESS))
        return voice->verdict == QL_ROLE_CRASH ? QL_ROLE_HARMLESS : voice->verdict;
    if (worded == QL_ROLE_WRAPPER)
        return worded;
    if (!voice->verdict && worded != QL_ROLE_FOLLOW_ON)
        clue->report = voice->report = voice->report ? voice->report : clue->report;
    if (!voice->verdict && worded != QL_ROLE_HEADING)
        voice->verdict = worded;
    return worded ? worded : QL_ROLE_CRASH;
}

/* A heading's message is the first text below it, or the first indented line behind that which words a failure. */
static enum ql_role read_under_heading(struct voice *voice, struct ql_clue *clue)
{
    struct ql_reading *reading = &clue->reading;
    ql_span message = ql_span_trim(ql_message_text(reading));
    if (ql_span_ends(message, ": |")) { /* YAML's key for a text of several lines */
        voice->has_message = false;
        return QL_ROLE_HARMLESS;
    }
    bool is_text = ql_has_letters(message);
    bool is_sure = ql_kinds_in(reading->text, ql_prefix(reading)) & QL_SOUNDS_BAD;
    bool is_better = voice->has_message ? is_sure && ql_skip_blanks(reading->text, 0) : is_text;
    voice->lines_under_heading = is_sure || (!is_text && voice->has_message) ? 0 : voice->lines_under_heading - 1;
    voice->has_message |= is_text;
    clue->report = voice->report;
    clue->place = voice->place;
    clue->is_crash_report = true;
    return is_better ? QL_ROLE_CRASH : QL_ROLE_HARMLESS;
}

static enum ql_role read_ordinary_line(struct ql_life *life, struct ql_clue *clue)
{
    struct ql_reading *reading = &clue->reading;
    if (!ql_has_letters(ql_message_text(reading)))
        return ql_span_trim(reading->text).length ? QL_ROLE_NONE : QL_ROLE_HARMLESS;
    bool begins_run = ql_repeats_opening(life, reading);
    enum ql_role in_loop = ql_role_in_loop(life, reading);
    if (in_loop)
        clue->result = reading->text;
    if (begins_run || in_loop)
        return begins_run ? QL_ROLE_NEW_RUN : in_loop;
    bool is_warning = reading->standing.level != QL_INFO || ql_is_kind(reading, QL_KIND_COMPLAINT);
    return ql_kinds(reading) & QL_SOUNDS_BAD && !is_warning ? QL_ROLE_HINT : QL_ROLE_NONE;
}

static enum ql_role read_role(struct ql_clue_reader *reader, struct voice *voice, struct ql_clue *clue)
{
    struct ql_reading *reading = &clue->reading;
    struct ql_standing standing = reading->standing;
    /* The members of an exception group stand in a box. */
    bool is_in_stack = standing.duty == QL_GIVES_FRAME || (standing.place && ql_format_matches("%_| ", reading->text));
    if (standing.place)
        note_place(voice, reading->text);
    if (is_in_stack && !names_exception(reading))
        return QL_ROLE_HARMLESS;
    enum ql_role worded = ql_role_by_wording(reader->wordings, reading);
    bool stands_apart = standing.place && standing.duty != QL_GIVES_DETAIL;
    if (voice->lines_under_heading && (!worded || worded == QL_ROLE_ERROR) && !stands_apart)
        return read_under_heading(voice, clue);
    voice->lines_under_heading = 0;
    if (standing.duty == QL_STATES_FAILURE || is_in_stack)
        return read_statement(voice, clue, worded);
    /* What stands before a traceback's heading may be another message, left unfinished. */
    if (ql_begins_traceback(reading->text))
        return QL_ROLE_HARMLESS;
    if (standing.place == QL_BEGINS_REPORT && (worded == QL_ROLE_HARMLESS || worded == QL_ROLE_ERROR)) {
        voice->verdict = worded;
        return QL_ROLE_HARMLESS;
    }
    if (standing.place)
        return voice->verdict == QL_ROLE_HARMLESS || !worded || worded == QL_ROLE_ERROR ? QL_ROLE_HARMLESS : worded;
    if (worded)
        return worded;
    if (standing.level < QL_ERROR)
        return read_ordinary_line(&reader->memory.life, clue);
    if (!ql_has_letters(ql_message_text(reading)))
        return QL_ROLE_HARMLESS;
    return standing.level == QL_FATAL ? QL_ROLE_CRASH : QL_ROLE_ERROR;
}

/* Leaves the reading with the labels and the text behind the frame. */
static void take_frame(struct ql_clue_reader *reader, struct ql_clue *clue)
{
    struct ql_reading *reading = &clue->reading;
    clue->result = ql_span_first(reading->text, ql_frame(reading)->length);
    ql_span rest = ql_span_from(reading->text, clue->result.length);
    struct ql_text unframed = QL_TEXT(reader->unframed);
    ql_text_add(&unframed, ql_span_first(reading->line, reading->labels.length));
    ql_text_add(&unframed, ql_span_trim(rest));
    ql_read(reading, ql_text_span(&unframed));
}

static struct voice *voice_of(struct memory *memory, const struct ql_reading *reading)
{
    const struct ql_labels *labels = &reading->labels;
    struct voice *voice = &memory->voices[(labels->rank >= 0 ? (uint64_t)labels->rank + 1 : labels->hash / 2) % VOICES];
    struct ql_standing standing = reading->standing;
    bool begins_anew = standing.place == QL_BEGINS_REPORT && standing.duty != QL_LINKS_PARTS;
    if (voice->writer != labels->hash || begins_anew)
        *voice = (struct voice){.writer = labels->hash};
    voice->is_chained |= standing.duty == QL_LINKS_PARTS;
    return voice;
}

struct ql_clue *ql_read_clue(struct ql_clue_reader *reader, ql_span line)
{
    struct memory *memory = &reader->memory;
    struct ql_clue *clue = &reader->clue;
    struct ql_reading *reading = &clue->reading;
    clue->result = clue->place = QL_SPAN("");
    clue->is_crash_report = false;
    clue->report = ++memory->line_count;
    ql_read(reading, line);
    ql_recall_reading(reading, &memory->levels, &reader->cache);
    if (ql_frame(reading)->kind) {
        clue->role = ql_bar_has_moved(&memory->life, ql_frame(reading)) ? QL_ROLE_PROGRESS : QL_ROLE_HARMLESS;
        take_frame(reader, clue);
        if (!reading->text.length)
            return clue;
    }
    ql_read_level(reading, &memory->levels);
    struct voice *voice = voice_of(memory, reading);
    clue->role = read_role(reader, voice, clue);
    if (clue->role == QL_ROLE_HEADING) {
        voice->report = clue->report;
        voice->lines_under_heading = LINES_UNDER_HEADING;
        voice->has_message = false;
        voice->place = clue->place;
    }
    if (ql_evidence_of(clue->role))
        clue->rank = rank_of(reading, clue->role);
    if (ql_evidence_of(clue->role) && clue->role != QL_ROLE_HINT)
        ql_life_note_failure(&memory->life);
    return clue;
}
