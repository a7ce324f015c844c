/* Portable 16-byte SIMD. A comparison gives a vector with all bits set in each byte for which it holds. */
#ifndef QL_BASE_VECTOR_H
#define QL_BASE_VECTOR_H

#include "base/span.h"

typedef unsigned char ql_vector __attribute__((vector_size(16)));
typedef uint64_t ql_halves __attribute__((vector_size(16)));

static inline ql_vector ql_vector_at(const char *bytes)
{
    ql_vector vector;
    memcpy(&vector, bytes, sizeof vector);
    return vector;
}

static inline ql_vector ql_digits_in(ql_vector bytes)
{
    return (ql_vector)(bytes - '0' < 10);
}

static inline ql_vector ql_letters_in(ql_vector bytes)
{
    return (ql_vector)((bytes | 0x20) - 'a' < 26);
}

static inline bool ql_vector_has_any(ql_vector test)
{
    return ((ql_halves)test)[0] | ((ql_halves)test)[1];
}

#endif
