/* Shell wildcard matching without fnmatch, which may allocate. */
#ifndef QL_BASE_GLOB_H
#define QL_BASE_GLOB_H

#include "base/span.h"

/* Whether the glob (*, ?, [a-z], [!a-z], backslash) matches the whole of `name`. */
bool ql_glob_matches(ql_span glob, ql_span name);
/* Whether any glob of a space-separated list matches the whole of `name`. */
bool ql_any_glob_matches(ql_span globs, ql_span name);

#endif
