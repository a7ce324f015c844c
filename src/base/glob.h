#ifndef QL_BASE_GLOB_H
#define QL_BASE_GLOB_H

#include "base/span.h"

/* Shell wildcards (*, ?, [a-z], [!a-z], backslash) against the whole of `name`. fnmatch may allocate. */
bool ql_glob_matches(ql_span glob, ql_span name);
/* The same for a list with blanks between its globs. */
bool ql_any_glob_matches(ql_span globs, ql_span name);

#endif
