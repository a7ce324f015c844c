#include "cli/suggest/survey.h"

#include <stdlib.h>

#include "base/text.h"
#include "cli/common/console.h"
#include "line/visible.h"
#include "reading/message.h"

enum { VOICES = 1024, HEADING_LINES = 4, LINES_UNDER_EXCEPTION = 4, LINES_UNDER_ERROR = 1 };
enum { PIECE_BYTES = 64 * 1024, LOOKAHEAD_BYTES = 2 * PIECE_BYTES, SEAM_BYTES = 32 };

/* What the earlier lines with one label mean for the next. Groups are named by their keys. */
struct voice {
    struct ql_message message;
    uint64_t first_line;  /* of that message */
    uint64_t report_line; /* the last first line that was in a report */
    uint64_t recent[HEADING_LINES];
    unsigned lines_under_error;
    bool follows_result;
};

struct survey {
    struct ql_census *census;
    struct ql_level_state levels;
    struct voice voices[VOICES];
    struct ql_sighting sighting;
    uint64_t last_key;
    bool is_in_mid_line;
    char window[LOOKAHEAD_BYTES + QL_READER_BYTES];
    char visible[PIECE_BYTES];
    char seam[2 * SEAM_BYTES]; /* starts with the end of what was last read of a very long line */
};

static bool continues_message(struct ql_message *message, struct ql_reading *text)
{
    if (!message->line_count)
        return message->may_go_on = message->may_go_on && ql_message_takes(message, text);
    message->line_count--;
    return true;
}

static void note_inner_line(struct survey *survey, const struct voice *voice, const struct ql_group *group)
{
    struct ql_group *first = ql_census_find(survey->census, voice->first_line);
    if (!first)
        return;
    first->inner_lines++;
    first->traits |= ql_group_is_results(group) ? QL_REST_HAS_RESULTS : 0U;
}

static void note_neighbours(struct survey *survey, struct voice *voice, struct ql_group *group)
{
    bool is_result = ql_group_is_results(group);
    group->counts[QL_BEHIND_RESULT] += voice->follows_result;
    group->counts[QL_BEHIND_ERROR] += voice->lines_under_error > 0;
    for (size_t i = 0; is_result && i < HEADING_LINES; i++) {
        struct ql_group *before = ql_census_find(survey->census, voice->recent[i]);
        if (before)
            before->counts[QL_BEFORE_RESULT]++;
        voice->recent[i] = 0;
    }
    memmove(voice->recent + 1, voice->recent, sizeof voice->recent - sizeof *voice->recent);
    voice->recent[0] = survey->last_key;
    voice->follows_result = is_result;
    voice->lines_under_error -= voice->lines_under_error > 0;
}

/* A rule sees only the start of a very long line, but would hide an error at its end too. */
static void read_end_of_line(struct survey *survey, ql_span text)
{
    struct ql_group *group = ql_census_find(survey->census, survey->last_key);
    if (group && !(group->traits & QL_HAS_GRAVE_END) &&
        (ql_has_sign(text, QL_SOUNDS_GRAVE) || ql_has_sign(text, QL_SOUNDS_LIKE_TROUBLE)))
        group->traits |= QL_HAS_GRAVE_END;
}

/* A traceback is named by its heading and its exception, not by each frame. */
static bool is_inside_report(const struct ql_reading *reading)
{
    struct ql_reading alone;
    ql_read(&alone, reading->text);
    ql_read_level(&alone, NULL);
    return reading->standing.place == QL_CONTINUES_REPORT &&
           (alone.standing.place != QL_BEGINS_REPORT || ql_is_nested(reading->text));
}

static void read_text(struct survey *survey, ql_span line, bool follows_bar, ql_span following)
{
    struct ql_reading reading;
    ql_read(&reading, line);
    struct ql_labels labels = reading.labels;
    struct voice *voice = &survey->voices[labels.hash / 2 % VOICES];
    ql_span text = ql_span_from(line, labels.length);
    enum ql_level level = ql_read_level(&reading, &survey->levels);
    bool is_in_report = reading.standing.place != QL_OUTSIDE_REPORT;
    bool is_in_message = continues_message(&voice->message, &reading);
    bool is_inner = is_in_report ? is_inside_report(&reading) : is_in_message;
    if (!ql_span_trim(text).length)
        return;
    /* Another thread's line may have landed in the report, and is not what its frames belong to. */
    if (reading.standing.place == QL_CONTINUES_REPORT && voice->first_line != voice->report_line) {
        voice->first_line = voice->report_line;
        is_in_message = false;
    }
    bool extends_report = reading.standing.place == QL_CONTINUES_REPORT && !is_in_message;
    struct ql_group *first = ql_census_find(survey->census, voice->first_line);
    if (first && extends_report)
        first->traits |= QL_IN_REPORT;
    if (!is_inner)
        voice->message = ql_message_of(&reading, (struct ql_following){.bytes = following});

    struct ql_sighting *sighting = &survey->sighting;
    ql_words_read(&sighting->words, text);
    sighting->kind = (struct ql_class){is_inner ? QL_INNER_LINE : QL_FIRST_LINE, level, sighting->words.is_cut};
    sighting->text_hash = ql_text_hash(&reading);
    sighting->rest_shape = is_inner ? 0 : voice->message.rest_shape;
    sighting->has_labels = labels.length;
    sighting->follows_bar = follows_bar;
    survey->last_key = ql_sighting_key(sighting);
    struct ql_group *group = ql_census_count(survey->census, survey->last_key, sighting);
    group->traits |= extends_report ? QL_IN_REPORT : 0U;
    if (sighting->words.is_cut && level == QL_INFO)
        read_end_of_line(survey, ql_span_from(text, sighting->words.line.length));

    if (is_inner) {
        note_inner_line(survey, voice, group);
    } else {
        note_neighbours(survey, voice, group);
        voice->first_line = survey->last_key;
        voice->report_line = is_in_report ? survey->last_key : voice->report_line;
    }
    if (level >= QL_ERROR)
        voice->lines_under_error = is_in_report ? LINES_UNDER_EXCEPTION : LINES_UNDER_ERROR;
}

