#include "base/glob.h"

/* Matches `c` against the bracket expression that starts `glob`. Returns the expression's length, or 0 if unclosed. */
static size_t match_set(ql_span glob, unsigned char c, bool *matched)
{
    bool negated = ql_span_at(glob, 1) == '!' || ql_span_at(glob, 1) == '^';
    size_t first = 1 + (size_t)negated;
    bool found = false;
    for (size_t i = first; i < glob.length; i++) {
        unsigned char low = (unsigned char)glob.bytes[i];
        unsigned char high = low;
        if (low == ']' && i > first) {
            *matched = found != negated;
            return i + 1;
        }
        if (ql_span_at(glob, i + 1) == '-' && i + 2 < glob.length && glob.bytes[i + 2] != ']') {
            i += 2;
            high = (unsigned char)glob.bytes[i];
        }
        found |= c >= low && c <= high;
    }
    return 0;
}

/* Returns the length of the glob's first element if that element matches `c`, else 0. */
static size_t match_one(ql_span glob, char c)
{
    bool matched = false;
    size_t set_length = ql_span_at(glob, 0) == '[' ? match_set(glob, (unsigned char)c, &matched) : 0;
    if (set_length)
        return matched ? set_length : 0;
    if (glob.length >= 2 && glob.bytes[0] == '\\')
        return glob.bytes[1] == c ? 2 : 0;
    return glob.length && (glob.bytes[0] == '?' || glob.bytes[0] == c);
}

bool ql_glob_matches(ql_span glob, ql_span name)
{
    ql_span after_star = {NULL, 0};
    ql_span retry = name;
    while (glob.length || name.length) {
        if (ql_span_at(glob, 0) == '*') {
            glob = after_star = ql_span_from(glob, 1);
            retry = name;
            continue;
        }
        size_t used = name.length ? match_one(glob, name.bytes[0]) : 0;
        if (used) {
            glob = ql_span_from(glob, used);
            name = ql_span_from(name, 1);
        } else if (after_star.bytes && retry.length) {
            glob = after_star;
            name = retry = ql_span_from(retry, 1);
        } else {
            return false;
        }
    }
    return true;
}

bool ql_any_glob_matches(ql_span globs, ql_span name)
{
    while (globs.length)
        if (ql_glob_matches(ql_span_split(&globs, ' '), name))
            return true;
    return false;
}
