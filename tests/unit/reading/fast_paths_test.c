/* The fast paths of reading a line, each checked against the general path. */
#include "cli/suggest/pattern.h"
#include "reading/reading.h"
#include "reading/time.h"
#include "reading/token.h"
#include "unit/support/dice.h"
#include "unit/support/unit.h"

enum { ROUNDS = 50000, TEXT_BYTES = 400 };

static size_t roll_fragments(char *text, const char *const *fragments, size_t count)
{
    size_t length = 0;
    for (size_t left = 1 + roll(12); left; left--)
        length += (size_t)sprintf(text + length, "%s", fragments[roll(count)]);
    return length;
}

static void roll_digits(char *text, size_t one_in)
{
    for (; *text; text++)
        if (ql_is_digit(*text) && !roll(one_in))
            *text = "0012359"[roll(7)];
}

/* Only the general way knows a date with slashes. */
TEST(a_time_in_iso_form_is_read_as_any_other)
{
    const char *endings[] = {"", " ", ",120 INFO", ".000120Z", "+01:00", " PM", " UTC", "7", ":120", ".5-0700"};
    for (unsigned round = 0; round < ROUNDS; round++) {
        char text[TEXT_BYTES];
        size_t length = (size_t)sprintf(text, "2026-03-01%c09:00:00%s", " T"[roll(2)], PICK(endings));
        roll_digits(text, 2);
        if (!roll(3))
            text[8 + roll(length - 8)] = "a :-T."[roll(6)];
        if (!roll(10))
            text[roll(4)] = 'x';
        struct ql_time quick = ql_time_of((ql_span){text, length});
        text[4] = text[7] = '/';
        struct ql_time general = ql_time_of((ql_span){text, length});
        assert_that(quick.length == general.length && quick.ms == general.ms, "%s", text);
    }
}

TEST(the_quick_test_misses_no_number)
{
    const char *fragments[] = {
        "a", "F", "ab", "dead", "1", "0x", "-", ".", " ", "z", "ffffffff-ffff-ffff-ffff-ffffffffffff"};
    for (unsigned round = 0; round < ROUNDS; round++) {
        char text[2 * TEXT_BYTES];
        ql_span span = {text, roll_fragments(text, fragments, QL_COUNT(fragments))};
        for (size_t at = 0; at < span.length; at++)
            assert_that(ql_may_start_number(span, at) || !ql_number_length(span, at), "%zu in %s", at, text);
    }
}

TEST(a_cached_shape_is_the_texts_own)
{
    const char *fragments[] = {"exit code ", "HTTP/1.1\" ", "HTTP/2 ", "0x", "1f", "12",    "0.5",
                               "e-3",        "x",           " ",       "  ", "-",  "image "};
    size_t cache_hits = 0;
    for (unsigned round = 0; round < ROUNDS / 10; round++) {
        char text[TEXT_BYTES];
        ql_span span = {text, roll_fragments(text, fragments, QL_COUNT(fragments))};
        struct ql_reading_cache cache = {0};
        for (int time = 0; time < 8; time++) {
            struct ql_level_state levels = {0};
            struct ql_reading reading;
            roll_digits(text, 2);
            ql_read(&reading, span);
            ql_reading_from_cache(&reading, &levels, &cache);
            ql_read_level(&reading, &levels);
            cache_hits += reading.cache_entry->shape.hash != 0;
            struct ql_shape quick = ql_shape(&reading);
            struct ql_shape general = ql_shape_of(reading.text, ql_prefix(&reading));
            assert_that(quick.hash == general.hash && !memcmp(quick.numbers, general.numbers, sizeof quick.numbers),
                        "%s", text);
        }
    }
    assert_true(cache_hits > ROUNDS / 10);
}

static bool are_same(struct ql_prefix a, struct ql_prefix b)
{
    return a.length == b.length && a.level == b.level && a.has_location == b.has_location &&
           a.follows_text == b.follows_text && a.timestamp_count == b.timestamp_count &&
           !memcmp(a.timestamps, b.timestamps, a.timestamp_count * sizeof a.timestamps[0]);
}

static const char *const fields[] = {"2026-03-01 09:00:00,120 ",
                                     "I0301 09:00:00 ",
                                     "Mon Mar 1 09:00:00 ",
                                     "INFO ",
                                     "INFO:",
                                     "ERROR ",
                                     "error ",
                                     "E ",
                                     "[",
                                     "] ",
                                     "- ",
                                     ": ",
                                     "a.py:7 ",
                                     "root",
                                     " ",
                                     "level=",
                                     "0.5 ",
                                     "1234 ",
                                     "deadbeef ",
                                     "quiet ",
                                     "model "};

/* With a capital, the same words take the whole walk. */
TEST(a_walk_that_stops_before_prose_misses_nothing)
{
    for (unsigned round = 0; round < 4 * ROUNDS; round++) {
        char text[TEXT_BYTES];
        ql_span span = {text, roll_fragments(text, fields, QL_COUNT(fields))};
        struct ql_prefix quick = ql_prefix_of(span);
        for (char *word; (word = strstr(text, " quiet")) || (word = strstr(text, " model"));)
            word[1] ^= 0x20;
        assert_that(are_same(quick, ql_prefix_of(span)), "%s", text);
    }
}