static void count_frame(struct ql_census *census, ql_span frame)
{
    /* An early frame of many bars is still empty. */
    if (census->frame_count++ < 2) {
        struct ql_text example = QL_TEXT(census->frame);
        ql_text_add(&example, ql_span_trim(frame));
    }
}

/* `raw` has no \r inside. It is a frame if one follows. */
static void read_piece(struct survey *survey, ql_span raw, bool is_redrawn, ql_span following)
{
    ql_span line = ql_visible_text(raw, survey->visible);
    ql_span text = ql_without_labels(line);
    struct ql_frame frame = ql_frame_of(text);
    size_t length = frame.kind ? frame.length : is_redrawn ? text.length : 0;
    if (ql_span_trim(ql_span_first(text, length)).length)
        count_frame(survey->census, ql_span_first(text, length));
    if (!length && !is_redrawn)
        read_text(survey, line, false, following);
    else if (ql_span_trim(ql_span_from(text, length)).length)
        read_text(survey, ql_span_from(text, length), true, following);
}

static void read_line(struct survey *survey, ql_span line, ql_span following)
{
    ql_span rest = ql_without_line_ends(line);
    bool is_unfinished = !ql_span_ends(line, "\n") && ql_span_find_byte(line, '\r') != QL_NOT_FOUND;
    do {
        ql_span piece = ql_span_split(&rest, '\r');
        read_piece(survey, piece, rest.length || is_unfinished, following);
    } while (rest.length);
}

/* A very long line is taken in pieces, and a word may be torn between two. */
static void read_further_piece(struct survey *survey, ql_span piece)
{
    ql_span start = ql_span_first(piece, SEAM_BYTES);
    memcpy(survey->seam + SEAM_BYTES, start.bytes, start.length);
    read_end_of_line(survey, (ql_span){survey->seam, SEAM_BYTES + start.length});
    read_end_of_line(survey, piece);
}

/* Reads lines until no more than `kept` bytes are left. */
static void read_lines(struct survey *survey, ql_span *rest, size_t kept)
{
    while (rest->length > kept) {
        size_t newline = ql_span_find_byte(ql_span_first(*rest, PIECE_BYTES), '\n');
        ql_span line = ql_span_first(*rest, newline == QL_NOT_FOUND ? PIECE_BYTES : newline + 1);
        *rest = ql_span_from(*rest, line.length);
        survey->census->line_count += !survey->is_in_mid_line;
        if (survey->is_in_mid_line && ql_span_find_byte(ql_without_line_ends(line), '\r') == QL_NOT_FOUND)
            read_further_piece(survey, line);
        else
            read_line(survey, line, *rest);
        survey->is_in_mid_line = newline == QL_NOT_FOUND && line.length == PIECE_BYTES;
        if (survey->is_in_mid_line)
            memcpy(survey->seam, line.bytes + line.length - SEAM_BYTES, SEAM_BYTES);
    }
}

/* Where a message ends shows only in the lines behind it, so those are always at hand, however the input arrives. */
static void read_file(struct survey *survey, struct ql_reader *reader)
{
    ql_span rest = {survey->window, 0};
    for (ql_span chunk; (chunk = ql_reader_chunk(reader)).length;) {
        if ((size_t)(rest.bytes - survey->window) + rest.length + chunk.length > sizeof survey->window)
            rest.bytes = memmove(survey->window, rest.bytes, rest.length);
        memcpy(survey->window + (rest.bytes - survey->window) + rest.length, chunk.bytes, chunk.length);
        rest.length += chunk.length;
        read_lines(survey, &rest, LOOKAHEAD_BYTES);
    }
    read_lines(survey, &rest, 0);
}

void ql_survey_log(struct ql_reader *reader, struct ql_census *census)
{
    while (ql_reader_next_file(reader)) {
        struct survey *survey = ql_must_have(calloc(1, sizeof *survey));
        survey->census = census;
        read_file(survey, reader);
        free(survey);
    }
}
