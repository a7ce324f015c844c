#include "reading/usual.h"

#include "base/hash.h"
#include "reading/frame.h"
#include "reading/label.h"

typedef unsigned char vector __attribute__((vector_size(16)));
typedef uint64_t halves __attribute__((vector_size(16)));

static uint64_t hash_without_digits(uint64_t hash, vector bytes)
{
    vector values = bytes - '0';
    halves words = (halves)(bytes - (values & (vector)(values < 10)));
    hash = (hash ^ hash >> 32 ^ words[0]) * 0x9E3779B97F4A7C15U;
    return (hash ^ hash >> 32 ^ words[1]) * 0x9E3779B97F4A7C15U;
}

uint64_t ql_usual_key(ql_span text)
{
    uint64_t hash = text.length;
    vector bytes = {0};
    for (size_t offset = 0; offset + sizeof bytes < text.length; offset += sizeof bytes) {
        memcpy(&bytes, text.bytes + offset, sizeof bytes);
        hash = hash_without_digits(hash, bytes);
    }
    if (text.length >= sizeof bytes)
        memcpy(&bytes, text.bytes + text.length - sizeof bytes, sizeof bytes);
    else if (text.length)
        memcpy(&bytes, text.bytes, text.length);
    return ql_hash_number(hash_without_digits(hash, bytes), 0) | 1;
}

/* There, a level may be a number. */
static bool is_json(ql_span text)
{
    return ql_span_find(text, QL_SPAN("\":")) != QL_NOT_FOUND;
}

void ql_usual_offer(struct ql_usual *usual, uint64_t key, ql_span text)
{
    uint64_t *slot = &usual->keys[key / 2 % QL_USUAL_LINES];
    /* Keys are odd. An even one marks a first sighting, so that a line that never comes again is spared the rest. */
    if (*slot != key - 1)
        *slot = key - 1;
    else if (!is_json(text) && !ql_labels_of(text).length && !ql_frame_of(text).kind)
        *slot = key;
}
