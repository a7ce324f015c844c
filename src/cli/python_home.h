/* Where a program's Python is installed. */
#ifndef QL_CLI_PYTHON_HOME_H
#define QL_CLI_PYTHON_HOME_H

#include "base/arena.h"
#include "cli/program.h"

struct ql_python_home {
    const char *executable;
    const char *prefix;      /* of the base installation */
    const char *environment; /* the virtual one, or NULL */
    const char *series;      /* such as 3.11 */
    const char *version;     /* such as 3.11.2; the series where no file tells more */
    bool sees_base_packages;
};

/* The strings live in the arena. False if there is no Python, or its layout is not known. */
bool ql_find_python(const struct ql_program *program, struct ql_python_home *home, struct ql_arena *arena);

#endif
