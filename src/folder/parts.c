#include "folder/parts.h"

#include <sys/file.h>

#include "job/destination.h"
#include "shm/appends.h"
#include "sys/clock.h"
#include "sys/files.h"
#include "sys/kernel.h"

#define PART ".part"
#define REMOVED ".removed-"
enum {
    PARTS_PER_LOG = 10,
    MAX_PART_BYTES = 32 * 1024 * 1024, /* a host's write waits while a part's lines are counted */
    NUMBER_DIGITS = 6,
    GAP_BYTES = 100,
    LOCK_TIMEOUT_MS = 2000,
};

bool ql_take_number_after(ql_span *name, const char *word, size_t min_digits, uint64_t *number)
{
    size_t start = name->length;
    while (start && ql_is_digit(name->bytes[start - 1]))
        start--;
    if (name->length - start < min_digits || !ql_span_ends(ql_span_first(*name, start), word) ||
        !ql_span_to_number(ql_span_from(*name, start), number))
        return false;
    name->length = start - strlen(word);
    return true;
}

bool ql_part_parse_name(ql_span name, struct ql_log_part *part)
{
    *part = (struct ql_log_part){.log = name};
    part->is_gap = ql_take_number_after(&part->log, REMOVED, 1, &part->removed_lines);
    return ql_take_number_after(&part->log, PART, NUMBER_DIGITS, &part->number) && part->number;
}

void ql_part_add_path(struct ql_text *path, const char *log, struct ql_log_part part)
{
    ql_text_format(path, "%s" PART "%06lu", log, part.number);
    if (part.is_gap)
        ql_text_format(path, REMOVED "%lu", part.removed_lines);
}

static bool format_part_path(char path[PATH_MAX], const char *log, struct ql_log_part part)
{
    struct ql_text text = ql_text_in(path, PATH_MAX);
    ql_part_add_path(&text, log, part);
    return !text.overflowed;
}

void ql_part_describe_gap(struct ql_text *text, uint64_t removed_lines)
{
    ql_text_format(text, "quietlog: removed %lu line%s here to bound the log's size", removed_lines,
                   ql_plural(removed_lines));
}

uint64_t ql_part_bytes(uint64_t max_bytes)
{
    return ql_min(max_bytes / PARTS_PER_LOG, MAX_PART_BYTES);
}

struct scan {
    const char *log;
    struct ql_log_part gap;
    uint64_t oldest; /* not counting part 1; 0 if there is no other part */
    uint64_t newest;
    uint64_t bytes;
};

static bool scan_part(const char *name, void *context)
{
    struct scan *scan = context;
    struct ql_log_part part;
    struct stat status;
    char path[PATH_MAX];
    if (!ql_part_parse_name(ql_span_of(name), &part) ||
        !ql_span_equal(part.log, ql_span_base_name(ql_span_of(scan->log))) ||
        !format_part_path(path, scan->log, part) || ql_lstat(path, &status) < 0)
        return true;
    scan->newest = part.number > scan->newest ? part.number : scan->newest;
    if (!part.is_gap) {
        scan->bytes += (uint64_t)status.st_size;
        if (part.number > 1 && (!scan->oldest || part.number < scan->oldest))
            scan->oldest = part.number;
        return true;
    }
    /* A gap's count includes all earlier gaps, so only the newest gap is kept. */
    struct ql_log_part earlier = part.number < scan->gap.number ? part : scan->gap;
    if (part.number > scan->gap.number) {
        scan->gap = part;
        char buffer[GAP_BYTES];
        struct ql_text text = QL_TEXT(buffer);
        ql_part_describe_gap(&text, part.removed_lines);
        ql_text_add_char(&text, '\n');
        if ((size_t)status.st_size != text.length)
            ql_replace_file(path, ql_text_span(&text));
    }
    if (earlier.number && earlier.number != scan->gap.number && format_part_path(path, scan->log, earlier))
        ql_remove_file(path);
    return true;
}

/* Also completes remove_oldest's work, even that of a killed process: rewrites the new gap and deletes the old. */
static bool scan_parts(struct scan *scan, const char *log)
{
    char directory[PATH_MAX];
    struct ql_text text = QL_TEXT(directory);
    ql_text_add(&text, ql_span_directory(ql_span_of(log)));
    *scan = (struct scan){.log = log, .bytes = GAP_BYTES};
    return ql_each_entry(directory, scan_part, scan) == 0;
}

static bool count_lines(int fd, uint64_t *count)
{
    char buffer[64 * 1024];
    char last = '\n';
    long length;
    while ((length = QL_SYSCALL(read, fd, buffer, sizeof buffer)) > 0) {
        for (const char *c = buffer; (c = memchr(c, '\n', (size_t)(buffer + length - c))); c++)
            ++*count;
        last = buffer[length - 1];
    }
    *count += last != '\n';
    return length == 0;
}

/* One rename both removes the lines and counts them, so the count is right after a kill at any moment. */
static bool remove_oldest(const struct scan *scan)
{
    char path[PATH_MAX];
    char gap_path[PATH_MAX];
    struct ql_log_part gap = {.number = scan->oldest, .is_gap = true, .removed_lines = scan->gap.removed_lines};
    format_part_path(path, scan->log, (struct ql_log_part){.number = scan->oldest});
    struct stat status;
    int fd = ql_open(path, O_RDONLY | O_NOFOLLOW, 0);
    bool is_open = fd >= 0 && ql_fstat(fd, &status) == 0;
    if (is_open)
        ql_appends_await(ql_identity_of(&status));
    bool is_counted = is_open && count_lines(fd, &gap.removed_lines);
    ql_close(fd);
    return is_counted && format_part_path(gap_path, scan->log, gap) && ql_rename(path, gap_path) == 0;
}

static bool is_in_mid_line(int fd, off_t size, ql_span next)
{
    char last = '\n';
    QL_SYSCALL(pread64, fd, &last, 1, size - 1);
    return last != '\n' && last != '\r' && !ql_span_starts(next, "\r");
}

enum ql_rotation ql_log_rotate(const char *path, int fd, uint64_t max_bytes, ql_span next)
{
    /* A file system without flock returns another error, and rotation goes ahead unlocked. */
    for (int waited_ms = 0; QL_SYSCALL(flock, fd, LOCK_EX | LOCK_NB) == -EAGAIN; waited_ms++) {
        if (waited_ms == LOCK_TIMEOUT_MS)
            return QL_LOG_IS_STUCK;
        ql_sleep_us(1000);
    }
    struct stat opened;
    struct stat named;
    if (ql_fstat(fd, &opened) < 0 || ql_lstat(path, &named) < 0 || opened.st_ino != named.st_ino)
        return QL_REOPEN;
    uint64_t size = (uint64_t)opened.st_size;
    uint64_t max_part_bytes = 2 * ql_part_bytes(max_bytes);
    if (size < max_part_bytes / 2 || (size < max_part_bytes && is_in_mid_line(fd, opened.st_size, next)))
        return QL_APPEND_NOW;
    struct scan scan;
    do {
        if (!scan_parts(&scan, path))
            return QL_APPEND_NOW;
    } while (scan.oldest && scan.bytes + size + max_part_bytes > max_bytes && remove_oldest(&scan));
    char part[PATH_MAX];
    bool was_renamed =
        format_part_path(part, path, (struct ql_log_part){.number = scan.newest + 1}) && ql_rename(path, part) == 0;
    return was_renamed ? QL_REOPEN : QL_APPEND_NOW;
}

void ql_log_unlock(int fd)
{
    QL_SYSCALL(flock, fd, LOCK_UN);
}
