#include "folder/gap.h"

#include <errno.h>

#include "base/hash.h"
#include "folder/format.h"
#include "sys/files.h"
#include "sys/gzip.h"
#include "sys/os.h"

/* The gap keeps up to a third of the bound, but at most 4 MiB: a host's write waits while the gap is recompressed. */
enum { MAX_KEPT_BYTES = 4 * 1024 * 1024, KEPT_DIVISOR = 3, MAX_RULES = 1024 };

struct quota {
    uint64_t rule; /* hash of the rule's name; 0 in a free slot */
    uint64_t bytes;
    uint64_t gap_bytes; /* how many of `bytes` are in the gap already */
};

struct compaction {
    struct quota quotas[MAX_RULES];
    bool is_in_gap;
    uint64_t kept_bytes;
    struct ql_text kept;
    uint64_t removed_lines;
};

static struct quota *quota_of(struct compaction *compaction, ql_span record)
{
    uint64_t rule = ql_hash_span(0, ql_format_find_rule(record)) | 1;
    struct quota *quota = NULL;
    for (size_t i = 0; i < MAX_RULES; i++) {
        quota = &compaction->quotas[(rule / 2 + i) % MAX_RULES];
        quota->rule = quota->rule ? quota->rule : rule;
        if (quota->rule == rule)
            break;
    }
    return quota;
}

static bool measure_record(struct compaction *compaction, ql_span record)
{
    struct quota *quota = quota_of(compaction, record);
    quota->bytes += record.length;
    quota->gap_bytes += compaction->is_in_gap ? record.length : 0;
    compaction->kept_bytes += record.length;
    compaction->removed_lines++;
    return true;
}

/* Returns false once all quotas are used up, which in a pure flood is at the first record. */
static bool keep_record(struct compaction *compaction, ql_span record)
{
    struct quota *quota = quota_of(compaction, record);
    if (record.length <= quota->bytes) {
        ql_text_add(&compaction->kept, record);
        compaction->removed_lines--;
    }
    quota->bytes -= ql_min(record.length, quota->bytes);
    return compaction->kept.length < compaction->kept_bytes;
}

/* Shrinks the largest quota first: by all of its new lines, and then by as many of its older lines as needed. */
static void shrink_quotas(struct compaction *compaction, uint64_t room)
{
    while (compaction->kept_bytes > room) {
        struct quota *largest = compaction->quotas;
        for (struct quota *quota = compaction->quotas; quota < compaction->quotas + MAX_RULES; quota++)
            largest = quota->bytes > largest->bytes ? quota : largest;
        uint64_t excess = largest->bytes > largest->gap_bytes
                              ? largest->bytes - largest->gap_bytes
                              : ql_min(compaction->kept_bytes - room, largest->bytes / 2 + 1);
        compaction->kept_bytes -= excess;
        largest->bytes -= excess;
    }
}

/* A missing or damaged file is read as far as possible. Treating it as an error would disable the bound for good. */
static bool each_record(const char *log, const struct ql_log_part parts[2], struct compaction *compaction,
                        bool (*visit)(struct compaction *, ql_span))
{
    bool was_read = true;
    for (size_t i = 0; i < 2; i++) {
        char path[PATH_MAX];
        struct ql_gzip_lines lines = {0};
        compaction->is_in_gap = i == 0;
        ql_gzip_lines_open(&lines, ql_packed_part_path(path, log, parts[i]));
        for (ql_span record; ql_gzip_next_line(&lines, &record) && visit(compaction, record);)
            continue;
        was_read &= !lines.error || lines.error == -ENOENT || lines.error == -ENODATA || lines.error == -EBADMSG;
        ql_gzip_lines_close(&lines);
    }
    return was_read;
}

/* One rename both removes the lines and counts them, so the count is right after a kill at any moment. */
static bool extend_gap(struct ql_packed_files *files, uint64_t max_bytes, struct ql_arena *arena)
{
    const struct ql_log_part parts[2] = {files->gap, {.number = files->gap.number ? files->gap.number + 1 : 2}};
    struct compaction *compaction = QL_NEW(arena, struct compaction, 1);
    if (parts[1].number > files->newest || !compaction || !each_record(files->log, parts, compaction, measure_record))
        return false;
    shrink_quotas(compaction, ql_min(max_bytes / KEPT_DIVISOR, MAX_KEPT_BYTES));
    char *buffer = ql_arena_alloc(arena, compaction->kept_bytes + 1);
    if (!buffer)
        return false;
    compaction->kept = ql_text_in(buffer, compaction->kept_bytes + 1);
    if (!each_record(files->log, parts, compaction, keep_record))
        return false;
    char path[PATH_MAX];
    ql_span member = ql_gzip(ql_text_span(&compaction->kept), arena);
    struct ql_log_part gap = {.number = parts[1].number,
                              .is_gap = true,
                              .removed_lines = files->gap.removed_lines + compaction->removed_lines};
    if (!member.length || ql_replace_private_file(ql_packed_part_path(path, files->log, gap), member) < 0)
        return false;
    files->gap = gap;
    return true;
}

bool ql_gap_extend(struct ql_packed_files *files, uint64_t max_bytes)
{
    struct ql_arena arena = ql_arena_on(&ql_os);
    bool was_extended = extend_gap(files, max_bytes, &arena);
    ql_arena_release(&arena);
    return was_extended;
}

struct cleanup {
    const struct ql_packed_files *files;
    uint64_t bytes;
};

static void remove_or_count_part(struct ql_log_part part, struct ql_segment segment, void *context)
{
    (void)segment;
    struct cleanup *cleanup = context;
    char path[PATH_MAX];
    ql_packed_part_path(path, cleanup->files->log, part);
    if (part.number > 1 && part.number + part.is_gap <= cleanup->files->gap.number)
        ql_remove_file(path);
    else
        cleanup->bytes += ql_file_size(path);
}

uint64_t ql_gap_remove_replaced(const struct ql_packed_files *files)
{
    struct cleanup cleanup = {files, 0};
    ql_packed_each_file(files->log, remove_or_count_part, &cleanup);
    return cleanup.bytes;
}
