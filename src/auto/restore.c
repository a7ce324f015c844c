#include "auto/restore.h"

enum { START_BYTES = 32 * 1024 };

struct ql_hidden_start {
    uint64_t labels;
    size_t length;  /* 0 if nothing is kept, as after a message that was too long */
    bool is_merged; /* the last line was hidden by a merge */
    char bytes[];
};

ql_span ql_restore(ql_hidden_starts starts, const struct ql_platform *platform, const struct ql_line *line,
                   const struct ql_verdict *verdict)
{
    const struct ql_reading *reading = line->reading;
    struct ql_hidden_start **slot = &starts[ql_rank_slot(reading->labels)];
    bool is_taken =
        verdict->fate == QL_HIDE && ql_rule_falls_through(verdict->rule->rule) && !line->preparation->taken_by;
    struct ql_hidden_start *start = *slot || !is_taken ? *slot : (*slot = platform->alloc_memory(START_BYTES));
    if (!start || line->preparation->is_frame || (!reading->text.length && !is_taken))
        return QL_SPAN("");
    bool is_part = verdict->continues_fold ||
                   (start->is_merged && (line->preparation->continues_message || !reading->text.length));
    size_t kept = is_part && start->labels == reading->labels.hash ? start->length : 0;
    start->length = 0;
    if (!is_taken)
        return (ql_span){start->bytes, verdict->fate == QL_HIDE ? 0 : kept};
    if ((kept || !is_part) && line->part == QL_WHOLE_LINE && sizeof *start + kept + line->bytes.length <= START_BYTES) {
        memcpy(start->bytes + kept, line->bytes.bytes, line->bytes.length);
        start->labels = reading->labels.hash;
        start->is_merged = verdict->rule->rule->action == QL_MERGE;
        start->length = kept + line->bytes.length;
    }
    return QL_SPAN("");
}

void ql_hidden_starts_free(ql_hidden_starts starts, const struct ql_platform *platform)
{
    for (size_t i = 0; i < QL_FOLLOWED_RANKS; i++)
        if (starts[i])
            platform->free_memory(starts[i], START_BYTES);
}
