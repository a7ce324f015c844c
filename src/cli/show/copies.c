#include "cli/show/copies.h"

#include <limits.h>
#include <stdlib.h>

#include "base/glob.h"
#include "base/hash.h"
#include "cli/common/console.h"
#include "config/load.h"
#include "rules/target.h"

enum { BUCKETS = 128 * 1024, WAYS = 4, SETS = 4, READ_AHEAD_BYTES = 64 * 1024 };
#define SUMMARY QL_SPAN("summary.log")

/* How often one line has occurred in the files of each copy set. */
struct occurrences {
    uint64_t key;
    uint32_t counts[SETS];
    bool is_pinned; /* the line has a copy, so this slot is never evicted */
};

struct ql_copies {
    struct ql_loaded_rules *rules;
    struct occurrences *table; /* NULL while no file holds copies */
};

struct ql_copies *ql_copies_new(const char *folder)
{
    struct ql_copies *copies = ql_check_alloc(calloc(1, sizeof *copies));
    char *path = ql_format("%s/rules", folder);
    copies->rules =
        ql_check_alloc(ql_rules_load(&(struct ql_rules_request){.found_file = path, .packs = ql_lean_packs}));
    free(path);
    return copies;
}

/* Another machine's file has that machine's name before the extension. */
static bool is_file_of(ql_span target, ql_span name)
{
    ql_span anything[QL_FIELD_COUNT];
    for (size_t i = 0; i < QL_FIELD_COUNT; i++)
        anything[i] = QL_SPAN("*");
    char buffer[PATH_MAX];
    char host_buffer[PATH_MAX];
    struct ql_text glob = QL_TEXT(buffer);
    struct ql_text with_host = QL_TEXT(host_buffer);
    ql_target_expand(target, anything, &glob);
    const char *dot = strrchr(buffer + ql_span_directory(ql_text_span(&glob)).length, '.');
    ql_text_format(&with_host, "%.*s.*%s", (int)(dot ? (size_t)(dot - buffer) : glob.length), buffer, dot ? dot : "");
    return ql_glob_matches(ql_text_span(&glob), name) || ql_glob_matches(ql_text_span(&with_host), name);
}

static unsigned copy_set_of(const struct ql_copies *copies, ql_span name)
{
    if (is_file_of(SUMMARY, name))
        return 1;
    unsigned earlier_targets = 0;
    for (const struct ql_rule *rule = copies->rules->set.rules; rule; rule = rule->next) {
        if (rule->action != QL_COPY || !rule->target.length || ql_span_equal(rule->target, SUMMARY))
            continue;
        if (is_file_of(rule->target, name))
            return 2 + earlier_targets % (SETS - 2);
        earlier_targets++;
    }
    return 0;
}

static struct occurrences *occurrences_of(const struct ql_copies *copies, const struct ql_log_entry *entry)
{
    uint64_t key = ql_hash_span(ql_hash_span(ql_hash_span(0, entry->pid), entry->tid), entry->line) | 1;
    struct occurrences *bucket = copies->table + (key >> 1) % BUCKETS * WAYS;
    struct occurrences *victim = NULL;
    for (size_t i = 0; i < WAYS; i++) {
        /* Each key starts at its own way, so that new keys do not all evict each other. */
        struct occurrences *occurrences = &bucket[((key >> 32) + i) % WAYS];
        if (occurrences->key == key)
            return occurrences;
        if (!occurrences->is_pinned && (!victim || (victim->key && !occurrences->key)))
            victim = occurrences;
    }
    if (victim)
        *victim = (struct occurrences){.key = key};
    return victim;
}

void ql_copies_add_log(struct ql_copies *copies, struct ql_log_cursor *cursor)
{
    cursor->copy_set = copy_set_of(copies, cursor->name);
    if (!cursor->copy_set)
        return;
    if (!copies->table)
        copies->table = ql_check_alloc(calloc((size_t)BUCKETS * WAYS, sizeof copies->table[0]));
    /* Pin these lines in advance: plain files are shown in turn, so a copy may come long after its original. */
    struct ql_log_cursor ahead = *cursor;
    ahead.unpacker = NULL;
    while (ql_log_cursor_next(&ahead, READ_AHEAD_BYTES, true) && ahead.is_plain) {
        struct occurrences *occurrences = occurrences_of(copies, &ahead.entry);
        if (occurrences)
            occurrences->is_pinned = true;
    }
    free(ahead.buffer);
    for (size_t i = 0; i < cursor->file_count; i++)
        cursor->files[i]->offset = cursor->files[i]->lines = 0;
    cursor->has_failed = ahead.has_failed;
}

bool ql_copies_is_repeat(struct ql_copies *copies, const struct ql_log_cursor *cursor)
{
    struct occurrences *occurrences = copies->table ? occurrences_of(copies, &cursor->entry) : NULL;
    if (!occurrences)
        return false;
    uint32_t count = ++occurrences->counts[cursor->copy_set];
    for (unsigned set = 0; set < SETS; set++)
        if (set != cursor->copy_set && occurrences->counts[set] >= count)
            return true;
    return false;
}
