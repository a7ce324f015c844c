#include "folder/packed.h"

#include "sys/files.h"
#include "sys/gzip.h"
#include "sys/kernel.h"
#include "sys/os.h"

#define PACKING ".packing-"
enum { SEARCH_BYTES = 8192 };

bool ql_packed_parse_name(ql_span name, struct ql_log_part *part, struct ql_segment *segment)
{
    *segment = (struct ql_segment){0};
    if (ql_span_ends(name, QL_GZIP_SUFFIX))
        return ql_part_parse_name(ql_span_first(name, name.length - strlen(QL_GZIP_SUFFIX)), part);
    *part = (struct ql_log_part){.log = name};
    if (!ql_take_number_after(&part->log, "-", 1, &segment->packed_bytes) ||
        !ql_take_number_after(&part->log, "-", 1, &segment->part_bytes) ||
        !ql_take_number_after(&part->log, PACKING, 1, &segment->part))
        return false;
    part->number = segment->part;
    return true;
}

struct walk {
    ql_span log;
    ql_visit_packed *visit;
    void *context;
};

static bool visit_entry(const char *name, void *context)
{
    const struct walk *walk = context;
    struct ql_log_part part;
    struct ql_segment segment;
    if (ql_packed_parse_name(ql_span_of(name), &part, &segment) && ql_span_equal(part.log, walk->log))
        walk->visit(part, segment, walk->context);
    return true;
}

int ql_packed_each_file(const char *log, ql_visit_packed *visit, void *context)
{
    char directory[PATH_MAX];
    struct ql_text text = QL_TEXT(directory);
    ql_text_add(&text, ql_span_directory(ql_span_of(log)));
    return ql_each_entry(directory, visit_entry, &(struct walk){ql_span_base_name(ql_span_of(log)), visit, context});
}

static void scan_file(struct ql_log_part part, struct ql_segment segment, void *context)
{
    struct ql_packed_files *files = context;
    if (part.number > files->newest)
        files->newest = part.number;
    if (part.is_gap && part.number > files->gap.number)
        files->gap = part;
    if (segment.part)
        files->segment = segment;
}

int ql_packed_scan(struct ql_packed_files *files, const char *log)
{
    *files = (struct ql_packed_files){.log = log};
    return ql_packed_each_file(log, scan_file, files);
}

/* A truncated path is made empty, so that every system call rejects it. */
static const char *path_or_empty(struct ql_text *path)
{
    if (path->overflowed)
        ql_text_truncate(path, 0);
    return path->bytes;
}

const char *ql_packed_part_path(char path[PATH_MAX], const char *log, struct ql_log_part part)
{
    struct ql_text text = ql_text_in(path, PATH_MAX);
    ql_part_add_path(&text, log, part);
    ql_text_add(&text, QL_SPAN(QL_GZIP_SUFFIX));
    return path_or_empty(&text);
}

const char *ql_packed_segment_path(char path[PATH_MAX], const char *log, struct ql_segment segment)
{
    struct ql_text text = ql_text_in(path, PATH_MAX);
    ql_text_format(&text, "%s" PACKING "%lu-%lu-%lu", log, segment.part, segment.part_bytes, segment.packed_bytes);
    return path_or_empty(&text);
}

const char *ql_packed_lock_path(char path[PATH_MAX], const char *log)
{
    struct ql_text text = ql_text_in(path, PATH_MAX);
    ql_span directory = ql_span_directory(ql_span_of(log));
    ql_text_format(&text, "%.*s.lock-%s", QL_SPAN_ARGS(directory), log + directory.length);
    return path_or_empty(&text);
}

/* The offset of the last occurrence of `wanted` in the file, or -ENODATA. */
static long find_from_end(int fd, ql_span wanted)
{
    size_t capacity = SEARCH_BYTES + wanted.length;
    char *buffer = ql_map(capacity);
    long start = buffer ? QL_SYSCALL(lseek, fd, 0, SEEK_END) : -ENOMEM;
    long result = start < 0 ? start : -ENODATA;
    while (result == -ENODATA && start > 0) {
        start -= (long)ql_min(SEARCH_BYTES, (size_t)start);
        long length = ql_read_at(fd, buffer, capacity, (uint64_t)start);
        ql_span rest = {buffer, length > 0 ? (size_t)length : 0};
        for (size_t at; (at = ql_span_find(rest, wanted)) != QL_NOT_FOUND; rest = ql_span_from(rest, at + 1))
            result = start + (rest.bytes + at - buffer);
        result = length < 0 ? length : result;
    }
    if (buffer)
        ql_unmap(buffer, capacity);
    return result;
}

long ql_sealed_length(int fd)
{
    long newline = find_from_end(fd, QL_SPAN("\n" QL_SEAL "\n"));
    return newline < 0 ? newline : newline + 1;
}

/* A record contains its thread's id, so its last occurrence is the copy that this thread has just appended. */
int ql_is_after_seal(int fd, ql_span record)
{
    long seal = ql_sealed_length(fd);
    if (seal < 0)
        return seal == -ENODATA ? 0 : (int)seal;
    long start = find_from_end(fd, record);
    return start < 0 ? (int)start : start > seal;
}
