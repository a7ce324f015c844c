#include "cli/show/logs.h"

#include <search.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/hash.h"
#include "cli/common/console.h"
#include "folder/packed.h"
#include "job/destination.h"
#include "sys/files.h"
#include "sys/gzip.h"

enum { MAX_ATTEMPTS = 20 };

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct ql_log_cursor *)a)->name.bytes, ((const struct ql_log_cursor *)b)->name.bytes);
}

static int by_identity(const void *left, const void *right)
{
    uint64_t a = ((const struct ql_log_file *)left)->identity;
    uint64_t b = ((const struct ql_log_file *)right)->identity;
    return (a > b) - (a < b);
}

static struct ql_log_cursor *cursor_named(struct ql_logs *logs, ql_span name)
{
    char *copy = ql_format("%.*s", QL_SPAN_ARGS(name));
    struct ql_log_cursor *const *known =
        tfind(&(struct ql_log_cursor){.name = ql_span_of(copy)}, &logs->by_name, by_name);
    if (known) {
        free(copy);
        return *known;
    }
    struct ql_log_cursor *cursor = ql_check_alloc(calloc(1, sizeof *cursor));
    cursor->name = ql_span_of(copy);
    ql_check_alloc(tsearch(cursor, &logs->by_name, by_name));
    logs->cursors = ql_check_alloc(realloc((void *)logs->cursors, (logs->count + 1) * sizeof(struct ql_log_cursor *)));
    return logs->cursors[logs->count++] = cursor;
}

/* Looks the file up by inode, so that a renamed file stays part of its log. Returns NULL for a new file. */
static struct ql_log_file *known_file(struct ql_logs *logs, struct ql_log_file found)
{
    struct ql_log_file *const *known = tfind(&found, &logs->by_identity, by_identity);
    struct ql_log_file *file = known ? *known : NULL;
    if (!file || (file->size == found.size && strcmp(file->path, found.path) == 0))
        return file;
    if ((file->part == found.part || file->part == QL_NEWEST_PART) && found.size >= file->offset &&
        ql_log_file_is_at(file, found.path))
        return file;
    /* The file was truncated, or its inode was reused. */
    tdelete(file, &logs->by_identity, by_identity);
    return NULL;
}

/* Detects logrotate's archives. A rule may give a text file such a suffix, so the magic bytes must match too. */
static bool is_compressed(const char *path, const char *suffix, const char *start)
{
    char head[8];
    return ql_span_ends(ql_span_of(path), suffix) && ql_span_starts(ql_read_into(path, head, sizeof head), start);
}

/* Returns the name of the packed log that the file belongs to, or an empty span. */
static ql_span packed_log_of(const char *path, ql_span name)
{
    char lock[PATH_MAX];
    struct ql_log_part part;
    struct ql_segment segment;
    if (!ql_may_hold_hidden_lines(name))
        return QL_SPAN("");
    if (ql_packed_parse_name(name, &part, &segment))
        return part.log;
    return access(ql_packed_lock_path(lock, path), F_OK) == 0 ? name : QL_SPAN("");
}

static void add_packed_log(struct ql_logs *logs, ql_span name)
{
    char lock[PATH_MAX];
    struct stat status;
    struct ql_log_cursor *cursor = cursor_named(logs, name);
    char *log = ql_format("%s/%s", logs->folder, cursor->name.bytes);
    if (!cursor->unpacker &&
        (logs->only_hidden || ql_lstat(ql_packed_lock_path(lock, log), &status) < 0 || status.st_size))
        cursor->unpacker = ql_unpacker_new(log, true);
    free(log);
}

/* Returns false for a plain text file. */
static bool add_compressed(struct ql_logs *logs, const char *path, ql_span name)
{
    ql_span packed_log = packed_log_of(path, name);
    if (packed_log.length) {
        add_packed_log(logs, packed_log);
        return true;
    }
    if (is_compressed(path, QL_GZIP_SUFFIX, QL_GZIP_MAGIC)) {
        /* Ignore an archive that appears after the first scan: --follow has already printed its lines. */
        struct ql_log_cursor *cursor = logs->has_scanned ? NULL : cursor_named(logs, name);
        if (cursor && !cursor->unpacker)
            cursor->unpacker = ql_unpacker_new(path, false);
        return true;
    }
    if (!is_compressed(path, ".bz2", "BZh") && !is_compressed(path, ".xz", "\3757zXZ") &&
        !is_compressed(path, ".zst", "\x28\xb5\x2f\xfd"))
        return false;
    if (!logs->has_warned_of_compression)
        ql_error("skipped bzip2, xz and zstd files, such as %s; only gzip can be read", path);
    logs->has_warned_of_compression = true;
    return true;
}

