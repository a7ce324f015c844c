#include "config/load.h"

#include <errno.h>

#include "base/calendar.h"
#include "base/hash.h"
#include "config/added.h"
#include "config/waits.h"
#include "job/destination.h"
#include "sys/clock.h"
#include "sys/files.h"
#include "sys/os.h"

#define SETTLING_NS (200 * QL_NS_PER_MS)

struct loading {
    struct ql_loaded_rules *rules;
    ql_span snapshot;
};

/* A snapshot is a sequence of these entries, each followed by its path and its text. */
struct snapshot_entry {
    size_t path_length;
    size_t text_length;
};

bool ql_is_still_changing(const struct stat *status)
{
    return ql_wall_ns() - ql_timespec_ns(status->st_mtim) < SETTLING_NS;
}

uint64_t ql_file_version_of(const struct stat *status)
{
    uint64_t version = ql_identity_of(status);
    if (!S_ISREG(status->st_mode))
        return version;
    version = ql_hash_number(ql_hash_number(version, (uint64_t)status->st_size), ql_timespec_ns(status->st_mtim));
    return ql_hash_number(version, ql_timespec_ns(status->st_ctim)) | 1;
}

static struct ql_file_text read_from_disk(struct ql_rules_file *file, struct ql_arena *arena)
{
    struct stat status;
    int result = ql_stat(file->path, &status);
    if (result < 0)
        return (struct ql_file_text){.problem = ql_error_text(result)};
    struct ql_file_text read = {.text = QL_SPAN(""), .identity = ql_identity_of(&status)};
    file->version = ql_file_version_of(&status);
    if (S_ISCHR(status.st_mode) && ql_is_null_device(status.st_rdev))
        return read;
    /* Check before opening, because opening a FIFO or a device may block or have side effects. */
    if (!S_ISREG(status.st_mode))
        return (struct ql_file_text){.problem = "it is neither a regular file nor /dev/null; save the rules in a file"};
    int fd = ql_open(file->path, O_RDONLY, 0);
    result = fd < 0 ? fd : ql_read_all(fd, QL_MAX_FILE_BYTES + 1, arena, &read.text);
    ql_close(fd);
    read.problem = result < 0 ? ql_error_text(result) : NULL;
    return read;
}

static struct ql_file_text read_from_snapshot(const char *path, ql_span snapshot, struct ql_arena *arena)
{
    struct snapshot_entry entry;
    while (snapshot.length >= sizeof entry) {
        memcpy(&entry, snapshot.bytes, sizeof entry);
        snapshot = ql_span_from(snapshot, sizeof entry);
        ql_span name = ql_span_first(snapshot, entry.path_length);
        ql_span text = ql_span_first(ql_span_from(snapshot, entry.path_length), entry.text_length);
        if (ql_span_is(name, path)) {
            const char *copy = ql_arena_copy(arena, text);
            return (struct ql_file_text){
                {copy, text.length}, ql_hash_span(0, name), copy ? NULL : ql_error_text(ENOMEM)};
        }
        snapshot = ql_span_from(snapshot, name.length + text.length);
    }
    return (struct ql_file_text){.problem = ql_error_text(ENOENT)};
}

static struct ql_file_text read_file(void *context, const char *path)
{
    struct loading *loading = context;
    struct ql_loaded_rules *rules = loading->rules;
    struct ql_rules_file *file = QL_NEW(&rules->arena, struct ql_rules_file, 1);
    if (!file)
        return (struct ql_file_text){.problem = ql_error_text(ENOMEM)};
    *file = (struct ql_rules_file){.next = rules->files, .path = path};
    rules->files = file;
    ql_killable_begin();
    struct ql_file_text read = loading->snapshot.length ? read_from_snapshot(path, loading->snapshot, &rules->arena)
                                                        : read_from_disk(file, &rules->arena);
    ql_killable_end();
    file->text = read.problem ? ql_span_of(read.problem) : read.text;
    rules->hash = ql_hash_span(ql_hash_span(rules->hash, ql_span_of(path)), file->text);
    return read;
}

