/* The Python environments that scripts/install-frameworks makes, and the scripts that run in them. */
#ifndef TESTS_FRAMEWORKS_ENVIRONMENTS_H
#define TESTS_FRAMEWORKS_ENVIRONMENTS_H

#include <stdlib.h>

#include "support/support.h"

enum { SLOW_SECONDS = 300 };

static inline const char *need_python(const char *environment)
{
    const char *python = formatted("%s/%s/bin/python", getenv("TEST_FRAMEWORKS"), environment);
    if (!exists(python)) {
        print_error("\n*** NOT TESTED: %s is missing; scripts/install-frameworks installs it ***\n\n", python);
        skip();
    }
    return python;
}

static inline const char *script(const char *name)
{
    return source_path(formatted("tests/frameworks/%s", name));
}

#endif
