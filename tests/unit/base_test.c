#include <fnmatch.h>
#include <limits.h>

#include "base/arena.h"
#include "base/glob.h"
#include "base/hash.h"
#include "base/spelling.h"
#include "base/text.h"
#include "base/utf8.h"
#include "unit/support/dice.h"
#include "unit/support/unit.h"

TEST(spans_never_reach_past_their_end)
{
    ql_span span = ql_span_first(QL_SPAN("abcdef"), 3);
    assert_span(ql_span_first(span, 9), "abc");
    assert_span(ql_span_from(span, 9), "");
    assert_int_equal(ql_span_at(span, 3), 0);
    assert_false(ql_span_starts(span, "abcd"));
    assert_false(ql_span_ends(span, "xabc"));
    assert_true(ql_span_ends(span, "bc"));
    assert_true(ql_span_find(span, QL_SPAN("cd")) == QL_NOT_FOUND);
    assert_int_equal(ql_span_find(QL_SPAN("axb aab abb"), QL_SPAN("abb")), 8);
    assert_true(ql_span_find_byte(span, 'd') == QL_NOT_FOUND);
}

TEST(paths_and_lists_come_apart)
{
    assert_span(ql_span_base_name(QL_SPAN("/usr/lib/libc.so")), "libc.so");
    assert_span(ql_span_directory(QL_SPAN("/usr/lib/libc.so")), "/usr/lib/");
    assert_span(ql_span_directory(QL_SPAN("libc.so")), "");
    assert_span(ql_span_trim(QL_SPAN(" \t a b\r\n")), "a b");
    assert_true(ql_span_in_list(QL_SPAN("xla"), QL_SPAN("qt, xla ,gtk"), ','));
    assert_false(ql_span_in_list(QL_SPAN("xl"), QL_SPAN("qt, xla ,gtk"), ','));
    assert_true(ql_span_is_nocase(QL_SPAN("If-Env"), "if-env"));
    assert_false(ql_span_is_nocase(QL_SPAN("if\renv"), "if-env"));
    assert_false(ql_span_is_nocase(QL_SPAN("dro"), "drop"));
}

TEST(a_number_that_overflows_is_no_number)
{
    uint64_t value;
    assert_true(ql_span_to_number(QL_SPAN("18446744073709551615"), &value));
    assert_true(value == UINT64_MAX);
    const char *const others[] = {"18446744073709551616", "99999999999999999999", "", "-1", "1 ", "0x1"};
    for (size_t i = 0; i < QL_COUNT(others); i++)
        assert_that(!ql_span_to_number(ql_span_of(others[i]), &value), "%s", others[i]);
}

TEST(a_variable_is_found_by_its_whole_name)
{
    const char *const *environment = STRINGS("RANKS=9", "RAN=8", "RANK=a=b", "RANK=2");
    assert_string_equal(ql_env_find(environment, QL_SPAN("RANK")), "a=b");
    assert_null(ql_env_find(environment, QL_SPAN("RA")));
    assert_null(ql_env_find(NULL, QL_SPAN("RANK")));
}

#define assert_formats_like_printf(...)                                    \
    do {                                                                   \
        assert_true(snprintf(expected, sizeof expected, __VA_ARGS__) > 0); \
        ql_text_truncate(&text, 0);                                        \
        ql_text_format(&text, __VA_ARGS__);                                \
        assert_string_equal(text.bytes, expected);                         \
    } while (0)

TEST(text_is_formatted_as_printf_does)
{
    char expected[200];
    char buffer[200];
    struct ql_text text = QL_TEXT(buffer);
    assert_formats_like_printf("%s|%.*s|%c|%%|", "100%s", 2, "abc", 'x');
    assert_formats_like_printf("%d %d %ld %u %lu %zu", 0, INT_MIN, LONG_MIN, UINT_MAX, ULONG_MAX, (size_t)7);
    assert_formats_like_printf("%x %016lx %04d %5u %02d", 255U, 0xabcUL, 7, 42U, 123);
    assert_formats_like_printf("%5d %05d %2d", -42, -42, -421);
}

