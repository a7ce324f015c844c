/* One rule or example: ACTION [AMOUNT] PATTERN [OPTION...]. */
#ifndef QL_RULES_STATEMENT_H
#define QL_RULES_STATEMENT_H

#include "rules/lexer.h"

/* Both go on from behind the line's first word, and are false after a complaint. */
bool ql_parse_rule(struct ql_lexer *lexer, ql_span action, struct ql_rule *rule);
bool ql_parse_example(struct ql_lexer *lexer, struct ql_example *example);

/* Such as "500ms", "10s", "5m" or "2h". `*period_ms` must start at 0. */
bool ql_read_period(ql_span text, uint64_t *period_ms);

#endif
