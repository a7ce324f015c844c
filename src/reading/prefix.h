/* Parses what a logger puts before its message: timestamps, a level, source locations, and names between separators. */
#ifndef QL_READING_PREFIX_H
#define QL_READING_PREFIX_H

#include "reading/words.h"

enum { QL_MAX_TIMESTAMPS = 3 };

struct ql_prefix {
    uint16_t length;           /* where the message starts */
    uint8_t level;             /* the first level in the prefix, or QL_NO_LEVEL */
    bool has_location;         /* a source location, such as "pool.cc:74" */
    bool is_warning_location;  /* the location is a Python warning's: "fit.py:7: UserWarning: " */
    bool has_warning_location; /* a Python warning's location is anywhere in the text */
    bool follows_text;         /* the prefix has what may be the program's partial line, such as "seed 3: " */
    /* The fields that change each time a line is printed: times, and the ids of processes and threads. */
    uint8_t timestamp_count;
    struct ql_timestamp_range {
        uint16_t start;
        uint16_t end;
    } timestamps[QL_MAX_TIMESTAMPS];
};

extern const struct ql_prefix ql_no_prefix;

/* Caches an earlier line's prefix, since a logger's prefixes differ only in their digits. Starts zeroed. */
struct ql_prefix_cache {
    uint64_t key;
    struct ql_prefix prefix;
};

/* `text` has no labels, and `last` may be NULL. JSON and logfmt lines get a level and a timestamp, but length 0. */
struct ql_prefix ql_prefix_cached(struct ql_prefix_cache *last, ql_span text);

static inline struct ql_prefix ql_prefix_of(ql_span text)
{
    return ql_prefix_cached(NULL, text);
}

/* Returns the offset behind the "Warning:" of "fit.py:7: UserWarning:", anywhere in the text; or 0. */
size_t ql_warning_location_end(ql_span text);
/*
 * Whether the text behind a name and its colon is a value such as "0.12" or "False", and so not a message. A lone
 * integer, or a fraction followed by a sentence, counts only with `is_likely`: the name is probably a metric's.
 */
bool ql_is_value(ql_span text, bool is_likely);

#endif
