/* Reads logs into a flood table. Separates progress bars from messages, and records each message's context. */
#include <stdlib.h>

#include "base/hash.h"
#include "cli/common/console.h"
#include "cli/suggest/floods.h"
#include "line/join.h"
#include "reading/message.h"

enum { LABEL_STATES = 1024, FORMS = 16 * 1024, LINES_UNDER_REPORT = 4, LINES_UNDER_ERROR = 1 };
enum { NO_SURE_RESULT = 1 << QL_KIND_TROUBLE | 1 << QL_KIND_FAILURE | 1 << QL_KIND_COMPLAINT };

/* The context that earlier lines with the same label give to the next line. */
struct label_state {
    struct ql_message message;
    struct ql_flood *flood; /* the flood of `message` */
    unsigned lines_under_error;
};

/* A line of this form adds nothing to this generation of its flood, so the line only needs counting. */
struct cached_form {
    uint64_t form;
    uint64_t key;
    uint64_t generation;
};

struct scan {
    struct ql_flood_table *table;
    struct ql_level_state levels;
    struct ql_reading_cache cache;
    struct ql_lookahead lookahead;
    struct label_state label_states[LABEL_STATES];
    struct cached_form forms[FORMS];
    const struct ql_scanner *scanner;
    struct ql_joiner joiner;
};

static unsigned traits_of(struct ql_reading *reading, const struct ql_words *words)
{
    const struct ql_prefix *prefix = ql_prefix(reading);
    bool is_native = prefix->has_location && !ql_span_contains(ql_span_first(reading->text, prefix->length), ".py");
    bool may_have_value = words->has_value || words->is_cut;
    /* The padding behind a prefix, or before a sentence, reads as a column. */
    bool is_data = ql_is_kind(reading, QL_KIND_RECORD) && prefix->level == QL_NO_LEVEL &&
                   (!ql_is_kind(reading, QL_KIND_SENTENCE) || ql_span_at(reading->text, 0) == '{');
    return (reading->labels.length ? QL_LABELLED : 0U) | (is_data || ql_is_nested(reading->text) ? QL_IS_DATA : 0U) |
           (may_have_value || (reading->severity.level != QL_DEBUG && !is_native) ? QL_MUST_NOT_DROP : 0U);
}

/* Hashes the text's form with everything else that its traits depend on. Returns 0 if the line is too long. */
static uint64_t form_of(struct ql_reading *reading)
{
    if (reading->text.length > QL_WORDS_BYTES)
        return 0;
    const char context[] = {(char)ql_prefix(reading)->level, (char)reading->severity.level,
                            (char)reading->severity.is_in_test_report, (char)!reading->labels.length};
    return ql_hash_span(ql_form_of(reading->text), (ql_span){context, sizeof context});
}

/* Such lines are not cached: a form masks the digits of a status, and of the HTTP version that marks a status. */
static bool may_have_status(const struct ql_words *words)
{
    return words->has_status || ql_span_contains(words->line, "HTTP/");
}

/* Finds the line's flood, and adds the traits that do not depend on context. */
static struct ql_flood *flood_of(struct scan *scan, struct ql_reading *reading)
{
    uint64_t form = form_of(reading);
    struct cached_form *known = &scan->forms[form % FORMS];
    struct ql_flood *flood = form && known->form == form ? ql_flood_table_count(scan->table, known->key) : NULL;
    if (flood && flood->generation == known->generation)
        return flood;
    struct ql_words words;
    ql_words_read(&words, reading->text, ql_prefix(reading)->length, false);
    flood = flood ? flood : ql_flood_table_count(scan->table, words.key);
    flood->traits |= traits_of(reading, &words);
    flood->level = reading->severity.level > flood->level ? reading->severity.level : flood->level;
    flood->kinds |= ql_kinds(reading);
    flood->meanings |= words.meanings;
    if (ql_draft_add_line(&flood->draft, &words))
        flood->generation = ++scan->table->last_generation;
    else if (!may_have_status(&words))
        *known = (struct cached_form){form, words.key, flood->generation};
    return flood;
}

