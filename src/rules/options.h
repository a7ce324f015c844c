/* The options that follow a rule's pattern. */
#ifndef QL_RULES_OPTIONS_H
#define QL_RULES_OPTIONS_H

#include "rules/lexer.h"

/* Reads to the end of the line. */
bool ql_parse_options(struct ql_lexer *lexer, struct ql_rule *rule);
/* Whether the word starts like a known option, whatever its value. */
bool ql_is_option(ql_span word);
/* Rules from before these options may end an unquoted pattern in such a word, and must keep their meaning. */
bool ql_is_late_option(ql_span word);
/* Refuses an empty or oversized pattern. */
bool ql_check_pattern_size(struct ql_lexer *lexer, const struct ql_pattern_text *pattern);

#endif
