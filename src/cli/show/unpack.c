#include "cli/show/unpack.h"

#include <errno.h>
#include <stdlib.h>

#include "cli/common/console.h"
#include "cli/show/entry.h"
#include "folder/packed.h"
#include "sys/files.h"
#include "sys/gzip.h"

enum { MAX_ATTEMPTS = 10000 };

/* A packed log at one moment. */
struct snapshot {
    struct ql_packed_files files;
    uint64_t newest_bytes; /* the committed length of the newest part */
    char *tail;            /* the lines that are not packed yet */
    size_t tail_length;
};

/* A line keeps its number as it moves from log to segment to part, so the numbers show which lines are new. */
struct ql_unpacker {
    char *path;
    bool is_packed_log;
    bool has_failed;
    enum { IDLE, IN_PARTS, IN_TAIL } stage;
    struct snapshot snapshot;
    struct ql_gzip_lines lines;
    struct ql_log_part part; /* the part that `lines` reads */
    ql_span tail;
    uint64_t start_lines;  /* the number of lines in the first part */
    uint64_t packed_lines; /* the line number that `lines` has reached */
    uint64_t tail_lines;   /* the line number that `tail` has reached */
    uint64_t known_lines;  /* lines returned or reported as missed */
    /* The lines kept in the gap file have lost their numbers, so there timestamps show which are new. */
    char latest_time[QL_ENTRY_TIME_BYTES];
    char time_before_gap[QL_ENTRY_TIME_BYTES];
};

struct ql_unpacker *ql_unpacker_new(const char *path, bool is_packed_log)
{
    struct ql_unpacker *unpacker = ql_check_alloc(calloc(1, sizeof *unpacker));
    unpacker->path = ql_format("%s", path);
    unpacker->is_packed_log = is_packed_log;
    if (!is_packed_log)
        ql_gzip_lines_open(&unpacker->lines, unpacker->path);
    return unpacker;
}

bool ql_unpacker_has_failed(const struct ql_unpacker *unpacker)
{
    return unpacker->has_failed;
}

static void fail(struct ql_unpacker *unpacker, const char *path, int error)
{
    ql_error("cannot read %s: %s", path, ql_error_text(error));
    unpacker->has_failed = true;
}

static void close_lines(struct ql_unpacker *unpacker)
{
    if (unpacker->lines.error)
        fail(unpacker, unpacker->lines.path, unpacker->lines.error);
    ql_gzip_lines_close(&unpacker->lines);
}

/* Appends a file to the snapshot's tail. Returns 1 if the file ended at a seal, 0 if not, or -errno. */
static int add_to_tail(struct snapshot *snapshot, const char *path, uint64_t start, bool is_segment)
{
    struct stat status;
    int fd = ql_open(path, O_RDONLY, 0);
    if (fd < 0)
        return fd == -ENOENT || fd == -ESTALE ? 0 : fd;
    ql_fstat(fd, &status);
    long sealed = is_segment ? ql_sealed_length(fd) : -ENODATA;
    uint64_t end = (uint64_t)(sealed < 0 ? status.st_size : sealed);
    size_t wanted = end - ql_min(start, end);
    snapshot->tail = ql_check_alloc(realloc(snapshot->tail, snapshot->tail_length + wanted + 1));
    long length = ql_read_at(fd, snapshot->tail + snapshot->tail_length, wanted, start);
    ql_close(fd);
    snapshot->tail_length += length > 0 ? (size_t)length : 0;
    return length < 0 && length != -ESTALE ? (int)length : sealed >= 0;
}

static void list_files(struct snapshot *snapshot, const char *log)
{
    char path[PATH_MAX];
    ql_packed_scan(&snapshot->files, log);
    ql_packed_part_path(path, log, (struct ql_log_part){.number = snapshot->files.newest});
    snapshot->newest_bytes = snapshot->files.segment.part ? snapshot->files.segment.part_bytes : ql_file_size(path);
}

/* Packing never returns to an earlier state, so a tail read between two equal listings is consistent with them. */
static int take_snapshot(struct snapshot *snapshot, const char *log, bool is_final)
{
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        char path[PATH_MAX];
        struct snapshot after;
        list_files(snapshot, log);
        struct ql_segment segment = snapshot->files.segment;
        snapshot->tail_length = 0;
        int is_sealed = !segment.part ? 1
                                      : add_to_tail(snapshot, ql_packed_segment_path(path, log, segment),
                                                    segment.packed_bytes, true);
        /* An unsealed segment may still grow, which would shift the numbers of the lines after it. */
        int result = is_sealed > 0 || (!is_sealed && is_final) ? add_to_tail(snapshot, log, 0, false) : is_sealed;
        list_files(&after, log);
        if (after.files.newest == snapshot->files.newest && after.files.gap.number == snapshot->files.gap.number &&
            after.files.segment.part == segment.part && after.newest_bytes == snapshot->newest_bytes)
            return result;
    }
    snapshot->tail_length = 0;
    return -EBUSY;
}

static void refresh_snapshot(struct ql_unpacker *unpacker, bool is_final)
{
    int result = take_snapshot(&unpacker->snapshot, unpacker->path, is_final);
    if (result < 0 && !unpacker->has_failed)
        fail(unpacker, unpacker->path, result);
    unpacker->stage = IN_PARTS;
}

