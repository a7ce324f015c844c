/* The level that a logger names among the fields before its message. */
#ifndef QL_READING_LEVEL_PREFIX_H
#define QL_READING_LEVEL_PREFIX_H

#include "reading/words.h"

/* QL_NO_LEVEL if there is none. */
enum ql_level ql_level_in_prefix(ql_span text);
/* A quick look that rules out most lines. False means that the prefix says info, or nothing. */
bool ql_prefix_may_matter(ql_span text);

#endif
