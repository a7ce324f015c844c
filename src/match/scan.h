/* The loops that every byte passes through. Each has a scalar twin that the vector forms are tested against. */
#ifndef QL_MATCH_SCAN_H
#define QL_MATCH_SCAN_H

#include "base/span.h"

/* A gram is four neighbouring bytes with letter case folded away. */
enum { QL_GRAM_BYTES = 4, QL_HIT_BITS = 32, QL_HIT_WORDS = 8, QL_LOOK_UP_BYTES = QL_HIT_BITS * QL_HIT_WORDS };
#define QL_GRAM_FOLD 0x20202020U
#define QL_GRAM_MULTIPLIER 0x9E3779B1U

static inline uint32_t ql_gram_at(const char *bytes)
{
    uint32_t gram;
    memcpy(&gram, bytes, sizeof gram);
    return gram | QL_GRAM_FOLD;
}

/* The high bits are the good ones. */
static inline uint32_t ql_gram_hash(uint32_t gram)
{
    return gram * QL_GRAM_MULTIPLIER;
}

/* A Bloom filter of grams. Each has two bits in one word, which keeps the table small enough to stay cached. */
struct ql_gram_set {
    uint32_t *words;
    unsigned shift;  /* 32 less the logarithm of the number of words */
    unsigned stride; /* 1, 2 or 4: only grams that start at its multiples are looked up */
};

/* Where a hash has the numbers of its two bits, counted from the word's top; the word's own number lies above them. */
enum { QL_FIRST_BIT_AT = 8, QL_SECOND_BIT_AT = 13, QL_MOST_SET_WORDS_LOG = 14 };

static inline uint32_t ql_gram_bits(uint32_t gram)
{
    uint32_t hash = ql_gram_hash(gram);
    return 0x80000000U >> (hash >> QL_FIRST_BIT_AT & 31) | 0x80000000U >> (hash >> QL_SECOND_BIT_AT & 31);
}

static inline void ql_gram_set_add(const struct ql_gram_set *set, uint32_t gram)
{
    set->words[ql_gram_hash(gram) >> set->shift] |= ql_gram_bits(gram);
}

static inline bool ql_gram_set_has(const struct ql_gram_set *set, uint32_t gram)
{
    return !(ql_gram_bits(gram) & ~set->words[ql_gram_hash(gram) >> set->shift]);
}

/* Two bytes of some text, and how far into it they stand. */
struct ql_byte_pair {
    char first;
    char second;
    uint16_t first_offset;
    uint16_t second_offset; /* no less than the first */
};

struct ql_scanner {
    const char *name;
    /* The offset of the first byte up to ESC (0x1b), so of any newline, return or colour code; else the length. */
    size_t (*find_control)(ql_span text);
    /*
     * Looks up the grams that start in the QL_LOOK_UP_BYTES from `start`, a multiple of that number. Bit n of `hits` is
     * set where n is a multiple of the stride and the gram at `start` + n is in the set. Returns a bit for each word of
     * `hits` that has one; the other words may be left as they were.
     */
    unsigned (*look_up_grams)(const struct ql_gram_set *set, ql_span text, size_t start, uint32_t hits[QL_HIT_WORDS]);
    /* Whether the gram stands anywhere in the text. */
    bool (*has_gram)(ql_span text, uint32_t gram);
    /* The first place from `start` on where text with this pair could begin; else QL_NOT_FOUND. */
    size_t (*find_pair)(ql_span text, size_t start, struct ql_byte_pair pair);
};

/* Those that this processor can run, fastest first; the last is the scalar one, and NULL follows it. */
const struct ql_scanner *const *ql_scanners(void);

#endif
