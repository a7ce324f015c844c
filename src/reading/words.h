/* The table of English words that have a meaning in logs. Lookups ignore case. */
#ifndef QL_READING_WORDS_H
#define QL_READING_WORDS_H

#include "match/literals.h"

#define QL_NO_LEVEL QL_LEVEL_COUNT

/* Bit flags. The lowest bits are the levels, in ql_level's order. words.c lists the words for each meaning. */
enum ql_meaning {
    QL_SHORT_LEVEL = 1 << QL_LEVEL_COUNT, /* an abbreviation such as "err", which also names other things */
    QL_LEVEL_KEY = QL_SHORT_LEVEL << 1,
    QL_MONTH = QL_LEVEL_KEY << 1,
    QL_WEEKDAY = QL_MONTH << 1,
    QL_UNIT = QL_WEEKDAY << 1,
    QL_CONSTANT = QL_UNIT << 1,
    QL_NOT_A_NUMBER = QL_CONSTANT << 1,
    QL_LINKING_WORD = QL_NOT_A_NUMBER << 1,
    QL_METRIC = QL_LINKING_WORD << 1,
    QL_COUNTER = QL_METRIC << 1,
    QL_HEADING = QL_COUNTER << 1,
    QL_MILESTONE = QL_HEADING << 1,
    QL_STATUS = QL_MILESTONE << 1,
    QL_VERSION_NAME = QL_STATUS << 1,
    QL_DEPRECATES = QL_VERSION_NAME << 1,
    QL_COMPLAINS = QL_DEPRECATES << 1,
    QL_DELAYS = QL_COMPLAINS << 1,
    QL_NEGATES = QL_DELAYS << 1,
    QL_FAILS = QL_NEGATES << 1,
    QL_CRASHES = QL_FAILS << 1,
    QL_STARTS_PHRASE = QL_CRASHES << 1,
    QL_ENDS_PHRASE = QL_STARTS_PHRASE << 1, /* stays last: words.c counts the flags by it */
};

unsigned ql_meanings_of(ql_span word);
/* The meanings of a phrase such as "falling back". The words must have QL_STARTS_PHRASE and QL_ENDS_PHRASE. */
unsigned ql_meanings_of_phrase(ql_span first, ql_span second);
/* Returns prefilter literals, one of which is in any line with a word of this meaning. Empty if that is impossible. */
struct ql_required_text ql_meaning_required_text(enum ql_meaning meaning, struct ql_arena *arena);
/* Returns 1 to 12 for a word that has QL_MONTH. */
unsigned ql_month_of(ql_span word);

enum ql_level ql_level_of_letter(char letter);
enum ql_level ql_level_of_word(ql_span word, bool may_be_short);

#endif
