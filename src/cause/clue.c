#include "cause/clue.h"

#include "base/utf8.h"
#include "line/line.h"
#include "reading/level_table.h"
#include "reading/token.h"

enum { VOICES = 64, RESULT_WORDINGS = 64, OPENING_LINES = 3, LINES_UNDER_HEADING = 8 };
enum { TROUBLE = 1 << QL_KIND_TROUBLE | 1 << QL_KIND_FAILURE };

/* The report that one writer printed last. Writers that share a slot lose only the links between their lines. */
struct voice {
    uint64_t writer;
    uint64_t report;      /* of the statement that a later one may replace, or 0 */
    enum ql_role verdict; /* what an earlier line's wording makes of the whole report */
    unsigned lines_under_heading;
    bool has_message; /* under the heading */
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
        uint64_t report_count;
        uint64_t last_frame;
        size_t opening_count;
        uint64_t opening[OPENING_LINES];
        uint64_t results[RESULT_WORDINGS];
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

static bool has_letters(ql_span text)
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
    if (!take_through(&text, "File \""))
        return;
    ql_span path = ql_span_split(&text, '"');
    bool is_in_library = ql_span_contains(path, "-packages/") || ql_span_contains(path, "/lib/python") ||
                         ql_span_starts(path, "<frozen ");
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
    if (voice->verdict && (!worded || worded == QL_ROLE_CRASH || voice->verdict == QL_ROLE_HARMLESS))
        return voice->verdict;
    if (worded == QL_ROLE_WRAPPER)
        return worded;
    if (!voice->verdict && worded != QL_ROLE_FOLLOW_ON)
        clue->report = voice->report = voice->report ? voice->report : clue->report;
    if (!voice->verdict && worded != QL_ROLE_HEADING)
        voice->verdict = worded;
    return worded ? worded : QL_ROLE_CRASH;
}

/* A heading's message is the first sentence below it, or else the first text. An empty line or a ruler ends it. */
static enum ql_role read_under_heading(struct voice *voice, struct ql_clue *clue)
{
    struct ql_reading *reading = &clue->reading;
    bool is_text = has_letters(ql_message_text(reading));
    bool is_sentence = is_text && ql_kinds_in(reading->text, ql_prefix(reading)) & (TROUBLE | 1 << QL_KIND_SENTENCE);
    bool is_better = is_sentence || (is_text && !voice->has_message);
    voice->lines_under_heading = is_sentence || (!is_text && voice->has_message) ? 0 : voice->lines_under_heading - 1;
    voice->has_message |= is_text;
    clue->report = voice->report;
    clue->place = voice->place;
    clue->is_crash_report = true;
    return is_better ? QL_ROLE_CRASH : QL_ROLE_HARMLESS;
}

/* A log's first lines come again where another run was appended to it. */
static bool repeats_opening(struct memory *memory, struct ql_reading *reading)
{
    for (size_t i = 0; i < memory->opening_count; i++)
        if (memory->opening[i] == ql_wording(reading))
            return true;
    if (memory->opening_count < OPENING_LINES && has_letters(ql_message_text(reading)))
        memory->opening[memory->opening_count++] = ql_wording(reading);
    return false;
}

/* A loop's results count their steps or come again, unlike the figures that a scheduler prints after a job. */
static enum ql_role read_ordinary_line(struct memory *memory, struct ql_clue *clue)
{
    struct ql_reading *reading = &clue->reading;
    unsigned kinds = ql_kinds(reading);
    if (kinds & TROUBLE)
        return reading->standing.level == QL_INFO && !(kinds & 1 << QL_KIND_COMPLAINT) ? QL_ROLE_HINT : QL_ROLE_NONE;
    if (repeats_opening(memory, reading))
        return QL_ROLE_PROGRESS;
    if (!(kinds & 1 << QL_KIND_RESULT) || reading->standing.level == QL_WARNING)
        return QL_ROLE_NONE;
    uint64_t *known = &memory->results[ql_wording(reading) % RESULT_WORDINGS];
    bool has_come_before = *known == ql_wording(reading) && !ql_skip_blanks(reading->text, 0);
    *known = ql_wording(reading);
    if (!has_come_before && !(kinds & QL_HAS_COUNT))
        return QL_ROLE_NONE;
    clue->result = reading->text;
    return QL_ROLE_PROGRESS;
}

