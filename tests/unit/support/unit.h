/* cmocka, and the assertions that the unit tests share. */
#ifndef TESTS_UNIT_SUPPORT_UNIT_H
#define TESTS_UNIT_SUPPORT_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

#include "unit/support/heap.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

/* For tables and loops, where the line number does not say which case failed. */
#define assert_that(condition, ...)                            \
    do {                                                       \
        if (!(condition)) {                                    \
            fail_msg(__VA_ARGS__);                             \
            abort(); /* Not reached; tells the compiler so. */ \
        }                                                      \
    } while (0)

#define assert_span(actual, expected)                                                                      \
    do {                                                                                                   \
        ql_span span_ = (actual);                                                                          \
        assert_that(ql_span_is(span_, expected), "\"%.*s\" is not \"%s\"", QL_SPAN_ARGS(span_), expected); \
    } while (0)

#define assert_contains(actual, part)                                             \
    do {                                                                          \
        const char *string_ = (actual);                                           \
        assert_that(strstr(string_, part), "\"%s\" lacks \"%s\"", string_, part); \
    } while (0)

#define assert_buffer(actual, expected) assert_span(buffer_span(&(actual)), expected)

/* A NULL-ended array, such as an environment. */
#define STRINGS(...) ((const char *const[]){__VA_ARGS__, NULL})

#endif
