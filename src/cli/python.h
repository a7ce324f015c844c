/* The member "python" of run.json, read from files: starting Python would delay the program. */
#ifndef QL_CLI_PYTHON_H
#define QL_CLI_PYTHON_H

#include "base/arena.h"
#include "cli/program.h"

/* A JSON object for the Python that the program is or names, else for the one in PATH. Empty if there is none. */
ql_span ql_describe_python(const struct ql_program *program, struct ql_arena *arena);

#endif
