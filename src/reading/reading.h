/*
 * The parsed form of a line. The rules, thin, fold, merge, top and suggest all use this parser, and so they agree.
 *
 *     [rank3]: 2026-03-01 09:00:00,120 WARNING loader.py:88: image 12 has no labels
 *     labels   timestamp               level   location      message
 *              |----------------- prefix ------------------|
 *
 * A line is parsed from the left, and each step sees only the text that the earlier steps have left.
 *
 * 1. Labels (label.h) are what launchers put first. Labels say which process printed the line.
 * 2. The prefix (prefix.h) is what a logger put next. Only a time in the prefix is a timestamp, which comparisons of
 *    lines ignore. A time in the message is a value.
 * 3. The level (level.h) comes from the prefix, or else from a table of what crashes and runtimes print, or else is
 *    info. Only this step depends on earlier lines: every line of a traceback is an error, so a writer's lines must be
 *    read in order, with one ql_level_state.
 * 4. The frame (frame.h) is set if the text starts with a progress bar of a known format.
 * 5. The shape (shape.h) is the text with its numbers masked: lines of one shape are instances of one message. The text
 *    hash masks only timestamps and pids: lines with one text hash are duplicates.
 * 6. The kinds (kind.h) classify the text: a result, a record, trouble, a complaint. One pass over the tokens (token.h)
 *    looks each word up in one table (words.h) and classifies each number by its neighbours.
 *
 * In doubt, every step errs in the same direction: the prefix is too short, the shapes differ, the line is a result. A
 * rule that hides repeats then hides less, which is the safer mistake.
 *
 * Only the labels are parsed eagerly. Each other step runs at first use, and its result is kept. Most log lines repeat
 * an earlier line with other digits, and steps 2 to 6 hardly ever depend on the digits' values, so a writer may cache
 * the results in a ql_reading_cache. Nothing here allocates or locks.
 */
#ifndef QL_READING_READING_H
#define QL_READING_READING_H

#include "match/digits.h"
#include "reading/frame.h"
#include "reading/kind.h"
#include "reading/label.h"
#include "reading/level.h"
#include "reading/shape.h"

struct ql_reading {
    ql_span line; /* the visible text */
    ql_span text; /* the visible text behind the labels */
    struct ql_labels labels;
    struct ql_severity severity; /* info and outside all reports, until ql_read_level is called */

    /* Computed lazily; use the functions below. */
    unsigned known;
    unsigned kinds;
    uint64_t text_hash;
    uint64_t template_hash;
    uint64_t cache_key;
    struct ql_cached_reading *cache_entry;
    struct ql_prefix_cache *last_prefix;
    struct ql_prefix prefix;
    struct ql_frame frame;
};

enum { QL_CACHED_READINGS = 64 };

/* A direct-mapped cache of readings, keyed by ql_digitless_hash. Starts zeroed. */
struct ql_reading_cache {
    struct ql_prefix_cache last_prefix;
    struct ql_cached_reading {
        uint64_t key;
        uint64_t template_hash;
        struct ql_prefix prefix;
        uint16_t kinds;
        uint8_t level;
        struct ql_shape shape; /* the hash is 0 until the shape is first needed */
    } entries[QL_CACHED_READINGS];
};

/* Starts a reading. The line must outlive the reading. */
void ql_read(struct ql_reading *reading, ql_span line);
/* Fills the reading from the cache. On a miss, ql_read_level later offers the line to the cache. */
void ql_reading_from_cache(struct ql_reading *reading, const struct ql_level_state *state,
                           struct ql_reading_cache *cache);
/* Call for each of a writer's lines, in order. With a NULL state, earlier lines are not considered. */
enum ql_level ql_read_level(struct ql_reading *reading, struct ql_level_state *state);
enum ql_level ql_level_by_itself(ql_span line);

const struct ql_prefix *ql_prefix(struct ql_reading *reading);
const struct ql_frame *ql_frame(struct ql_reading *reading);
/* Returns a bit for each ql_kind, and for each internal kind of kind.h. */
unsigned ql_kinds(struct ql_reading *reading);
struct ql_shape ql_shape(struct ql_reading *reading);
/* Hashes the text without labels, timestamps and pids. */
uint64_t ql_unlabelled_hash(struct ql_reading *reading);
/* Hashes the message's template: its words without numbers, names and punctuation. */
uint64_t ql_template_hash(struct ql_reading *reading);
/* Shortens a line for a narrow column: strips labels, prefix, and all up to a location such as "[pair.cc:554] ". */
ql_span ql_message_in(ql_span line);

/* Like ql_unlabelled_hash, but includes an uncertain label such as "3: ", which may be the line's own numbering. */
static inline uint64_t ql_text_hash(struct ql_reading *reading)
{
    return ql_unlabelled_hash(reading) + (reading->labels.is_certain ? 0 : reading->labels.hash);
}

static inline ql_span ql_message_text(struct ql_reading *reading)
{
    return ql_span_from(reading->text, ql_prefix(reading)->length);
}

static inline bool ql_is_kind(struct ql_reading *reading, enum ql_kind kind)
{
    return ql_kinds(reading) >> kind & 1;
}

#endif
