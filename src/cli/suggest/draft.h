/* Drafts the tightest pattern that holds a group's lines, and the same lines on another day. */
#ifndef QL_CLI_SUGGEST_DRAFT_H
#define QL_CLI_SUGGEST_DRAFT_H

#include "base/text.h"
#include "cli/suggest/group.h"

/* The most that a pattern leaves open. */
enum ql_openness { QL_OPEN_NUMBERS, QL_OPEN_NAME, QL_OPEN_TEXT };

/* Without an anchor at its start, and escaped to stand between double quotes. */
enum ql_openness ql_draft_pattern(struct ql_text *pattern, const struct ql_group *group);

#endif
