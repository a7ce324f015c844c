/* The member "python" of run.json. A Python process describes itself, from files, before the interpreter starts. */
#ifndef QL_FOLDER_PYTHON_H
#define QL_FOLDER_PYTHON_H

#include "base/arena.h"

/*
 * Whether Python's command line names a script or module other than a package manager. `python -V`, `python -c` and
 * `conda run` often come before the job, and in another interpreter.
 */
bool ql_python_runs_a_job(const char *const *arguments);

/* A JSON object for this process. `banner` is sys.version. Empty when memory runs out. */
ql_span ql_describe_python(ql_span banner, struct ql_arena *arena);

#endif
