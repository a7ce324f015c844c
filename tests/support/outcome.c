#include "support/outcome.h"

#include <stdio.h>
#include <stdlib.h>

static void say(const char *label, const char *format, va_list arguments)
{
    fflush(stdout);
    fputs(label, stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
}

void fail_at(const char *file, int line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say("[  ERROR   ] ", format, arguments);
    va_end(arguments);
    _fail(file, line);
    abort();
}

void skip_because(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say("[ SKIPPING ] ", format, arguments);
    va_end(arguments);
    skip();
    abort();
}

void choose_tests(void)
{
    const char *only = getenv("TEST_ONLY");
    if (only && *only)
        cmocka_set_test_filter(only);
}
