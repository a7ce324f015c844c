#include "unit/support/dice.h"

#include <stdlib.h>

#include "base/hash.h"

size_t roll(size_t sides)
{
    static uint64_t seed;
    static uint64_t rolls;
    if (!rolls++)
        ql_span_to_number(ql_span_of(getenv("TEST_SEED")), &seed);
    return ql_hash_number(ql_hash_number(0, seed), rolls) % sides;
}

ql_span roll_text(char *out, size_t most, const char *alphabet)
{
    size_t length = roll(most + 1);
    for (size_t i = 0; i < length; i++)
        out[i] = alphabet[roll(strlen(alphabet))];
    out[length] = '\0';
    return (ql_span){out, length};
}
