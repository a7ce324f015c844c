/*
 * The one reading of a line. The rules, thin, fold, merge, top and suggest all ask here, and so they agree.
 *
 *     [rank3]: 2026-03-01 09:00:00,120 WARNING loader.py:88: image 12 has no labels
 *     `labels´ `stamp´                 `level´ `place´       `message´
 *              `prefix´
 *
 * A line is read from the left, and each step reads only what the steps before it have left.
 *
 * 1. Labels (label.h) are what launchers put first. They say who printed the line, and nothing of what it says.
 * 2. The prefix (prefix.h) is what a logger put next. Only a time in the prefix is a stamp, which two printings of one
 *    line may differ in. The same time in the message is a value.
 * 3. The level (level.h) is the one that the prefix names. Without one, a table of formats knows what crashes and
 *    runtimes print. This is the one step that depends on earlier lines: all of a traceback is an error, and so a
 *    writer's lines must be read in order, with one ql_level_state.
 * 4. The frame (frame.h) is there if the text starts with a progress bar of a known make.
 * 5. The shape (shape.h) is the text with its numbers masked: lines of one shape are one message. The text's hash
 *    masks only stamps and pids: lines with one hash say the same.
 * 6. The kinds (kind.h) say what the wording gives away: a result, a record, trouble, a complaint. One walk over the
 *    tokens (token.h) looks each word up in one table (words.h) and weighs each number by its neighbours.
 *
 * Every step leans one way in doubt: the prefix is too short, the shapes differ, the line is a result. A rule that
 * hides repeats then hides less, which is the small fault.
 *
 * Only the labels are read at once. Each other step is taken when it is first asked for, and kept. Most lines of a log
 * are an earlier line with other digits, and the steps from 2 on hardly ever depend on which digits those are, so a
 * writer may keep their answers in a ql_reading_cache. Nothing here allocates or locks.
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
    ql_span text; /* behind the labels */
    struct ql_labels labels;
    struct ql_standing standing; /* level info outside all reports, until ql_read_level is called */

    /* Read these through the functions below. */
    unsigned known;
    unsigned kinds;
    uint64_t text_hash;
    uint64_t wording;
    uint64_t cache_key;
    struct ql_cached_reading *cache_entry;
    struct ql_last_prefix *last_prefix;
    struct ql_prefix prefix;
    struct ql_frame frame;
};

enum { QL_CACHED_READINGS = 64 };

/* Starts zeroed. */
struct ql_reading_cache {
    struct ql_last_prefix last_prefix;
    struct ql_cached_reading {
        uint64_t key;
        uint64_t wording;
        struct ql_prefix prefix;
        uint16_t kinds;
        uint8_t level;
        struct ql_shape shape; /* its hash is 0 until it is asked for */
    } entries[QL_CACHED_READINGS];
};

/* The text must outlive the reading. */
void ql_read(struct ql_reading *reading, ql_span line);
/* Takes what the cache knows. If that is nothing, ql_read_level will offer it this line. */
void ql_recall_reading(struct ql_reading *reading, const struct ql_level_state *state, struct ql_reading_cache *cache);
/* For each of a writer's lines in order. With no state, the line is read as if it stood alone. */
enum ql_level ql_read_level(struct ql_reading *reading, struct ql_level_state *state);
enum ql_level ql_level_by_itself(ql_span line);

const struct ql_prefix *ql_prefix(struct ql_reading *reading);
const struct ql_frame *ql_frame(struct ql_reading *reading);
/* A bit for each ql_kind, and QL_IS_LOGGED. */
unsigned ql_kinds(struct ql_reading *reading);
struct ql_shape ql_shape(struct ql_reading *reading);
/* Without labels, stamps and pids. */
uint64_t ql_unlabelled_hash(struct ql_reading *reading);
/* Of the message's words alone. */
uint64_t ql_wording(struct ql_reading *reading);
/* For a narrow column: without labels and prefix, and without all up to a place such as "[pair.cc:554] ". */
ql_span ql_message_in(ql_span line);

/* A label such as "3: " counts here, as it may be the line's own numbering. */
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
