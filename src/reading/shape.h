/* Hashes that decide whether two lines count as the same. All texts here are without labels. */
#ifndef QL_READING_SHAPE_H
#define QL_READING_SHAPE_H

#include "reading/prefix.h"

enum { QL_SHAPE_NUMBERS = 8 };

/* The text with timestamps, numbers and addresses masked, and runs of blanks collapsed. A status code is not masked. */
struct ql_shape {
    uint64_t hash;
    uint8_t number_count;
    bool depends_on_digits; /* the same text with other digits may have another shape, so do not cache this shape */
    /* The range of each masked number. The last range also spans all further numbers. */
    struct ql_masked_number {
        uint32_t start;
        uint32_t end;
    } numbers[QL_SHAPE_NUMBERS];
};

struct ql_shape ql_shape_of(ql_span text, const struct ql_prefix *prefix);
/* Hashes the value of one masked number of `text`. */
uint64_t ql_masked_number_hash(ql_span text, struct ql_masked_number number);
/* Hashes the text without timestamps and pids. Other numbers count, including dates and times in the message. */
uint64_t ql_hash_without_timestamps(ql_span text, const struct ql_prefix *prefix);
/* Hashes only the words. Units are skipped, because a unit changes with its number's size. */
uint64_t ql_hash_template(ql_span text);
/* Returns the length of the start of `text` that has the shape of all of `model`, or 0. */
size_t ql_shape_prefix_length(ql_span text, ql_span model);

#endif
