#include "cli/suggest_survey.h"

#include "base/hash.h"
#include "cli/console.h"
#include "engine/lines.h"
#include "engine/shape.h"
#include "sys/os.h"

enum { VOICES = 1024, EXCEPTION_TEXT_LINES = 8, SEAM_BYTES = 32 };

/* What the earlier lines with one launcher's prefix mean for the next. */
struct voice {
    enum ql_report report;
    size_t margin; /* how much stood before a traceback's heading, such as a time stamp */
    uint64_t margin_shape;
    bool after_error;
    bool after_warning;
    unsigned exception_lines_left;
    uint64_t warning_shape;
};

struct survey {
    struct ql_outlet outlet;
    struct ql_census *census;
    uint64_t line_count;
    struct voice voices[VOICES];
    struct ql_message message; /* the latest; its hashes outlive its text */
    struct ql_lines lines;
    char seam[2 * SEAM_BYTES + 1]; /* starts with the end of what was last read of a very long line */
    size_t seam_length;
};

/* A log collector stamps every line of a traceback, which hides the indentation. */
static ql_span without_margin(struct voice *voice, ql_span text)
{
    static const char heading[] = "Traceback (most recent call last):";
    if (ql_span_ends(text, heading)) {
        voice->margin = text.length - strlen(heading);
        voice->margin_shape = ql_shape_hash(ql_span_first(text, voice->margin));
    } else if (voice->report == QL_IN_TRACEBACK &&
               ql_shape_hash(ql_span_first(text, voice->margin)) == voice->margin_shape) {
        return ql_span_from(text, voice->margin);
    }
    return text;
}

/* Another thread's line may land inside a traceback, and does not end it. */
static enum ql_level level_of(struct voice *voice, ql_span text)
{
    bool was_in_traceback = voice->report == QL_IN_TRACEBACK;
    enum ql_level level = ql_level_of(text, &voice->report);
    if (!was_in_traceback || voice->report != QL_AFTER_TRACEBACK)
        return level;
    if (ql_has_sign(text, QL_NAMES_EXCEPTION)) {
        voice->exception_lines_left = EXCEPTION_TEXT_LINES;
        return level;
    }
    voice->report = QL_IN_TRACEBACK;
    return ql_level_of(text, &(enum ql_report){QL_NO_REPORT});
}

static bool sounds_like_error(const struct survey *survey)
{
    const struct ql_message *message = &survey->message;
    const struct ql_words *words = &message->words;
    /* All lines of a shape have the same wording, as far as the shape reaches. */
    if (!words->is_open && ql_census_find(survey->census, words->shape))
        return false;
    return ql_has_sign(words->line, QL_SOUNDS_LIKE_ERROR) ||
           (!message->is_warning && ql_has_sign(words->line, QL_SOUNDS_LIKE_TROUBLE));
}

static void note_source(const struct survey *survey, uint64_t warning_shape)
{
    ql_span line = survey->message.words.line;
    struct ql_group *warning = ql_census_find(survey->census, warning_shape);
    if (warning && !warning->source_length && line.length <= QL_SOURCE_BYTES) {
        warning->source_length = line.length;
        memcpy(warning->source, line.bytes, line.length);
    }
}

static void hear(struct survey *survey, ql_span text, bool is_frame)
{
    struct ql_message *message = &survey->message;
    message->lead = (struct ql_lead){0};
    ql_span bar = ql_take_bar(&text, &message->lead);
    struct voice *voice =
        &survey->voices[ql_hash_span(0, ql_span_trim(ql_take_prefix(&text, &message->lead))) % VOICES];
    ql_words_read(&message->words, text);
    if (!message->words.count)
        return;
    enum ql_level level = level_of(voice, without_margin(voice, text));
    message->has_trailing_blanks = message->words.line.length < text.length;
    bool is_source = voice->after_warning && message->words.words[0].start == 2;
    message->is_warning = level == QL_WARNING || is_source;
    message->follows_exception = voice->exception_lines_left > 0;
    voice->exception_lines_left -= message->follows_exception;

    bool continues_error = voice->after_error && message->words.words[0].start > 0;
    voice->after_error = level >= QL_ERROR || continues_error || sounds_like_error(survey) ||
                         (bar.length && ql_has_sign(bar, QL_SOUNDS_LIKE_ERROR));
    if (voice->after_error)
        ql_census_protect(survey->census, &message->words);
    else if (is_source)
        note_source(survey, voice->warning_shape);
    else if (!is_frame)
        ql_census_count(survey->census, message);
    voice->after_warning =
        level == QL_WARNING && !is_source && ql_span_find(text, QL_SPAN("Warning: ")) != QL_NOT_FOUND;
    voice->warning_shape = message->words.shape;
}

static void preview(struct ql_outlet *outlet, const struct ql_unit *unit)
{
    struct survey *survey = (struct survey *)outlet;
    bool is_frame = !ql_span_ends(unit->bytes, "\n") && ql_span_find_byte(unit->bytes, '\r') != QL_NOT_FOUND;
    survey->line_count += !is_frame;
    survey->seam_length = 0;
    hear(survey, unit->visible, is_frame);
}

/* A rule sees only the start of a very long line, but would hide an error at its end too. */
static size_t read_rest_of_line(struct ql_outlet *outlet, ql_span bytes)
{
    struct survey *survey = (struct survey *)outlet;
    for (ql_span rest = bytes; survey->lines.in_long_line && rest.length;) {
        ql_span piece = ql_span_first(rest, QL_MATCHED_BYTES);
        ql_span start = ql_span_first(piece, SEAM_BYTES);
        memcpy(survey->seam + survey->seam_length, start.bytes, start.length);
        ql_span seam = {survey->seam, survey->seam_length + start.length};
        if (ql_has_sign(seam, QL_SOUNDS_LIKE_ERROR) || ql_has_sign(piece, QL_SOUNDS_LIKE_ERROR))
            ql_census_protect(survey->census, &survey->message.words);
        ql_span last = piece.length > start.length ? piece : seam;
        survey->seam_length = ql_min(last.length, SEAM_BYTES);
        memmove(survey->seam, last.bytes + last.length - survey->seam_length, survey->seam_length);
        rest = ql_span_from(rest, piece.length);
    }
    return bytes.length;
}

uint64_t ql_survey_log(struct ql_reader *reader, struct ql_census *census)
{
    struct ql_arena arena = ql_arena_on(&ql_os);
    struct ql_ruleset no_rules = {.arena = &arena};
    struct survey *survey = ql_must_have(QL_NEW(&arena, struct survey, 1));
    struct ql_engine *engine = ql_must_have(ql_engine_build(&no_rules, &(struct ql_process_facts){.rank = 0}));
    survey->census = census;
    survey->outlet = (struct ql_outlet){
        .speaker = {.engine = engine, .scratch = ql_must_have(QL_NEW(&arena, struct ql_judge_scratch, 1))},
        .visible_buffer = ql_must_have(QL_NEW(&arena, char, QL_HELD_BYTES)),
        .show = read_rest_of_line,
        .preview = preview,
    };
    while (ql_reader_next_file(reader)) {
        for (ql_span chunk; (chunk = ql_reader_chunk(reader)).length;)
            ql_lines_feed(&survey->lines, &survey->outlet, chunk, true);
        ql_lines_release(&survey->lines, &survey->outlet, QL_RELEASE_NOW);
        ql_lines_reset(&survey->lines);
        memset(survey->voices, 0, sizeof survey->voices);
    }
    uint64_t line_count = survey->line_count;
    ql_arena_release(&arena);
    return line_count;
}
