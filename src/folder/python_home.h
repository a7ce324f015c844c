/* Finds where this process's Python is installed. */
#ifndef QL_FOLDER_PYTHON_HOME_H
#define QL_FOLDER_PYTHON_HOME_H

#include "base/arena.h"

struct ql_python_home {
    ql_span executable;
    ql_span prefix;      /* of the base installation */
    ql_span environment; /* the virtual environment, or empty */
    bool sees_base_packages;
};

/* The strings live in the arena. */
struct ql_python_home ql_find_python_home(struct ql_arena *arena);

#endif