static enum ql_role read_role(struct ql_clue_reader *reader, struct voice *voice, struct ql_clue *clue)
{
    struct ql_reading *reading = &clue->reading;
    struct ql_standing standing = reading->standing;
    bool is_in_stack = standing.duty == QL_GIVES_FRAME;
    if (standing.place)
        note_place(voice, reading->text);
    if (is_in_stack && !names_exception(reading))
        return QL_ROLE_HARMLESS;
    enum ql_role worded = ql_role_by_wording(reader->wordings, reading);
    if (voice->lines_under_heading && (!worded || worded == QL_ROLE_ERROR) && standing.duty != QL_LINKS_PARTS)
        return read_under_heading(voice, clue);
    voice->lines_under_heading = 0;
    if (standing.duty == QL_STATES_FAILURE || is_in_stack)
        return read_statement(voice, clue, worded);
    if (standing.place == QL_BEGINS_REPORT && (worded == QL_ROLE_HARMLESS || worded == QL_ROLE_ERROR)) {
        voice->verdict = worded;
        return QL_ROLE_HARMLESS;
    }
    if (standing.place)
        return voice->verdict == QL_ROLE_HARMLESS || !worded || worded == QL_ROLE_ERROR ? QL_ROLE_HARMLESS : worded;
    if (worded)
        return worded;
    if (standing.level < QL_ERROR)
        return read_ordinary_line(&reader->memory, clue);
    if (!has_letters(ql_message_text(reading)))
        return QL_ROLE_HARMLESS;
    return standing.level == QL_FATAL ? QL_ROLE_CRASH : QL_ROLE_ERROR;
}

/* Leaves the reading with the labels and the text behind the frame. False where a dying bar only drew itself again. */
static bool take_frame(struct ql_clue_reader *reader, struct ql_clue *clue)
{
    struct ql_reading *reading = &clue->reading;
    struct ql_frame frame = *ql_frame(reading);
    ql_span rest = ql_span_from(reading->text, frame.length);
    clue->result = ql_span_first(reading->text, frame.length);
    struct ql_text unframed = QL_TEXT(reader->unframed);
    ql_text_add(&unframed, ql_span_first(reading->line, reading->labels.length));
    ql_text_add(&unframed, ql_span_trim(rest));
    ql_read(reading, ql_text_span(&unframed));
    bool has_moved = frame.done && frame.done != reader->memory.last_frame;
    reader->memory.last_frame = frame.done;
    return has_moved;
}

static struct voice *voice_of(struct memory *memory, const struct ql_reading *reading)
{
    const struct ql_labels *labels = &reading->labels;
    struct voice *voice = &memory->voices[(labels->rank >= 0 ? (uint64_t)labels->rank + 1 : labels->hash / 2) % VOICES];
    struct ql_standing standing = reading->standing;
    bool begins_anew = standing.place == QL_BEGINS_REPORT && standing.duty != QL_LINKS_PARTS;
    if (voice->writer != labels->hash || begins_anew)
        *voice = (struct voice){.writer = labels->hash};
    return voice;
}

struct ql_clue *ql_read_clue(struct ql_clue_reader *reader, ql_span line)
{
    struct memory *memory = &reader->memory;
    struct ql_clue *clue = &reader->clue;
    struct ql_reading *reading = &clue->reading;
    clue->result = clue->place = QL_SPAN("");
    clue->is_crash_report = false;
    clue->report = ++memory->report_count;
    ql_read(reading, line);
    ql_recall_reading(reading, &memory->levels, &reader->cache);
    if (ql_frame(reading)->kind) {
        clue->role = take_frame(reader, clue) ? QL_ROLE_PROGRESS : QL_ROLE_HARMLESS;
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
    }
    if (ql_evidence_of(clue->role))
        clue->rank = rank_of(reading, clue->role);
    return clue;
}
