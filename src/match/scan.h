/* The inner loops that see every byte, in AVX2, SSE2 and NEON. Tests compare each with its scalar version. */
#ifndef QL_MATCH_SCAN_H
#define QL_MATCH_SCAN_H

#include "base/span.h"

/* A gram is four consecutive bytes, case-folded. */
enum { QL_GRAM_BYTES = 4, QL_HIT_BITS = 32, QL_HIT_WORDS = 8, QL_LOOK_UP_BYTES = QL_HIT_BITS * QL_HIT_WORDS };
#define QL_GRAM_FOLD 0x20202020U
#define QL_GRAM_MULTIPLIER 0x9E3779B1U

static inline uint32_t ql_gram_at(const char *bytes)
{
    uint32_t gram;
    memcpy(&gram, bytes, sizeof gram);
    return gram | QL_GRAM_FOLD;
}

/* Use the high bits of the result, which are the well-mixed ones. */
static inline uint32_t ql_gram_hash(uint32_t gram)
{
    return gram * QL_GRAM_MULTIPLIER;
}

/* A Bloom filter of grams. A gram's two bits are in one word, so a lookup is one load from a small, cached table. */
struct ql_gram_set {
    uint32_t *words;
    unsigned shift;  /* 32 minus log2 of the number of words */
    unsigned stride; /* 1, 2 or 4: only grams at multiples of the stride are looked up */
};

/* The offsets in a hash of the two 5-bit bit numbers (0 is a word's top bit). The word's index lies above both. */
enum { QL_FIRST_BIT_AT = 8, QL_SECOND_BIT_AT = 13, QL_MAX_SET_WORDS_LOG = 14 };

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

/* Two bytes of a search string, and their offsets in the string. */
struct ql_byte_pair {
    char first;
    char second;
    uint16_t first_offset;
    uint16_t second_offset; /* at least first_offset */
};

struct ql_scanner {
    const char *name;
    /* Returns the offset of the first byte up to ESC (0x1b), such as \n, \r or a colour code; else the length. */
    size_t (*find_control)(ql_span text);
    /*
     * Looks up the grams that start in the QL_LOOK_UP_BYTES bytes from `start`, a multiple of QL_LOOK_UP_BYTES. Sets
     * bit n of `hits` where n is a multiple of the stride and the gram at `start` + n is in the set. Returns a bit for
     * each word of `hits` that has a hit; the other words may be left unwritten.
     */
    unsigned (*look_up_grams)(const struct ql_gram_set *set, ql_span text, size_t start, uint32_t hits[QL_HIT_WORDS]);
    /* Whether the gram occurs anywhere in the text. */
    bool (*has_gram)(ql_span text, uint32_t gram);
    /* Returns the first offset from `start` on at which a string with this pair could begin, or QL_NOT_FOUND. */
    size_t (*find_pair)(ql_span text, size_t start, struct ql_byte_pair pair);
};

/* Returns the scanners that this CPU can run, fastest first and the scalar scanner last, NULL-terminated. */
const struct ql_scanner *const *ql_scanners(void);

#endif
