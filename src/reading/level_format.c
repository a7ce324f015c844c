/* Matches lines against the formats of level_table.h. */
#include "reading/level_table.h"

#include <stdatomic.h>

#include "reading/prefix.h"

static bool is_in_class(char class, char c)
{
    if (class == 'd')
        return ql_is_digit(c);
    if (class == 'n')
        return ql_is_letter(c) || ql_is_digit(c) || c == '_' || c == '.' || c == '$';
    return (c == ' ' || c == '\t') == (class == '_');
}

static ql_span plain_start(const char *format)
{
    return (ql_span){format, strcspn(format, "%")};
}

static bool matches_anywhere(const char *format, ql_span text)
{
    ql_span plain = plain_start(format);
    for (size_t at; (at = ql_span_find(text, plain)) != QL_NOT_FOUND; text = ql_span_from(text, at + 1))
        if (ql_format_matches(format, ql_span_from(text, at)))
            return true;
    return !*format;
}

/* Recurses once for each % of the format. */
bool ql_format_matches(const char *format, ql_span text)
{
    for (; *format != '%'; format++, text = ql_span_from(text, 1))
        if (!*format || *format != ql_span_at(text, 0))
            return !*format;
    char class = format[1];
    format += 2;
    if (class == '$')
        return !ql_span_trim(text).length;
    if (class == 'm' || class == 't')
        return ql_span_trim(text).length && !ql_is_value(text, class == 't');
    if (class == 's')
        return matches_anywhere(format, text);
    size_t longest = 0;
    while (longest < text.length && is_in_class(class, text.bytes[longest]))
        longest++;
    size_t shortest = class == 'd' || class == 'w';
    for (size_t end = longest + 1; end-- > shortest;)
        if ((!*format || *format == '%' || *format == ql_span_at(text, end)) &&
            ql_format_matches(format, ql_span_from(text, end)))
            return true;
    return false;
}

/*
 * An index rejects most lines quickly. Each format has a key of 7 consecutive plain bytes. At any offset, 7 bytes cover
 * one of the line's aligned 4-byte groups, so only the aligned groups are looked up. A format that starts with 4 plain
 * bytes needs no key: the line's first group, inverted, finds that format.
 */
enum { GROUP_BYTES = 4, KEY_BYTES = 7, HASH_BITS = 15, BUCKETS = 256, SET_WORDS = QL_MAX_LEVEL_FORMATS / 64 };

static struct {
    _Atomic uint64_t hashes[(1 << HASH_BITS) / 64];
    _Atomic uint64_t formats[BUCKETS][SET_WORDS];
    _Atomic uint8_t key_offsets[QL_MAX_LEVEL_FORMATS];
    atomic_bool is_built;
} groups;

static uint32_t group_at(const char *bytes)
{
    uint32_t group;
    memcpy(&group, bytes, sizeof group);
    return group;
}

static uint32_t hash_group(uint32_t group)
{
    return group * 0x9E3779B1U >> (32 - HASH_BITS);
}

static bool is_known(uint32_t hash)
{
    return atomic_load_explicit(&groups.hashes[hash / 64], memory_order_relaxed) >> hash % 64 & 1;
}

static void add_group(uint32_t group, size_t format)
{
    uint32_t hash = hash_group(group);
    atomic_fetch_or(&groups.hashes[hash / 64], UINT64_C(1) << hash % 64);
    atomic_fetch_or(&groups.formats[hash % BUCKETS][format / 64], UINT64_C(1) << format % 64);
}

/* Returns the offset of the 7 bytes that look least like prose, or 0 if the format has no key. */
static size_t choose_key(const char *format)
{
    size_t best = 0;
    size_t best_score = 0;
    for (size_t at = 2; format[at]; at++) {
        if (format[at - 1] == '%' || plain_start(format + at).length < KEY_BYTES)
            continue;
        size_t score = 1;
        for (size_t i = 0; i < KEY_BYTES; i++)
            score += strchr(" etaoinshr", format[at + i]) ? 0U : i == 0 || i == KEY_BYTES - 1 ? 1U : 2U;
        if (score > best_score) {
            best = at;
            best_score = score;
        }
    }
    return best;
}

/* Needs no lock: threads and signal handlers that build at the same time all set the same bits. */
__attribute__((cold)) static void build_groups(void)
{
    for (size_t i = 0; i < ql_level_format_count; i++) {
        const char *format = ql_level_formats[i].format;
        size_t key = plain_start(format).length >= GROUP_BYTES ? 0 : choose_key(format);
        atomic_store(&groups.key_offsets[i], (uint8_t)key);
        if (!key)
            add_group(~group_at(format), i);
        for (size_t at = 0; key && at < GROUP_BYTES; at++)
            add_group(group_at(format + key + at), i);
    }
    atomic_store(&groups.is_built, true);
}

static bool has_key_around(ql_span text, size_t at, size_t format)
{
    size_t offset = atomic_load_explicit(&groups.key_offsets[format], memory_order_relaxed);
    const char *key = ql_level_formats[format].format + offset;
    if (!offset)
        return !at;
    for (size_t start = at - ql_min(at, GROUP_BYTES - 1); start <= at && start + KEY_BYTES <= text.length; start++)
        if (group_at(text.bytes + start) == group_at(key) &&
            group_at(text.bytes + start + KEY_BYTES - GROUP_BYTES) == group_at(key + KEY_BYTES - GROUP_BYTES))
            return true;
    return false;
}

struct search {
    size_t first_match;
    uint64_t tried[SET_WORDS];
};

__attribute__((noinline)) static void try_formats(struct search *search, ql_span text, size_t at, uint32_t hash)
{
    for (size_t word = 0; word < SET_WORDS; word++) {
        uint64_t bits = atomic_load_explicit(&groups.formats[hash % BUCKETS][word], memory_order_relaxed);
        for (bits &= ~search->tried[word]; bits; bits &= bits - 1) {
            size_t format = word * 64 + (size_t)__builtin_ctzll(bits);
            if (format > search->first_match || !has_key_around(text, at, format))
                continue;
            search->tried[word] |= UINT64_C(1) << format % 64;
            if (ql_format_matches(ql_level_formats[format].format, text))
                search->first_match = format;
        }
    }
}

const struct ql_level_format *ql_find_level_format(ql_span text)
{
    if (text.length < GROUP_BYTES)
        return NULL;
    if (!atomic_load_explicit(&groups.is_built, memory_order_acquire))
        build_groups();
    struct search search = {.first_match = QL_NOT_FOUND};
    uint32_t hash = hash_group(~group_at(text.bytes));
    if (is_known(hash))
        try_formats(&search, text, 0, hash);
#pragma GCC unroll 4
    for (size_t at = 0; at <= text.length - GROUP_BYTES; at += GROUP_BYTES)
        if (QL_UNLIKELY(is_known(hash = hash_group(group_at(text.bytes + at)))))
            try_formats(&search, text, at, hash);
    return search.first_match == QL_NOT_FOUND ? NULL : &ql_level_formats[search.first_match];
}