TEST(text_that_does_not_fit_is_cut_and_flagged)
{
    char buffer[6];
    struct ql_text text = QL_TEXT(buffer);
    ql_text_format(&text, "%d", 12345);
    assert_false(text.overflowed);
    ql_text_add_char(&text, '6');
    assert_true(text.overflowed);
    assert_string_equal(buffer, "12345");
    ql_text_truncate(&text, 2);
    assert_false(text.overflowed);
    assert_string_equal(buffer, "12");
}

#define REPLACED "\xEF\xBF\xBD"

TEST(json_strings_are_valid_whatever_the_bytes)
{
    const struct {
        ql_span bytes;
        const char *json;
    } cases[] = {
        {QL_SPAN(""), "\"\""},
        {QL_SPAN("a\"b\\c\n\r\t"), "\"a\\\"b\\\\c\\n\\r\\t\""},
        {QL_SPAN("\0\x1b[m"), "\"\\u0000\\u001b[m\""},
        {QL_SPAN("\u00e9\u2588\U0001F600"), "\"\u00e9\u2588\U0001F600\""},
        {QL_SPAN("caf\xe9!"), "\"caf" REPLACED "!\""},
        {QL_SPAN("\xC0\xAF"), "\"" REPLACED REPLACED "\""},
        {QL_SPAN("\xED\xA0\x80"), "\"" REPLACED REPLACED REPLACED "\""},
        {QL_SPAN("\xE2\""), "\"" REPLACED "\\\"\""},
    };
    for (size_t i = 0; i < QL_COUNT(cases); i++) {
        char buffer[64];
        struct ql_text text = QL_TEXT(buffer);
        ql_text_add_json(&text, cases[i].bytes);
        assert_string_equal(buffer, cases[i].json);
        assert_true(text.length <= 2 + cases[i].bytes.length * QL_JSON_BYTES_PER_BYTE);
    }
}

TEST(a_file_name_stays_one_visible_component)
{
    char buffer[64];
    struct ql_text text = QL_TEXT(buffer);
    ql_text_add_file_name(&text, QL_SPAN("../a b\n\0\x7f\u00e9"));
    assert_string_equal(buffer, "_._a b___\u00e9");
}

TEST(every_code_point_but_a_surrogate_is_valid_utf8_and_only_when_whole)
{
    for (uint32_t code_point = 0; code_point <= 0x110000; code_point++) {
        char bytes[QL_UTF8_MAX_BYTES];
        ql_span encoded = {bytes, ql_utf8_encode(code_point, bytes)};
        bool is_valid = code_point < 0xD800 || (code_point > 0xDFFF && code_point <= 0x10FFFF);
        assert_that(ql_utf8_sequence_length(encoded) == (is_valid ? encoded.length : 0), "U+%X", code_point);
        assert_that(!ql_utf8_sequence_length(ql_span_first(encoded, encoded.length - 1)), "U+%X", code_point);
    }
    char bytes[QL_UTF8_MAX_BYTES];
    assert_span(((ql_span){bytes, ql_utf8_encode(0x1F600, bytes)}), "\U0001F600");
    assert_int_equal(ql_utf8_sequence_length(QL_SPAN("\xE0\x9F\xBF")), 0);
    assert_int_equal(ql_utf8_count_characters(QL_SPAN("a\u2588\xff\u00e9")), 4);
}

TEST(globs_match_as_fnmatch_does)
{
    const char *const parts[] = {"a",    "b",    ".",     "-",    "*",    "*",   "?",
                                 "[ab]", "[!a]", "[a-c]", "[]a]", "[a-]", "\\*", "]"};
    size_t matches = 0;
    for (int round = 0; round < 30000; round++) {
        char glob[40];
        char name[8];
        struct ql_text text = QL_TEXT(glob);
        for (size_t count = roll(5); count; count--)
            ql_text_add(&text, ql_span_of(PICK(parts)));
        bool matched = ql_glob_matches(ql_text_span(&text), roll_text(name, 5, "aaabbc.-*]"));
        assert_that(matched == (fnmatch(glob, name, 0) == 0), "%s against %s", glob, name);
        matches += matched;
    }
    assert_true(matches > 1000);
    assert_true(ql_glob_matches(QL_SPAN("pool[1"), QL_SPAN("pool[1")));
}

