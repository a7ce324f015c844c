#include "folder/stats.h"

#include "config/config.h"
#include "folder/mailbox.h"
#include "folder/records.h"
#include "shm/header.h"
#include "sys/files.h"
#include "sys/os.h"

/* In a folder that machines share, each saves an array of these as .counts-2-ID, and stats.json is their sum. */
struct counts_entry {
    uint64_t identity;
    uint64_t counts[QL_OUTCOME_COUNT];
    char name[QL_MAX_NAME_BYTES + 8];
    char pattern[QL_COUNTED_PATTERN_BYTES + 8];
    char example[QL_COUNTED_EXAMPLE_BYTES + 4];
};

#define COUNTS_PREFIX ".counts-2-"
enum { MAX_REWRITES = 3 };

static void append(struct ql_stats *stats, struct ql_rule_stats rule)
{
    if (stats->count == stats->capacity) {
        size_t capacity = 2 * stats->capacity + 64;
        struct ql_rule_stats *rules = QL_NEW(stats->arena, struct ql_rule_stats, capacity);
        if (!rules)
            return;
        if (stats->count)
            memcpy(rules, stats->rules, stats->count * sizeof *rules);
        *stats = (struct ql_stats){rules, stats->count, capacity, stats->arena};
    }
    stats->rules[stats->count++] = rule;
}

static void merge(struct ql_stats *stats, struct ql_rule_stats more)
{
    for (size_t i = 0; i < stats->count; i++) {
        struct ql_rule_stats *rule = &stats->rules[i];
        if (rule->identity != more.identity)
            continue;
        for (size_t outcome = 0; outcome < QL_OUTCOME_COUNT; outcome++)
            rule->counts[outcome] += more.counts[outcome];
        rule->example = rule->example.length ? rule->example : more.example;
        return;
    }
    append(stats, more);
}

struct ql_stats ql_stats_here(struct ql_arena *arena)
{
    struct ql_stats stats = {.arena = arena};
    const struct ql_counters *counters;
    for (size_t i = 0; (counters = ql_counters_at(i)); i++) {
        struct ql_counted_rule counted = ql_counters_describe(counters);
        struct ql_rule_stats rule = {.identity = counted.identity,
                                     .name = ql_arena_copy_span(arena, counted.name),
                                     .pattern = ql_arena_copy_span(arena, counted.pattern),
                                     .example = ql_arena_copy_span(arena, counted.example)};
        for (enum ql_outcome outcome = 0; outcome < QL_OUTCOME_COUNT; outcome++)
            rule.counts[outcome] = ql_counters_total(counters, outcome);
        append(&stats, rule);
    }
    return stats;
}

struct gathering {
    struct ql_stats *stats;
    char own_name[40];
};

static bool gather_counts(const char *name, void *context)
{
    struct gathering *gathering = context;
    if (!ql_span_starts(ql_span_of(name), COUNTS_PREFIX) || strcmp(name, gathering->own_name) == 0)
        return true;
    char buffer[PATH_MAX];
    struct ql_text path = QL_TEXT(buffer);
    ql_text_format(&path, "%s/%s", ql_shared_folder(), name);
    size_t entry_bytes = sizeof(struct counts_entry);
    ql_span encoded = ql_read_file(buffer, QL_MAX_COUNTERS * entry_bytes, gathering->stats->arena);
    for (; encoded.length >= entry_bytes; encoded = ql_span_from(encoded, entry_bytes)) {
        const struct counts_entry *entry = (const void *)encoded.bytes;
        struct ql_rule_stats rule = {.identity = entry->identity,
                                     .name = QL_SPAN_IN(entry->name),
                                     .pattern = QL_SPAN_IN(entry->pattern),
                                     .example = QL_SPAN_IN(entry->example)};
        memcpy(rule.counts, entry->counts, sizeof rule.counts);
        merge(gathering->stats, rule);
    }
    return true;
}

static struct ql_stats active_rules(struct ql_arena *arena)
{
    struct ql_stats stats = {.arena = arena};
    const struct ql_config *config = ql_current_config;
    if (!config)
        return stats;
    struct ql_ruleset set = config->rules->set;
    set.arena = arena;
    const uint64_t *identity = ql_rule_identities(&set);
    for (const struct ql_rule *rule = set.rules; identity && rule; rule = rule->next, identity++)
        if (!rule->switched_off)
            append(&stats, (struct ql_rule_stats){*identity, {0}, rule->name, ql_counted_pattern(rule), QL_SPAN("")});
    return stats;
}

/* Each rule is stored as its identity, its NUL-terminated name and its NUL-terminated pattern. */
void ql_stats_share_rules(void)
{
    struct ql_arena arena = ql_arena_on(&ql_os);
    struct ql_stats stats = active_rules(&arena);
    size_t length = 0;
    for (size_t i = 0; i < stats.count; i++)
        length += sizeof(uint64_t) + stats.rules[i].name.length + stats.rules[i].pattern.length + 2;
    char *text = ql_arena_alloc(&arena, length + 1);
    char *end = text;
    for (size_t i = 0; text && i < stats.count; i++) {
        const struct ql_rule_stats *rule = &stats.rules[i];
        end = mempcpy(end, &rule->identity, sizeof rule->identity);
        end = mempcpy(end, rule->name.bytes, rule->name.length);
        *end++ = '\0';
        end = mempcpy(end, rule->pattern.bytes, rule->pattern.length);
        *end++ = '\0';
    }
    if (text && ql_current_config)
        ql_shared_put(QL_ACTIVE_RULES_TEXT, (ql_span){text, length});
    ql_arena_release(&arena);
}

