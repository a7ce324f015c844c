#include "folder/gap.h"

#include <errno.h>

#include "base/hash.h"
#include "folder/format.h"
#include "sys/files.h"
#include "sys/gzip.h"
#include "sys/os.h"

/* The gap keeps up to a third of the bound, but at most 4 MiB: a host's write waits while the gap is recompressed. */
enum { MAX_SPARED_BYTES = 4 * 1024 * 1024, SPARED_PER_BOUND = 3, MAX_RULES = 1024 };

struct share {
    uint64_t rule; /* hash of the rule's name; 0 in a free slot */
    uint64_t bytes;
    uint64_t earlier_bytes; /* how many of `bytes` are in the gap already */
};

struct sifting {
    struct share shares[MAX_RULES];
    bool is_in_gap;
    uint64_t spared_bytes;
    struct ql_text spared;
    uint64_t removed_lines;
};

static struct share *share_of(struct sifting *sifting, ql_span record)
{
    uint64_t rule = ql_hash_span(0, ql_format_find_rule(record)) | 1;
    struct share *share = NULL;
    for (size_t i = 0; i < MAX_RULES; i++) {
        share = &sifting->shares[(rule / 2 + i) % MAX_RULES];
        share->rule = share->rule ? share->rule : rule;
        if (share->rule == rule)
            break;
    }
    return share;
}

static bool weigh(struct sifting *sifting, ql_span record)
{
    struct share *share = share_of(sifting, record);
    share->bytes += record.length;
    share->earlier_bytes += sifting->is_in_gap ? record.length : 0;
    sifting->spared_bytes += record.length;
    sifting->removed_lines++;
    return true;
}

/* Returns false once all quotas are used up, which in a pure flood is at the first record. */
static bool spare(struct sifting *sifting, ql_span record)
{
    struct share *share = share_of(sifting, record);
    if (record.length <= share->bytes) {
        ql_text_add(&sifting->spared, record);
        sifting->removed_lines--;
    }
    share->bytes -= ql_min(record.length, share->bytes);
    return sifting->spared.length < sifting->spared_bytes;
}

/* Shrinks the largest quota first: by all of its new lines, and then by as many of its older lines as needed. */
static void shrink_shares(struct sifting *sifting, uint64_t room)
{
    while (sifting->spared_bytes > room) {
        struct share *largest = sifting->shares;
        for (struct share *share = sifting->shares; share < sifting->shares + MAX_RULES; share++)
            largest = share->bytes > largest->bytes ? share : largest;
        uint64_t excess = largest->bytes > largest->earlier_bytes
                              ? largest->bytes - largest->earlier_bytes
                              : ql_min(sifting->spared_bytes - room, largest->bytes / 2 + 1);
        sifting->spared_bytes -= excess;
        largest->bytes -= excess;
    }
}

/* A missing or damaged file is read as far as possible. Treating it as an error would disable the bound for good. */
static bool each_record(const char *log, const struct ql_log_part parts[2], struct sifting *sifting,
                        bool (*visit)(struct sifting *, ql_span))
{
    bool was_read = true;
    for (size_t i = 0; i < 2; i++) {
        char path[PATH_MAX];
        struct ql_gzip_lines lines = {0};
        sifting->is_in_gap = i == 0;
        ql_gzip_lines_open(&lines, ql_packed_part_path(path, log, parts[i]));
        for (ql_span record; ql_gzip_next_line(&lines, &record) && visit(sifting, record);)
            continue;
        was_read &= !lines.error || lines.error == -ENOENT || lines.error == -ENODATA || lines.error == -EBADMSG;
        ql_gzip_lines_close(&lines);
    }
    return was_read;
}

/* One rename both removes the lines and counts them, so the count is right after a kill at any moment. */
static bool widen(struct ql_packed_files *files, uint64_t max_bytes, struct ql_arena *arena)
{
    const struct ql_log_part parts[2] = {files->gap, {.number = files->gap.number ? files->gap.number + 1 : 2}};
    struct sifting *sifting = QL_NEW(arena, struct sifting, 1);
    if (parts[1].number > files->newest || !sifting || !each_record(files->log, parts, sifting, weigh))
        return false;
    shrink_shares(sifting, ql_min(max_bytes / SPARED_PER_BOUND, MAX_SPARED_BYTES));
    char *buffer = ql_arena_take(arena, sifting->spared_bytes + 1);
    if (!buffer)
        return false;
    sifting->spared = ql_text_in(buffer, sifting->spared_bytes + 1);
    if (!each_record(files->log, parts, sifting, spare))
        return false;
    char path[PATH_MAX];
    ql_span member = ql_gzip(ql_text_span(&sifting->spared), arena);
    struct ql_log_part gap = {
        .number = parts[1].number, .is_gap = true, .removed_lines = files->gap.removed_lines + sifting->removed_lines};
    if (!member.length || ql_replace_private_file(ql_packed_part_path(path, files->log, gap), member) < 0)
        return false;
    files->gap = gap;
    return true;
}

bool ql_widen_gap(struct ql_packed_files *files, uint64_t max_bytes)
{
    struct ql_arena arena = ql_arena_on(&ql_os);
    bool is_wider = widen(files, max_bytes, &arena);
    ql_arena_release(&arena);
    return is_wider;
}

struct tidying {
    const struct ql_packed_files *files;
    uint64_t bytes;
};

static void tidy_part(struct ql_log_part part, struct ql_piece piece, void *context)
{
    (void)piece;
    struct tidying *tidying = context;
    char path[PATH_MAX];
    ql_packed_part_path(path, tidying->files->log, part);
    if (part.number > 1 && part.number + part.is_gap <= tidying->files->gap.number)
        ql_remove_file(path);
    else
        tidying->bytes += ql_file_size(path);
}

uint64_t ql_tidy_parts(const struct ql_packed_files *files)
{
    struct tidying tidying = {files, 0};
    ql_packed_each_file(files->log, tidy_part, &tidying);
    return tidying.bytes;
}
