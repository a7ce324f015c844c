/* A fast 64-bit hash for tables and names. Not cryptographic. */
#ifndef QL_BASE_HASH_H
#define QL_BASE_HASH_H

#include "base/span.h"

static inline uint64_t ql_hash_number(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value ^ 0x243F6A8885A308D3U) * 0x9E3779B97F4A7C15U;
    hash = (hash ^ hash >> 32) * 0xD6E8FEB86659FD93U;
    return hash ^ hash >> 29;
}

static inline uint64_t ql_hash_span(uint64_t hash, ql_span span)
{
    uint64_t word;
    hash = ql_hash_number(hash, span.length);
    for (; span.length >= sizeof word; span = ql_span_from(span, sizeof word)) {
        memcpy(&word, span.bytes, sizeof word);
        hash = ql_hash_number(hash, word);
    }
    word = 0;
    for (size_t i = 0; i < span.length; i++)
        word = word << 8 | (unsigned char)span.bytes[i];
    return ql_hash_number(hash, word);
}

#endif