static struct ql_stats shared_rules(struct ql_arena *arena)
{
    struct ql_stats stats = {.arena = arena};
    for (ql_span rest = ql_shared_get(QL_ACTIVE_RULES_TEXT, arena); rest.length > sizeof(uint64_t);) {
        struct ql_rule_stats rule = {.example = QL_SPAN("")};
        memcpy(&rule.identity, rest.bytes, sizeof rule.identity);
        rest = ql_span_from(rest, sizeof rule.identity);
        rule.name = ql_span_split(&rest, '\0');
        rule.pattern = ql_span_split(&rest, '\0');
        append(&stats, rule);
    }
    return stats;
}

static struct ql_stats with_counts(struct ql_stats stats)
{
    struct ql_arena *arena = stats.arena;
    struct ql_stats here = ql_stats_here(arena);
    for (size_t i = 0; i < here.count; i++)
        merge(&stats, here.rules[i]);
    if (ql_shared_folder_is_joinable()) {
        struct gathering gathering = {.stats = &stats};
        struct ql_text own_name = QL_TEXT(gathering.own_name);
        ql_add_machine_file_name(&own_name, COUNTS_PREFIX);
        ql_each_entry(ql_shared_folder(), gather_counts, &gathering);
    }
    return stats;
}

struct ql_stats ql_stats_of_run(struct ql_arena *arena)
{
    return with_counts((struct ql_stats){.arena = arena});
}

static ql_span stats_json(struct ql_stats stats)
{
    size_t capacity = 64;
    for (size_t i = 0; i < stats.count; i++) {
        const struct ql_rule_stats *rule = &stats.rules[i];
        capacity += 200 + (rule->name.length + rule->pattern.length + rule->example.length) * QL_JSON_BYTES_PER_BYTE;
    }
    char *buffer = ql_arena_alloc(stats.arena, capacity);
    if (!buffer)
        return QL_SPAN("");
    struct ql_text json = ql_text_in(buffer, capacity);
    ql_text_format(&json, "{\n  \"format\": %d,\n  \"rules\": [", QL_STATS_FORMAT);
    for (size_t i = 0; i < stats.count; i++) {
        const struct ql_rule_stats *rule = &stats.rules[i];
        const uint64_t *counts = rule->counts;
        ql_text_format(&json, "%s\n    {\"name\": ", i ? "," : "");
        ql_text_add_json(&json, rule->name);
        ql_text_format(&json, ", \"matched\": %lu, \"hidden\": %lu, \"redirected\": %lu, \"pattern\": ",
                       counts[QL_WAS_SHOWN] + counts[QL_WAS_HIDDEN] + counts[QL_WAS_MOVED], counts[QL_WAS_HIDDEN],
                       counts[QL_WAS_MOVED]);
        ql_text_add_json(&json, rule->pattern);
        ql_text_add(&json, rule->example.length ? QL_SPAN(", \"example\": ") : QL_SPAN(", \"example\": null"));
        if (rule->example.length)
            ql_text_add_json(&json, rule->example);
        ql_text_add_char(&json, '}');
    }
    ql_text_add(&json, QL_SPAN("\n  ]\n}\n"));
    return ql_text_span(&json);
}

static ql_span encode_counts(struct ql_stats stats)
{
    struct counts_entry *entries = QL_NEW(stats.arena, struct counts_entry, stats.count);
    for (size_t i = 0; entries && i < stats.count; i++) {
        const struct ql_rule_stats *rule = &stats.rules[i];
        entries[i].identity = rule->identity;
        memcpy(entries[i].counts, rule->counts, sizeof rule->counts);
        memcpy(entries[i].name, rule->name.bytes, rule->name.length);
        memcpy(entries[i].pattern, rule->pattern.bytes, rule->pattern.length);
        memcpy(entries[i].example, rule->example.bytes, rule->example.length);
    }
    return entries ? (ql_span){(const char *)entries, stats.count * sizeof *entries} : QL_SPAN("");
}

static void write_stats(struct ql_stats (*list_rules)(struct ql_arena *))
{
    struct ql_arena arena = ql_arena_on(&ql_os);
    char buffer[PATH_MAX];
    struct ql_text path = QL_TEXT(buffer);
    ql_text_format(&path, "%s/", ql_shared_folder());
    size_t folder_length = path.length;
    bool is_joinable = ql_shared_folder_is_joinable();

    /* The lock keeps older counts from overwriting newer ones. If the holder is stuck, write without the lock. */
    int lock;
    bool is_locked = ql_shared_lock(&lock);
    ql_killable_begin();
    ql_span encoded = is_joinable ? encode_counts(ql_stats_here(&arena)) : QL_SPAN("");
    if (encoded.length) {
        ql_add_machine_file_name(&path, COUNTS_PREFIX);
        ql_replace_private_file(buffer, encoded);
        ql_text_truncate(&path, folder_length);
    }
    ql_text_add(&path, QL_SPAN("stats.json"));
    /* Another machine may be ending at the same moment, so sum again after writing until the result is stable. */
    ql_span written = QL_SPAN("");
    for (int round = 0; round < (is_joinable ? MAX_REWRITES : 1); round++) {
        ql_span json = stats_json(with_counts(list_rules(&arena)));
        if (!json.length || ql_span_equal(json, written))
            break;
        ql_replace_private_file(buffer, json);
        written = json;
    }
    ql_killable_end();
    if (is_locked)
        ql_shared_unlock(lock);
    ql_arena_release(&arena);
}

void ql_stats_write(void)
{
    if (ql_shared_folder())
        write_stats(ql_current_config ? active_rules : shared_rules);
}

void ql_stats_recover(void)
{
    if (ql_shared_folder())
        write_stats(shared_rules);
    ql_mailbox_close();
}
