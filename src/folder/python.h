/* Builds the "python" member of run.json, from files alone, before the interpreter starts. */
#ifndef QL_FOLDER_PYTHON_H
#define QL_FOLDER_PYTHON_H

#include "base/arena.h"

/*
 * Whether Python's command line names a script or module other than a package manager. `python -V`, `python -c` and
 * `conda run` often come before the job, and in a different interpreter.
 */
bool ql_python_runs_a_job(const char *const *arguments);

/* Returns a JSON object for this process, or an empty span when memory runs out. `banner` is sys.version. */
ql_span ql_describe_python(ql_span banner, struct ql_arena *arena);

#endif