static void add_file(struct ql_logs *logs, const char *path, const struct stat *status)
{
    ql_span name = ql_span_from(ql_span_of(path), strlen(logs->folder) + 1);
    struct ql_log_part part;
    if ((logs->only_hidden && !ql_may_hold_hidden_lines(name)) || add_compressed(logs, path, name))
        return;
    if (!ql_part_parse_name(name, &part))
        part = (struct ql_log_part){.log = name, .number = QL_NEWEST_PART};
    if (part.is_gap) {
        struct ql_log_cursor *cursor = cursor_named(logs, part.log);
        cursor->removed_lines = part.removed_lines > cursor->removed_lines ? part.removed_lines : cursor->removed_lines;
        return;
    }
    struct ql_log_file found = {ql_format("%s", path), ql_identity_of(status), part.number,
                                .size = (uint64_t)status->st_size};
    struct ql_log_file *file = known_file(logs, found);
    if (!file) {
        struct ql_log_cursor *cursor = cursor_named(logs, part.log);
        file = ql_check_alloc(calloc(1, sizeof *file));
        file->identity = found.identity;
        ql_check_alloc(tsearch(file, &logs->by_identity, by_identity));
        cursor->files =
            ql_check_alloc(realloc((void *)cursor->files, (cursor->file_count + 1) * sizeof(struct ql_log_file *)));
        cursor->files[cursor->file_count++] = file;
    }
    free(file->path);
    file->path = found.path;
    file->part = found.part;
    file->size = found.size;
    file->is_present = true;
}

struct walk {
    struct ql_logs *logs;
    const char *directory;
    bool *is_stable;
};

static void find_files(struct walk walk);

static bool visit_entry(const char *name, void *context)
{
    const struct walk *walk = context;
    if (name[0] == '.' || (walk->directory == walk->logs->folder &&
                           ql_span_in_list(ql_span_of(name), QL_SPAN("run.json,stats.json,rules"), ',')))
        return true;
    struct stat status;
    char *path = ql_format("%s/%s", walk->directory, name);
    bool exists = ql_lstat(path, &status) == 0;
    if (exists && S_ISDIR(status.st_mode))
        find_files((struct walk){walk->logs, path, walk->is_stable});
    else if (exists && S_ISREG(status.st_mode))
        add_file(walk->logs, path, &status);
    *walk->is_stable &= exists;
    free(path);
    return true;
}

static bool add_name(const char *name, void *sum)
{
    *(uint64_t *)sum += ql_hash_span(0, ql_span_of(name));
    return true;
}

static uint64_t hash_of_names(const char *directory)
{
    uint64_t sum = 0;
    ql_each_entry(directory, add_name, &sum);
    return sum;
}

static void find_files(struct walk walk)
{
    uint64_t names = hash_of_names(walk.directory);
    int result = ql_each_entry(walk.directory, visit_entry, &walk);
    if (result < 0 && !walk.logs->has_failed)
        ql_error("cannot read %s: %s", walk.directory, ql_error_text(result));
    walk.logs->has_failed |= result < 0;
    *walk.is_stable &= names == hash_of_names(walk.directory);
}

/* Insertion sort: the files are nearly sorted, and files with the same part number must keep their order. */
static void sort_files(struct ql_log_cursor *cursor)
{
    for (size_t i = 1; i < cursor->file_count; i++) {
        struct ql_log_file *file = cursor->files[i];
        size_t place = i;
        for (; place && cursor->files[place - 1]->part > file->part; place--)
            cursor->files[place] = cursor->files[place - 1];
        cursor->files[place] = file;
    }
}

void ql_logs_scan(struct ql_logs *logs)
{
    /* A scan during a rotation may miss a part, so repeat until the names are stable. */
    bool is_stable = false;
    for (int attempt = 0; !is_stable && attempt < MAX_ATTEMPTS; attempt++) {
        for (size_t i = 0; i < logs->count; i++)
            for (size_t k = 0; k < logs->cursors[i]->file_count; k++)
                logs->cursors[i]->files[k]->is_present = false;
        is_stable = true;
        find_files((struct walk){logs, logs->folder, &is_stable});
    }
    for (size_t i = 0; i < logs->count; i++) {
        sort_files(logs->cursors[i]);
        logs->cursors[i]->is_outdated = false;
    }
    logs->has_scanned = true;
}
