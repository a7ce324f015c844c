/* Parses the options that follow a rule's pattern. */
#ifndef QL_RULES_OPTIONS_H
#define QL_RULES_OPTIONS_H

#include "rules/lexer.h"

/* Parses to the end of the line. Returns false after reporting a problem. */
bool ql_parse_options(struct ql_lexer *lexer, struct ql_rule *rule);
/* Whether the word starts like a known option, whatever its value. */
bool ql_is_option(ql_span word);
/* Whether the word is an option that is still pattern text at the end of an unquoted pattern, for compatibility. */
bool ql_option_may_end_pattern(ql_span word);
/* Reports an empty or oversized pattern, and then returns false. */
bool ql_check_pattern_size(struct ql_lexer *lexer, const struct ql_pattern_text *pattern);

#endif
