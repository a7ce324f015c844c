/* Every scanner against the plain meaning of its header, with unreadable pages on both sides of the text. */
#include <sys/mman.h>
#include <unistd.h>

#include "match/scan.h"
#include "unit/support/dice.h"
#include "unit/support/unit.h"

enum { LONGEST = QL_LOOK_UP_BYTES + 80, ALIGNMENTS = 33, SET_WORDS_LOG = 5 };

typedef void check_function(const struct ql_scanner *scanner, ql_span text);

static void check_everywhere(check_function *check, ql_span alphabet)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 3 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(pages != MAP_FAILED && mprotect(pages + page, page, PROT_READ | PROT_WRITE) == 0);
    for (const struct ql_scanner *const *scanner = ql_scanners(); *scanner; scanner++) {
        for (size_t i = 0; i < page; i++)
            pages[page + i] = alphabet.bytes[roll(alphabet.length)];
        for (size_t length = 0; length <= LONGEST; length++) {
            check(*scanner, (ql_span){pages + 2 * page - length, length});
            for (size_t offset = 0; offset < ALIGNMENTS; offset++)
                check(*scanner, (ql_span){pages + page + offset, length});
        }
    }
    munmap(pages, 3 * page);
}

static void check_find_control(const struct ql_scanner *scanner, ql_span text)
{
    assert_that(scanner->find_control(text) == text.length, "%s, %zu bytes", scanner->name, text.length);
    for (size_t place = 0; place < text.length; place++) {
        char *byte = (char *)text.bytes + place;
        char before = *byte;
        *byte = (char)((place + text.length) % 0x1c);
        assert_that(scanner->find_control(text) == place, "%s, %zu of %zu bytes", scanner->name, place, text.length);
        *byte = before;
    }
}

TEST(the_first_control_byte_is_found)
{
    check_everywhere(check_find_control, QL_SPAN("a \x1c\x7f\x80\x8a\x9b\xff"));
}

static void check_look_up_grams(const struct ql_scanner *scanner, ql_span text)
{
    static uint32_t words[1 << SET_WORDS_LOG];
    words[roll(QL_COUNT(words))] = (uint32_t)roll(UINT32_MAX);
    for (unsigned stride = 1; stride <= 4; stride *= 2) {
        struct ql_gram_set set = {.words = words, .shift = 32 - SET_WORDS_LOG, .stride = stride};
        for (size_t start = 0; start + QL_GRAM_BYTES <= text.length; start += QL_LOOK_UP_BYTES) {
            uint32_t hits[QL_HIT_WORDS];
            uint32_t expected[QL_HIT_WORDS] = {0};
            for (size_t n = 0; n < QL_LOOK_UP_BYTES && start + n + QL_GRAM_BYTES <= text.length; n += stride)
                expected[n / QL_HIT_BITS] |= (uint32_t)ql_gram_set_has(&set, ql_gram_at(text.bytes + start + n))
                                             << n % QL_HIT_BITS;
            memset(hits, 0xff, sizeof hits);
            unsigned hit_words = scanner->look_up_grams(&set, text, start, hits);
            for (size_t word = 0; word < QL_HIT_WORDS; word++)
                assert_that((hit_words >> word & 1 ? hits[word] : 0) == expected[word],
                            "%s, stride %u, word %zu from %zu of %zu bytes", scanner->name, stride, word, start,
                            text.length);
        }
    }
}

TEST(the_grams_of_a_set_are_found_at_every_stride)
{
    check_everywhere(check_look_up_grams, QL_SPAN("abcXYZ019 \0\xe9\xff"));
}

static void check_has_gram(const struct ql_scanner *scanner, ql_span text)
{
    bool has_any = text.length >= QL_GRAM_BYTES;
    size_t last = has_any ? text.length - QL_GRAM_BYTES : 0;
    const size_t places[] = {0, last, roll(last + 1)};
    for (size_t i = 0; has_any && i < QL_COUNT(places); i++)
        assert_that(scanner->has_gram(text, ql_gram_at(text.bytes + places[i])), "%s, %zu of %zu bytes", scanner->name,
                    places[i], text.length);
    uint32_t gram = ql_gram_at(&"abc abca"[roll(5)]);
    bool expected = false;
    for (size_t place = 0; has_any && place <= last; place++)
        expected |= ql_gram_at(text.bytes + place) == gram;
    assert_that(scanner->has_gram(text, gram) == expected, "%s, %zu bytes", scanner->name, text.length);
}

TEST(one_gram_is_found_anywhere)
{
    check_everywhere(check_has_gram, QL_SPAN("abcABC \xe9"));
}

static void check_find_pair(const struct ql_scanner *scanner, ql_span text)
{
    for (int round = 0; round < 6; round++) {
        struct ql_byte_pair pair = {"ab\xe9"[roll(3)], "ab\xe9"[roll(3)], (uint16_t)roll(4), 0};
        pair.second_offset = (uint16_t)(pair.first_offset + roll(round % 2 ? 4 : 70));
        size_t start = roll(text.length + 2);
        size_t expected = start;
        while (expected + pair.second_offset < text.length &&
               (text.bytes[expected + pair.first_offset] != pair.first ||
                text.bytes[expected + pair.second_offset] != pair.second))
            expected++;
        expected = expected + pair.second_offset < text.length ? expected : QL_NOT_FOUND;
        assert_that(scanner->find_pair(text, start, pair) == expected, "%s, from %zu of %zu bytes", scanner->name,
                    start, text.length);
    }
}

TEST(the_first_pair_of_bytes_is_found)
{
    check_everywhere(check_find_pair, QL_SPAN("abAB\xe9\0 "));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_control_byte_is_found),
        cmocka_unit_test(the_grams_of_a_set_are_found_at_every_stride),
        cmocka_unit_test(one_gram_is_found_anywhere),
        cmocka_unit_test(the_first_pair_of_bytes_is_found),
    };
    return cmocka_run_group_tests_name("scan", tests, NULL, NULL);
}
