/* Reading and changing the environment without getenv and setenv: bash brings its own, and setenv allocates. */
#ifndef QL_RUN_ENVIRONMENT_H
#define QL_RUN_ENVIRONMENT_H

#include "base/arena.h"

/* A copy of a NULL-ended array and its strings, with room for QL_SPARE_ENTRIES more. NULL if memory runs out. */
const char **ql_copy_strings(const char *const *strings, struct ql_arena *arena);
enum { QL_SPARE_ENTRIES = 4 };

/* Sets a variable both in `environ` and in `copy`. The arena must never be released. */
void ql_publish(const char **copy, const char *name, ql_span value, struct ql_arena *arena);

/* Publishes the variable again if any of its entries is a relative path. With `bare_names_stay`, one without a slash
 * is left for the loader to find. */
void ql_publish_absolute(const char **copy, const char *name, const char *separators, bool bare_names_stay,
                         const char *directory, struct ql_arena *arena);

#endif
