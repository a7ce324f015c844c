/* Reads and changes the environment directly: bash overrides getenv and setenv, and setenv allocates. */
#ifndef QL_JOB_ENVIRONMENT_H
#define QL_JOB_ENVIRONMENT_H

#include "base/arena.h"

/* Empty if the variable is unset. */
static inline ql_span ql_variable(const char *const *environment, const char *name)
{
    return ql_span_of(ql_env_find(environment, ql_span_of(name)));
}

/* Deep-copies a NULL-terminated array of strings. NULL if memory runs out. */
const char **ql_copy_strings(const char *const *strings, struct ql_arena *arena);

/* Sets a variable both in `environ` and in `*copy`. The arena must never be released. */
void ql_publish(const char ***copy, const char *name, ql_span value, struct ql_arena *arena);

/* Makes the relative paths in a list variable absolute. `keeps_bare_names` exempts names that the loader finds. */
void ql_publish_absolute(const char ***copy, const char *name, const char *separators, bool keeps_bare_names,
                         const char *directory, struct ql_arena *arena);

#endif