static struct ql_flood *count_message(struct scan *scan, struct ql_reading *reading, const struct ql_message *message,
                                      unsigned traits)
{
    struct ql_flood_table *table = scan->table;
    struct ql_flood *flood = flood_of(scan, reading);
    flood->traits |=
        traits | (message->line_count ? QL_MUST_NOT_DROP : 0U) | (message->introduces_traceback ? QL_IN_REPORT : 0U);
    flood->count++;
    flood->lines++;
    flood->kinds |= message->rest_kinds & (1U << QL_KIND_RESULT | 1U << QL_KIND_TROUBLE);
    flood->meanings |= message->rest_kinds >> QL_KIND_RESULT & 1 ? QL_METRIC : 0;
    ql_span rest_numbers = {(const char *)message->rest_numbers, sizeof message->rest_numbers};
    if (flood->text_count < QL_FEW_TEXTS)
        ql_flood_add_text(flood, ql_hash_span(ql_text_hash(reading) + message->rest_shape, rest_numbers));

    flood->count_after_result += flood->results_before != table->result_count;
    table->result_count += flood->kinds >> QL_KIND_RESULT & 1 && !(flood->kinds & NO_SURE_RESULT);
    flood->results_before = table->result_count;
    return flood;
}

static void read_text(struct scan *scan, struct ql_reading *reading, ql_span following, unsigned traits)
{
    struct label_state *label_state = &scan->label_states[reading->labels.hash / 2 % LABEL_STATES];
    struct ql_message *message = &label_state->message;
    ql_reading_from_cache(reading, &scan->levels, &scan->cache);
    enum ql_level level = ql_read_level(reading, &scan->levels);
    bool is_late = !message->line_count && message->may_continue && ql_message_includes(message, reading);
    bool is_inner = (message->line_count || is_late) && label_state->flood;
    message->line_count -= message->line_count > 0;
    bool extends_report = reading->severity.place == QL_CONTINUES_REPORT && !is_inner && label_state->flood;
    /* Another thread's line may have landed inside the report, so only an error counts as part of it. */
    if (extends_report && label_state->flood->level >= QL_ERROR)
        label_state->flood->traits |= QL_IN_REPORT;
    if (is_inner || (extends_report && ql_is_nested(reading->text))) {
        label_state->flood->lines++;
    } else if (ql_span_trim(reading->text).length) {
        *message = ql_message_of(reading, (struct ql_following){.bytes = following}, &scan->lookahead);
        traits |= (extends_report ? QL_IN_REPORT : 0U) | (label_state->lines_under_error ? 0U : QL_NOT_AFTER_ERROR);
        label_state->flood = count_message(scan, reading, message, traits);
        label_state->lines_under_error -= label_state->lines_under_error > 0;
    }
    if (level >= QL_ERROR)
        label_state->lines_under_error = reading->severity.place ? LINES_UNDER_REPORT : LINES_UNDER_ERROR;
}

static void read_line(struct scan *scan, struct ql_line *line, ql_span following)
{
    struct ql_flood_table *table = scan->table;
    char visible[QL_HELD_BYTES];
    struct ql_reading reading;
    ql_read_visible_text(line, visible);
    ql_read(&reading, line->subject.text);
    table->line_count += line->ends_line;
    const struct ql_frame *frame = ql_frame(&reading);
    size_t length = frame->kind ? frame->length : line->ends_line ? 0 : reading.text.length;
    table->frame_count += length > 0;
    if (length)
        ql_read(&reading, ql_span_from(reading.text, length));
    if (reading.line.length || (line->ends_line && !length))
        read_text(scan, &reading, following,
                  (length ? QL_FOLLOWS_BAR : 0U) | (line->subject.is_truncated ? QL_TOO_LONG_TO_MATCH : 0U));
}

static void read_bytes(struct scan *scan, ql_span bytes)
{
    struct ql_input input = {bytes, .continues = true, .holds_return = true};
    for (struct ql_line line; ql_join(&scan->joiner, scan->scanner, &input, &line);)
        if (line.part == QL_WHOLE_LINE || line.part == QL_LONG_START)
            read_line(scan, &line, input.rest);
}

void ql_scan_floods(struct ql_reader *reader, struct ql_flood_table *table)
{
    while (ql_reader_next_file(reader)) {
        struct scan *scan = ql_check_alloc(calloc(1, sizeof *scan));
        scan->table = table;
        scan->scanner = ql_scanners()[0];
        for (ql_span chunk; (chunk = ql_reader_messages(reader)).length;)
            read_bytes(scan, chunk);
        if (ql_is_in_mid_line(&scan->joiner))
            read_bytes(scan, QL_SPAN("\n"));
        free(scan);
    }
}