/* Opens the part with this number, or the gap that has replaced it. */
static void open_part(struct ql_unpacker *unpacker, uint64_t number)
{
    char path[PATH_MAX];
    struct ql_log_part gap = unpacker->snapshot.files.gap;
    if (unpacker->part.number == 1)
        unpacker->start_lines = unpacker->packed_lines;
    unpacker->part = number > 1 && number <= gap.number ? gap : (struct ql_log_part){.number = number};
    if (unpacker->part.is_gap) {
        unpacker->packed_lines = unpacker->start_lines + gap.removed_lines;
        if (unpacker->known_lines > unpacker->start_lines)
            memcpy(unpacker->time_before_gap, unpacker->latest_time, QL_ENTRY_TIME_BYTES);
    }
    ql_gzip_lines_open(&unpacker->lines, ql_packed_part_path(path, unpacker->path, unpacker->part));
}

static int compare_time(ql_span line, const char time[QL_ENTRY_TIME_BYTES])
{
    ql_span own = ql_entry_time(line);
    return own.length == QL_ENTRY_TIME_BYTES ? memcmp(own.bytes, time, QL_ENTRY_TIME_BYTES) : 0;
}

static bool emit_line(struct ql_unpacker *unpacker, ql_span line, struct ql_unpacked *next)
{
    unpacker->known_lines++;
    if (compare_time(line, unpacker->latest_time) > 0)
        memcpy(unpacker->latest_time, ql_entry_time(line).bytes, QL_ENTRY_TIME_BYTES);
    *next = (struct ql_unpacked){ql_span_split(&line, '\n'), 0};
    return true;
}

/* A gzip member may end in mid-line, and the tail then has the rest. */
static void enter_tail(struct ql_unpacker *unpacker)
{
    struct snapshot *snapshot = &unpacker->snapshot;
    ql_span partial_line = unpacker->lines.unread;
    snapshot->tail = ql_check_alloc(realloc(snapshot->tail, partial_line.length + snapshot->tail_length + 1));
    memmove(snapshot->tail + partial_line.length, snapshot->tail, snapshot->tail_length);
    if (partial_line.length)
        memcpy(snapshot->tail, partial_line.bytes, partial_line.length);
    unpacker->tail = (ql_span){snapshot->tail, partial_line.length + snapshot->tail_length};
    unpacker->tail_lines = unpacker->packed_lines;
    unpacker->stage = IN_TAIL;
}

/* Call once the open part has no more lines. Returns how many lines were missed. */
static uint64_t advance_part(struct ql_unpacker *unpacker, bool is_final)
{
    const struct ql_packed_files *files = &unpacker->snapshot.files;
    uint64_t number = unpacker->part.number;
    if (unpacker->lines.error == -ENOENT || unpacker->lines.error == -ESTALE) {
        ql_gzip_lines_close(&unpacker->lines);
        refresh_snapshot(unpacker, is_final);
        if (number > 1 && number + unpacker->part.is_gap <= files->gap.number)
            open_part(unpacker, number);
        return 0;
    }
    if (unpacker->lines.error)
        close_lines(unpacker);
    if (unpacker->packed_lines > unpacker->known_lines) {
        uint64_t missed = unpacker->packed_lines - unpacker->known_lines;
        unpacker->known_lines += missed;
        return missed;
    }
    if (number < files->newest)
        open_part(unpacker, number + 1);
    else
        enter_tail(unpacker);
    return 0;
}

static bool next_of_log(struct ql_unpacker *unpacker, bool is_final, struct ql_unpacked *next)
{
    if (unpacker->stage == IDLE)
        refresh_snapshot(unpacker, is_final);
    while (unpacker->stage == IN_PARTS) {
        const struct ql_packed_files *files = &unpacker->snapshot.files;
        bool may_grow = unpacker->part.number == files->newest && files->newest > files->gap.number;
        unpacker->lines.limit = may_grow ? unpacker->snapshot.newest_bytes : UINT64_MAX;
        for (ql_span line; ql_gzip_next_line(&unpacker->lines, &line);) {
            bool is_new = unpacker->packed_lines++ >= unpacker->known_lines;
            if (unpacker->part.is_gap ? compare_time(line, unpacker->time_before_gap) > 0 : is_new)
                return emit_line(unpacker, line, next);
        }
        if ((next->missed_lines = advance_part(unpacker, is_final)))
            return true;
    }
    /* An entry without its newline is still being written, or its write has failed. */
    while (ql_span_find_byte(unpacker->tail, '\n') != QL_NOT_FOUND) {
        ql_span line = ql_span_split(&unpacker->tail, '\n');
        if (unpacker->tail_lines++ >= unpacker->known_lines)
            return emit_line(unpacker, line, next);
    }
    unpacker->stage = IDLE;
    return false;
}

static bool next_of_file(struct ql_unpacker *unpacker, struct ql_unpacked *next)
{
    ql_span line;
    if (!ql_gzip_next_line(&unpacker->lines, &line)) {
        line = unpacker->lines.error ? QL_SPAN("") : unpacker->lines.unread;
        unpacker->lines.unread.length = 0;
    }
    if (line.length)
        return emit_line(unpacker, line, next);
    close_lines(unpacker);
    return false;
}

bool ql_unpack(struct ql_unpacker *unpacker, bool is_final, struct ql_unpacked *next)
{
    return unpacker->is_packed_log ? next_of_log(unpacker, is_final, next) : next_of_file(unpacker, next);
}
