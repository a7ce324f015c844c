/* Lines with the same words: how many there were, how they varied, and where they stood. */
#ifndef QL_CLI_SUGGEST_GROUP_H
#define QL_CLI_SUGGEST_GROUP_H

#include "cli/suggest/signs.h"
#include "cli/suggest/words.h"
#include "rules/rule.h"

enum { QL_FEW_TEXTS = 16, QL_FORM_BITS = 16384, QL_FORM_COUNTS = 2048 };

enum ql_role {
    QL_FIRST_LINE, /* of a message */
    QL_INNER_LINE, /* a warning's source line, a traceback's frame */
};

/* Lines are never grouped if these differ. */
struct ql_class {
    enum ql_role role;
    enum ql_level level;
    bool is_cut;
};

/* One line, without its labels or a bar before it. */
struct ql_sighting {
    struct ql_class kind;
    struct ql_words words;
    uint64_t text_hash;
    uint64_t rest_shape; /* of its message's other lines */
    bool has_labels;
    bool follows_bar;
};

/* Where a group's lines stood. Each is a count of lines. */
enum ql_place { QL_ANYWHERE, QL_BEFORE_RESULT, QL_BEHIND_RESULT, QL_BEHIND_ERROR, QL_PLACE_COUNT };

/* Each is true once it held for any line. */
enum ql_trait {
    QL_LABELLED = 1 << 0,
    QL_FOLLOWS_BAR = 1 << 1,
    QL_MEASUREMENTS_VARY = 1 << 2,
    QL_REST_VARIES = 1 << 3,
    QL_REST_HAS_RESULTS = 1 << 4,
    QL_HAS_GRAVE_END = 1 << 5, /* beyond the start that is read of a long line */
    QL_IN_REPORT = 1 << 6,     /* that is longer than one message */
    QL_HAS_NAMES = 1 << 7,
};

struct ql_sample {
    struct ql_sample *next;
    size_t length;
    char bytes[];
};

struct ql_group {
    struct ql_class kind;
    size_t word_count;
    uint64_t words[QL_MAX_WORDS]; /* their hashes */
    uint64_t gaps_with_values;

    uint64_t counts[QL_PLACE_COUNT];
    uint64_t inner_lines;
    unsigned traits;
    unsigned signs;
    uint64_t first_measurements;
    uint64_t first_rest_shape;
    size_t text_count; /* of different texts, up to QL_FEW_TEXTS, which stands for any more */
    uint64_t texts[QL_FEW_TEXTS];

    /* The first line, and each that brought a new form to some gap. Patterns are made from these. */
    struct ql_sample *samples;
    size_t sample_count;
    size_t sample_bytes;
    uint8_t form_counts[QL_FORM_COUNTS];
    uint8_t seen_forms[QL_FORM_BITS / 8];
};

static inline ql_span ql_sample_text(const struct ql_sample *sample)
{
    return (ql_span){sample->bytes, sample->length};
}

static inline bool ql_group_has_sign(const struct ql_group *group, enum ql_sign sign)
{
    return group->signs >> sign & 1;
}

uint64_t ql_kind_hash(struct ql_class kind);
uint64_t ql_sighting_key(const struct ql_sighting *sighting);

/* Empty, and ready for the line. */
struct ql_group *ql_group_new(const struct ql_sighting *sighting) __attribute__((returns_nonnull));
void ql_group_free(struct ql_group *group);
void ql_group_add(struct ql_group *group, const struct ql_sighting *sighting);
/* Moves all lines of `part` into `group`, and frees `part`. The words are left to the caller. */
void ql_group_absorb(struct ql_group *group, struct ql_group *part);

/* Whether its lines look like metrics or results, going by those so far. */
bool ql_group_is_results(const struct ql_group *group);

#endif
