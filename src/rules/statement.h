/* Parses one rule (ACTION [AMOUNT] PATTERN [OPTION...]) or one example. */
#ifndef QL_RULES_STATEMENT_H
#define QL_RULES_STATEMENT_H

#include "rules/lexer.h"

/* Both continue behind the line's first word, and return false after reporting a problem. */
bool ql_parse_rule(struct ql_lexer *lexer, ql_span action, struct ql_rule *rule);
bool ql_parse_example(struct ql_lexer *lexer, struct ql_example *example);

/* Parses a period such as "500ms", "10s", "5m" or "2h". `*period_ms` must start at 0. */
bool ql_parse_period(ql_span text, uint64_t *period_ms);

#endif
