/* The names of levels, and the values that give a name away as a metric's. */
#ifndef QL_READING_LEVEL_WORD_H
#define QL_READING_LEVEL_WORD_H

#include "rules/rule.h"

#define QL_NO_LEVEL QL_LEVEL_COUNT

enum ql_level ql_level_of_letter(char letter);
/* In any case. A short form such as "err" counts only if `may_be_short`: it is also a name for other things. */
enum ql_level ql_level_of_word(ql_span word, bool may_be_short);
/* The first run of letters that is a level's name or letter, wherever it stands; empty if there is none. Quick. */
ql_span ql_first_level_word(ql_span text);
/*
 * Whether what follows a name and its colon is a value such as "0.12" or "False", and so no message. Only if the name
 * is likely a metric's does a whole number count, or a fraction that a sentence follows.
 */
bool ql_is_value(ql_span text, bool is_likely);

#endif
