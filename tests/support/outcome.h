/* How a test ends early; and cmocka, after the headers that it takes for granted. */
#ifndef TESTS_SUPPORT_OUTCOME_H
#define TESTS_SUPPORT_OUTCOME_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* Ends the test as failed, at the given place. */
__attribute__((noreturn, format(printf, 3, 4))) void fail_at(const char *file, int line, const char *format, ...);
#define FAIL(...) fail_at(__FILE__, __LINE__, __VA_ARGS__)

/* Ends the test as skipped, and says why. */
__attribute__((noreturn, format(printf, 1, 2))) void skip_because(const char *format, ...);

void choose_tests(void);

#endif
