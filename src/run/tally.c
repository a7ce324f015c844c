#include "run/tally.h"

#include "base/hash.h"
#include "run/accounts.h"
#include "run/config.h"
#include "run/folder.h"
#include "run/run.h"
#include "sys/files.h"
#include "sys/os.h"

/* In a folder that several machines write to, each keeps its own counts in a file of struct ql_tally. */
#define PART_PREFIX ".counts-1-"
enum { MAX_TALLIES = QL_MAX_RULES + 2 * QL_MAX_ACCOUNTS, MAX_REWRITES = 3 };

static struct ql_tallies new_tallies(size_t capacity, struct ql_arena *arena)
{
    struct ql_tally *rules = QL_NEW(arena, struct ql_tally, capacity);
    return (struct ql_tallies){rules, 0, rules ? capacity : 0};
}

static void append(struct ql_tallies *tallies, uint64_t identity, ql_span name)
{
    if (tallies->count == tallies->capacity)
        return;
    struct ql_tally *tally = &tallies->rules[tallies->count++];
    struct ql_text text = QL_TEXT(tally->name);
    tally->identity = identity;
    ql_text_add(&text, name);
}

static ql_span name_in(const char *name)
{
    return (ql_span){name, strnlen(name, QL_MAX_NAME_BYTES)};
}

static void merge(struct ql_tallies *tallies, const struct ql_tally *more, size_t count)
{
    for (; count; more++, count--) {
        size_t place = 0;
        while (place < tallies->count && tallies->rules[place].identity != more->identity)
            place++;
        if (place == tallies->count)
            append(tallies, more->identity, name_in(more->name));
        for (size_t outcome = 0; place < tallies->count && outcome < QL_OUTCOME_COUNT; outcome++)
            tallies->rules[place].counts[outcome] += more->counts[outcome];
    }
}

struct ql_tallies ql_tallies_of(const struct ql_shared *shared, struct ql_arena *arena)
{
    struct ql_tallies tallies = new_tallies(ql_account_count(shared), arena);
    for (size_t i = 0; i < tallies.capacity; i++) {
        append(&tallies, shared->accounts[i].identity, name_in(shared->accounts[i].name));
        for (enum ql_outcome outcome = 0; outcome < QL_OUTCOME_COUNT; outcome++)
            tallies.rules[i].counts[outcome] = ql_account_total(&shared->accounts[i], outcome);
    }
    return tallies;
}

static void name_own_part(const struct ql_shared *shared, struct ql_text *text)
{
    uint64_t writer = shared == ql_shared && ql_shared_is_own_memory() ? (uint64_t)ql_run.pid : 0;
    ql_text_format(text, PART_PREFIX "%016lx", ql_hash_number(shared->header.started_ns ^ shared->header.id, writer));
}

struct gathering {
    struct ql_tallies *tallies;
    const char *folder;
    char own_part[40];
    struct ql_arena *arena;
};

static bool gather_part(const char *name, void *context)
{
    struct gathering *gathering = context;
    if (!ql_span_starts(ql_span_of(name), PART_PREFIX) || strcmp(name, gathering->own_part) == 0)
        return true;
    char buffer[PATH_MAX];
    struct ql_text path = QL_TEXT(buffer);
    ql_text_format(&path, "%s/%s", gathering->folder, name);
    ql_span part = ql_read_file(buffer, QL_MAX_ACCOUNTS * sizeof(struct ql_tally), gathering->arena);
    if (part.length)
        merge(gathering->tallies, (const void *)part.bytes, part.length / sizeof(struct ql_tally));
    return true;
}

struct ql_tallies ql_tallies_of_run(const struct ql_shared *shared, const struct ql_ruleset *in_force,
                                    struct ql_arena *arena)
{
    struct ql_tallies tallies = new_tallies(MAX_TALLIES, arena);
    if (in_force) {
        struct ql_ruleset set = *in_force;
        set.arena = arena;
        const uint64_t *identity = ql_rule_identities(&set);
        for (const struct ql_rule *rule = set.rules; identity && rule; rule = rule->next, identity++)
            if (!rule->switched_off)
                append(&tallies, *identity, rule->name);
    }
    struct ql_tallies own = ql_tallies_of(shared, arena);
    merge(&tallies, own.rules, own.count);
    if (shared->header.has_folder && shared->header.folder_is_joinable) {
        struct gathering gathering = {.tallies = &tallies, .folder = shared->folder, .arena = arena};
        struct ql_text own_part = QL_TEXT(gathering.own_part);
        name_own_part(shared, &own_part);
        ql_each_entry(shared->folder, gather_part, &gathering);
    }
    return tallies;
}

static ql_span stats_json(struct ql_tallies tallies, struct ql_arena *arena)
{
    size_t capacity = 64 + tallies.count * (160 + (size_t)QL_MAX_NAME_BYTES * QL_JSON_BYTES_PER_BYTE);
    char *buffer = ql_arena_take(arena, capacity);
    if (!buffer)
        return QL_SPAN("");
    struct ql_text json = ql_text_in(buffer, capacity);
    ql_text_format(&json, "{\n  \"format\": %d,\n  \"rules\": [", QL_STATS_FORMAT);
    for (size_t i = 0; i < tallies.count; i++) {
        const uint64_t *counts = tallies.rules[i].counts;
        ql_text_format(&json, "%s\n    {\"name\": ", i ? "," : "");
        ql_text_add_json(&json, ql_span_of(tallies.rules[i].name));
        ql_text_format(&json, ", \"matched\": %lu, \"hidden\": %lu, \"redirected\": %lu}",
                       counts[QL_WAS_SHOWN] + counts[QL_WAS_HIDDEN] + counts[QL_WAS_MOVED], counts[QL_WAS_HIDDEN],
                       counts[QL_WAS_MOVED]);
    }
    ql_text_add(&json, QL_SPAN("\n  ]\n}\n"));
    return ql_text_span(&json);
}

void ql_stats_write(void)
{
    const char *folder = ql_folder_if_made();
    if (!folder)
        return;
    const struct ql_shared *shared = ql_shared;
    struct ql_arena arena = ql_arena_on(&ql_os);
    char buffer[PATH_MAX];
    struct ql_text path = QL_TEXT(buffer);
    ql_text_format(&path, "%s/", folder);
    size_t folder_length = path.length;
    ql_config_refresh();
    const struct ql_config *config = ql_current_config;

    /* Under the lock, older counts cannot overwrite newer ones from this machine. */
    int lock = ql_shared_lock();
    if (shared->header.folder_is_joinable) {
        struct ql_tallies own = ql_tallies_of(shared, &arena);
        name_own_part(shared, &path);
        ql_replace_file(buffer, (ql_span){(const char *)own.rules, own.count * sizeof own.rules[0]});
        ql_text_truncate(&path, folder_length);
    }
    ql_text_add(&path, QL_SPAN("stats.json"));
    /* Another machine may end at the same moment: look again after writing. */
    ql_span written = QL_SPAN("");
    for (int round = 0; round < (shared->header.folder_is_joinable ? MAX_REWRITES : 1); round++) {
        ql_span json = stats_json(ql_tallies_of_run(shared, config ? &config->rules->set : NULL, &arena), &arena);
        if (!json.length || ql_span_equal(json, written))
            break;
        ql_replace_file(buffer, json);
        written = json;
    }
    ql_shared_unlock(lock);
    ql_arena_release(&arena);
}