static const char *suggestion_for(const char *typed)
{
    const char *const words[] = {"drop", "copy", "keep", "redirect", "literal"};
    struct ql_spelling spelling = {.typed = ql_span_of(typed)};
    for (size_t i = 0; i < QL_COUNT(words); i++)
        ql_spelling_consider(&spelling, words[i]);
    return spelling.best ? spelling.best : "";
}

TEST(only_a_close_word_is_suggested)
{
    assert_string_equal(suggestion_for("dorp"), "drop");
    assert_string_equal(suggestion_for("KEPP"), "keep");
    assert_string_equal(suggestion_for("redrct"), "redirect");
    assert_string_equal(suggestion_for("hide"), "");
    assert_string_equal(suggestion_for(""), "");
    assert_string_equal(suggestion_for("redirectredirectredirectredirectredirectredirect"), "");
}

TEST(a_hash_depends_on_every_byte_and_on_where_spans_end)
{
    char text[] = "0123456789abcdefghi";
    uint64_t original = ql_hash_span(0, QL_SPAN(text));
    for (size_t i = 0; i + 1 < sizeof text; i++) {
        text[i] ^= 1;
        assert_true(ql_hash_span(0, QL_SPAN(text)) != original);
        text[i] ^= 1;
    }
    assert_true(ql_hash_span(ql_hash_span(0, QL_SPAN("1")), QL_SPAN("23")) !=
                ql_hash_span(ql_hash_span(0, QL_SPAN("12")), QL_SPAN("3")));
}

TEST(an_arena_gives_zeroed_aligned_memory_and_returns_it_all)
{
    struct ql_arena arena = ql_arena_on(&heap_platform);
    for (int round = 0; round < 300; round++) {
        size_t bytes = roll(10) ? roll(3000) : roll(100000);
        char *memory = ql_arena_alloc(&arena, bytes);
        assert_that(memory && (uintptr_t)memory % 16 == 0, "%zu bytes", bytes);
        assert_null(memchr(memory, 1, bytes));
        memset(memory, 1, bytes);
    }
    assert_string_equal(ql_arena_join(&arena, QL_SPAN("ab"), QL_SPAN("cd")), "abcd");
    assert_null(ql_arena_alloc(&arena, SIZE_MAX - 3));
    ql_arena_release(&arena);
    assert_int_equal(heap_blocks_in_use(), 0);
}

TEST(an_arena_may_live_in_its_own_memory)
{
    struct ql_arena first = ql_arena_on(&heap_platform);
    struct ql_arena *inside = QL_NEW(&first, struct ql_arena, 1);
    *inside = first;
    assert_non_null(ql_arena_alloc(inside, 100000));
    ql_arena_release(inside);
    assert_int_equal(heap_blocks_in_use(), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spans_never_reach_past_their_end),
        cmocka_unit_test(paths_and_lists_come_apart),
        cmocka_unit_test(a_number_that_overflows_is_no_number),
        cmocka_unit_test(a_variable_is_found_by_its_whole_name),
        cmocka_unit_test(text_is_formatted_as_printf_does),
        cmocka_unit_test(text_that_does_not_fit_is_cut_and_flagged),
        cmocka_unit_test(json_strings_are_valid_whatever_the_bytes),
        cmocka_unit_test(a_file_name_stays_one_visible_component),
        cmocka_unit_test(every_code_point_but_a_surrogate_is_valid_utf8_and_only_when_whole),
        cmocka_unit_test(globs_match_as_fnmatch_does),
        cmocka_unit_test(only_a_close_word_is_suggested),
        cmocka_unit_test(a_hash_depends_on_every_byte_and_on_where_spans_end),
        cmocka_unit_test(an_arena_gives_zeroed_aligned_memory_and_returns_it_all),
        cmocka_unit_test(an_arena_may_live_in_its_own_memory),
    };
    return cmocka_run_group_tests_name("base", tests, NULL, NULL);
}
