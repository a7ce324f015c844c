/* Reading and changing the environment without getenv and setenv: bash brings its own, and setenv allocates. */
#ifndef QL_JOB_ENVIRONMENT_H
#define QL_JOB_ENVIRONMENT_H

#include "base/arena.h"

/* Empty where it is unset. */
static inline ql_span ql_variable(const char *const *environment, const char *name)
{
    return ql_span_of(ql_env_find(environment, ql_span_of(name)));
}

/* A copy of a NULL-ended array and its strings. NULL if memory runs out. */
const char **ql_copy_strings(const char *const *strings, struct ql_arena *arena);

/* Sets a variable both in `environ` and in `*copy`. The arena must never be released. */
void ql_publish(const char ***copy, const char *name, ql_span value, struct ql_arena *arena);

/* Publishes the variable again if any of its entries is a relative path. With `keeps_bare_names`, one without a slash
 * is left for the loader to find. */
void ql_publish_absolute(const char ***copy, const char *name, const char *separators, bool keeps_bare_names,
                         const char *directory, struct ql_arena *arena);

#endif