TEST(the_last_prefix_is_reused_only_where_it_is_the_lines_own)
{
    size_t remembered = 0;
    for (unsigned round = 0; round < ROUNDS; round++) {
        char text[2 * TEXT_BYTES] = "";
        struct ql_prefix_cache last = {0};
        char *end = text;
        for (size_t count = 1 + roll(4); count; count--)
            end = stpcpy(end, PICK(fields));
        for (int time = 0; time < 4; time++) {
            char *rest = stpcpy(
                end, PICK(((const char *[]){"quiet model ", "1234 quiet model ", "quiet 7 model ", "quiet ", ""})));
            ql_span span = {text, (size_t)(rest - text) + roll_fragments(rest, fields, QL_COUNT(fields))};
            assert_that(are_same(ql_prefix_cached(&last, span), ql_prefix_of(span)), "%s", text);
        }
        remembered += last.key != 0;
    }
    assert_true(remembered > ROUNDS / 20);
}

TEST(a_token_has_the_classes_of_its_characters)
{
    for (unsigned round = 0; round < ROUNDS; round++) {
        char text[TEXT_BYTES];
        ql_span rest = roll_text(text, 20, "aZ1_./-+ :");
        for (struct ql_token token; ql_next_token(&rest, &token);) {
            unsigned classes = 0;
            for (size_t i = 0; token.kind != QL_MARK && i < token.text.length; i++)
                classes |= ql_class_of(token.text.bytes[i]);
            assert_that(token.classes == classes, "%.*s in %s", QL_SPAN_ARGS(token.text), text);
        }
    }
}

TEST(a_pid_is_found_at_any_offset)
{
    for (unsigned round = 0; round < ROUNDS; round++) {
        char before[TEXT_BYTES];
        char after[TEXT_BYTES];
        roll_text(before, 50, "pia P");
        roll_text(after, 50, "pia P");
        const char *name = roll(2) ? "pid=" : "PID: ";
        uint64_t hashes[2];
        for (size_t i = 0; i < 2; i++) {
            char text[3 * TEXT_BYTES];
            sprintf(text, "%s %s%zu%s", before, name, 8 + 100 * i, after);
            hashes[i] = ql_hash_without_timestamps(ql_span_of(text), &ql_no_prefix);
        }
        assert_that(hashes[0] == hashes[1], "%s %s8%s", before, name, after);
    }
}

TEST(texts_of_one_form_have_one_pattern)
{
    const char *fragments[] = {"1", "12", "0", "fp", "x", "0x", "e", "ab",
                               ".", "-",  "/", ":",  " ", "_",  "T", "1234567"};
    unsigned pairs = 0;
    for (unsigned round = 0; round < ROUNDS; round++) {
        char texts[2][TEXT_BYTES];
        size_t length = roll_fragments(texts[0], fragments, QL_COUNT(fragments));
        roll_digits(memcpy(texts[1], texts[0], length + 1), 4);
        if (ql_form_of((ql_span){texts[0], length}) != ql_form_of((ql_span){texts[1], length}))
            continue;
        pairs += strcmp(texts[0], texts[1]) != 0;
        char buffers[2][QL_RULE_BYTES];
        unsigned freedoms = roll(2) ? (unsigned)roll(QL_ANY_TEXT) : 0;
        for (size_t i = 0; i < 2; i++) {
            struct ql_text pattern = QL_TEXT(buffers[i]);
            ql_add_gap_pattern(&pattern, (ql_span){texts[i], length}, freedoms);
        }
        assert_that(strcmp(buffers[0], buffers[1]) == 0, "%s and %s", texts[0], texts[1]);
    }
    assert_true(pairs > ROUNDS / 10);
}

/* suggest reads only one line of a form. */
TEST(texts_of_one_form_have_the_same_words_and_kinds)
{
    const char *fragments[] = {"1", "12", "0", "0.53", "f",  "top", "loss", "step ", "code ",    "0x",
                               "e", "ms", ".", "/",    ": ", " ",   "=",    "INFO ", "09:00:00 "};
    for (unsigned round = 0; round < ROUNDS; round++) {
        char texts[2][TEXT_BYTES];
        size_t length = roll_fragments(texts[0], fragments, QL_COUNT(fragments));
        roll_digits(memcpy(texts[1], texts[0], length + 1), 3);
        if (ql_form_of((ql_span){texts[0], length}) != ql_form_of((ql_span){texts[1], length}))
            continue;
        struct ql_reading readings[2];
        struct ql_words words[2];
        for (size_t i = 0; i < 2; i++) {
            ql_read(&readings[i], (ql_span){texts[i], length});
            ql_words_read(&words[i], readings[i].text, ql_prefix(&readings[i])->length, false);
        }
        assert_that(ql_kinds(&readings[0]) == ql_kinds(&readings[1]) && words[0].has_status == words[1].has_status &&
                        (words[0].has_status || words[0].key == words[1].key) && words[0].meanings == words[1].meanings,
                    "%s and %s", texts[0], texts[1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_time_in_iso_form_is_read_as_any_other),
        cmocka_unit_test(the_quick_test_misses_no_number),
        cmocka_unit_test(a_cached_shape_is_the_texts_own),
        cmocka_unit_test(a_walk_that_stops_before_prose_misses_nothing),
        cmocka_unit_test(the_last_prefix_is_reused_only_where_it_is_the_lines_own),
        cmocka_unit_test(a_token_has_the_classes_of_its_characters),
        cmocka_unit_test(a_pid_is_found_at_any_offset),
        cmocka_unit_test(texts_of_one_form_have_one_pattern),
        cmocka_unit_test(texts_of_one_form_have_the_same_words_and_kinds),
    };
    return cmocka_run_group_tests_name("fast paths", tests, NULL, NULL);
}