static void parse_sources(struct ql_parser *parser, struct ql_loaded_rules *rules,
                          const struct ql_rules_request *request)
{
    if (rules->added.length)
        ql_parse_text(parser, QL_ADDED_LABEL, QL_SPAN(""), rules->added);
    if (request->inline_rules) {
        ql_span directory = ql_span_of(ql_arena_join(&rules->arena, ql_span_of(request->directory), QL_SPAN("/")));
        ql_parse_text(parser, "QUIETLOG_INLINE", directory, ql_span_of(request->inline_rules));
    }
    for (ql_span rest = ql_span_of(request->files); rest.length;) {
        const char *path = ql_ruleset_check_alloc(&rules->set, ql_arena_copy(&rules->arena, ql_span_split(&rest, ':')));
        if (path && *path)
            ql_parse_file(parser, path);
    }
    if (!request->files && request->found_file && *request->found_file)
        ql_parse_file(parser, request->found_file);
    else if (!request->files)
        ql_parse_pack(parser, "default");
    if (request->adds_auto)
        ql_parse_pack(parser, "auto");
}

struct ql_loaded_rules *ql_rules_load(const struct ql_rules_request *request)
{
    struct ql_arena arena = ql_arena_on(&ql_os);
    struct ql_loaded_rules *rules = QL_NEW(&arena, struct ql_loaded_rules, 1);
    if (!rules)
        return NULL;
    rules->arena = arena;
    rules->set.arena = &rules->arena;
    rules->hash = ql_hash_span(0, ql_span_of(request->inline_rules));
    if (request->added.length)
        rules->added = ql_span_of(ql_ruleset_check_alloc(&rules->set, ql_arena_copy(&rules->arena, request->added)));
    if (ql_waits_start(rules->added))
        rules->hash = ql_hash_span(rules->hash, ql_span_first(rules->added, ql_waits_start(rules->added)));
    struct loading loading = {rules, request->snapshot};
    struct ql_parser parser = {&rules->set, request->packs, read_file, &loading,
                               .switched_off = ql_span_of(request->show)};
    do {
        rules->files = NULL;
        parse_sources(&parser, rules, request);
    } while (ql_parser_begin_second_pass(&parser));
    return rules;
}

void ql_rules_release(struct ql_loaded_rules *rules)
{
    if (rules)
        ql_arena_release(&rules->arena);
}

enum ql_change ql_rules_change(const struct ql_loaded_rules *rules)
{
    enum ql_change change = QL_UNCHANGED;
    for (const struct ql_rules_file *file = rules->files; file; file = file->next) {
        struct stat status;
        bool exists = ql_stat(file->path, &status) == 0;
        if ((exists ? ql_file_version_of(&status) : 0) == file->version)
            continue;
        if (exists && ql_is_still_changing(&status))
            return QL_STILL_CHANGING;
        change = QL_CHANGED;
    }
    return change;
}

ql_span ql_rules_snapshot(const struct ql_loaded_rules *rules, struct ql_arena *arena)
{
    size_t length = 0;
    for (const struct ql_rules_file *file = rules->files; file; file = file->next)
        length += sizeof(struct snapshot_entry) + strlen(file->path) + file->text.length;
    char *snapshot = ql_arena_alloc(arena, length);
    if (!snapshot)
        return QL_SPAN("");
    char *end = snapshot;
    for (const struct ql_rules_file *file = rules->files; file; file = file->next) {
        struct snapshot_entry entry = {strlen(file->path), file->text.length};
        end = mempcpy(end, &entry, sizeof entry);
        end = mempcpy(end, file->path, entry.path_length);
        end = mempcpy(end, file->text.bytes, entry.text_length);
    }
    return (ql_span){snapshot, length};
}

bool ql_rules_know_name(const struct ql_loaded_rules *rules, const struct ql_pack *packs, ql_span name)
{
    for (const struct ql_rule *rule = rules->set.rules; rule; rule = rule->next)
        if (ql_span_equal(rule->name, name))
            return true;
    for (const struct ql_rules_file *file = rules->files; file; file = file->next) {
        ql_span base = ql_span_base_name(ql_span_of(file->path));
        if (ql_span_equal(ql_span_first(base, name.length), name) &&
            (base.length == name.length || ql_span_is(ql_span_from(base, name.length), ".rules")))
            return true;
    }
    /* Accept rule names from unused packs too, because a user may keep QUIETLOG_SHOW in a shell profile. */
    for (; packs->name; packs++)
        if (ql_span_is(name, packs->name) ||
            (ql_span_starts(name, packs->name) && name.length > 3 &&
             ql_span_find((ql_span){packs->text, packs->length}, name) != QL_NOT_FOUND))
            return true;
    return false;
}

ql_span ql_rules_unknown_in_show(const struct ql_loaded_rules *rules, const struct ql_rules_request *request)
{
    for (ql_span rest = ql_span_of(request->show); rest.length;) {
        ql_span name = ql_span_trim(ql_span_split(&rest, ','));
        if (name.length && !ql_rules_know_name(rules, request->packs, name))
            return name;
    }
    return QL_SPAN("");
}
