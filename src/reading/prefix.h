/* What a logger puts before its message: times, a level, places in the source, and names between separators. */
#ifndef QL_READING_PREFIX_H
#define QL_READING_PREFIX_H

#include "reading/words.h"

enum { QL_MAX_STAMPS = 3 };

struct ql_prefix {
    uint16_t length;          /* where the message starts */
    uint8_t level;            /* the first that it names, or QL_NO_LEVEL */
    bool has_place;           /* such as "pool.cc:74" */
    bool is_warning_place;    /* Python's "fit.py:7: UserWarning: " */
    bool holds_warning_place; /* anywhere in the text, as ql_warning_place_end tells */
    bool follows_text;        /* it has something that a program may have left unfinished, such as "seed 3: " */
    /* What changes from one printing to the next: times first, and the ids of processes and threads. */
    uint8_t stamp_count;
    struct ql_stamp {
        uint16_t start;
        uint16_t end;
    } stamps[QL_MAX_STAMPS];
};

extern const struct ql_prefix ql_no_prefix;

/* A logger puts one prefix, but for its digits, before all its messages. This keeps an earlier line's. Starts zeroed.
 */
struct ql_last_prefix {
    uint64_t key;
    struct ql_prefix prefix;
};

/* `text` is without labels. In JSON or logfmt the level and the time are found, and the length is 0. `last` may be
 * NULL. */
struct ql_prefix ql_prefix_after(struct ql_last_prefix *last, ql_span text);

static inline struct ql_prefix ql_prefix_of(ql_span text)
{
    return ql_prefix_after(NULL, text);
}

/* The offset behind the "Warning:" of "fit.py:7: UserWarning:", wherever in the text that stands; or 0. */
size_t ql_warning_place_end(ql_span text);
/*
 * Whether what follows a name and its colon is a value such as "0.12" or "False", and so no message. Only if the name
 * is likely a metric's does a whole number count, or a fraction that a sentence follows.
 */
bool ql_is_value(ql_span text, bool is_likely);

#endif
