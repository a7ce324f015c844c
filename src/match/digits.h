/* A hash that ignores the values of digits. Caches use it as key, since most log lines repeat with other digits. */
#ifndef QL_MATCH_DIGITS_H
#define QL_MATCH_DIGITS_H

#if defined(__x86_64__)
#include <emmintrin.h>
#else
#include <arm_neon.h>
#endif

#include "base/vector.h"

/* After subtracting '0', only digits are below 10. A maximum with 9 makes digits equal and keeps all other bytes. */
static inline uint64_t ql_hash_block(uint64_t hash, const char *block)
{
    ql_vector values = ql_vector_at(block) - '0';
#if defined(__x86_64__)
    ql_halves words = (ql_halves)_mm_max_epu8((__m128i)values, _mm_set1_epi8(9));
#else
    ql_halves words = (ql_halves)vmaxq_u8((uint8x16_t)values, vdupq_n_u8(9));
#endif
    __uint128_t product = (__uint128_t)(words[0] ^ 0x9E3779B97F4A7C15U) * (words[1] ^ hash);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* Texts that differ only in the values of their digits get the same hash. The hash is always odd. */
static inline uint64_t ql_digitless_hash(ql_span text)
{
    uint64_t hash = (text.length + 1) * 0xD6E8FEB86659FD93U;
    if (text.length < sizeof(ql_vector)) {
        char padded[sizeof(ql_vector)] = {0};
        for (size_t i = 0; i < text.length; i++)
            padded[i] = text.bytes[i];
        return ql_hash_block(hash, padded) | 1;
    }
    const char *last = text.bytes + text.length - sizeof(ql_vector);
    for (const char *block = text.bytes; block < last; block += sizeof(ql_vector))
        hash = ql_hash_block(hash, block);
    return ql_hash_block(hash, last) | 1;
}

#endif
