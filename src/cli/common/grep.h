/* Matches a flag's PATTERN in the command, exactly as a rule would. */
#ifndef QL_CLI_COMMON_GREP_H
#define QL_CLI_COMMON_GREP_H

#include "config/load.h"
#include "match/pattern.h"

struct ql_grep {
    struct ql_grep *next; /* for the caller's list */
    struct ql_loaded_rules *rules;
    struct ql_compiler compiler;
    struct ql_pattern pattern; /* its source is one line of PCRE2, which is empty for `*` */
    struct ql_match_scratch scratch;
};

/* Exits with a usage error if the pattern is invalid. */
struct ql_grep *ql_grep_new(const char *command, const char *flag, const char *pattern);
enum ql_match ql_grep_match(struct ql_grep *grep, struct ql_subject subject);
void ql_grep_release(struct ql_grep *grep);

#endif
