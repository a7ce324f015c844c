/* Assertions on bytes that say what they found. Patterns are POSIX extended, with ^ and $ at each line. */
#ifndef TESTS_SUPPORT_EXPECT_H
#define TESTS_SUPPORT_EXPECT_H

#include "support/outcome.h"
#include "support/scratch.h"

/* In quotes with C's escapes, and without its middle where it is long. */
const char *quoted(bytes content);
size_t count_of(bytes content, const char *text);
bool matches(bytes content, const char *pattern);
/* The first group of the first match; fails the test where there is none. */
const char *captured(bytes content, const char *pattern);
/* Takes the first line, with its newline, off `rest`. Unlike other bytes, the line has no NUL after it. */
bool next_line(bytes *rest, bytes *line);
/* The lines that start with "quietlog: ", and the others. */
bytes notes_in(bytes content);
bytes without_notes(bytes content);

typedef struct {
    const char *file;
    int line;
    const char *subject;
} test_place;
#define PLACE_OF(subject) ((test_place){__FILE__, __LINE__, #subject})

void check_bytes(test_place place, bytes actual, bytes expected);
void check_count(test_place place, bytes actual, const char *text, size_t least, size_t most);
void check_match(test_place place, bytes actual, const char *pattern);

#define expect_bytes(actual, expected) check_bytes(PLACE_OF(actual), actual, expected)
#define expect_text(actual, text) check_bytes(PLACE_OF(actual), actual, bytes_of(text))
#define expect_contains(actual, text) check_count(PLACE_OF(actual), actual, text, 1, SIZE_MAX)
#define expect_lacks(actual, text) check_count(PLACE_OF(actual), actual, text, 0, 0)
#define expect_times(actual, text, times) check_count(PLACE_OF(actual), actual, text, times, times)
#define expect_match(actual, pattern) check_match(PLACE_OF(actual), actual, pattern)

#endif
