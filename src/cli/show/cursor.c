#include "cli/show/cursor.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/hash.h"
#include "cli/common/console.h"
#include "folder/packed.h"
#include "job/destination.h"
#include "sys/files.h"

enum { HEAD_BYTES = 256 };

static uint64_t hash_head(int fd, size_t length)
{
    char head[HEAD_BYTES];
    ssize_t got = pread(fd, head, length, 0);
    return ql_hash_span(0, (ql_span){head, got > 0 ? (size_t)got : 0});
}

/* Also returns -ENOENT if `path` has come to name a different file. */
static int open_file(const struct ql_log_file *file, const char *path)
{
    struct stat status;
    int fd = ql_open(path, O_RDONLY, 0);
    if (fd < 0 || (ql_fstat(fd, &status) == 0 && ql_identity_of(&status) == file->identity &&
                   (!file->head_length || hash_head(fd, file->head_length) == file->head_hash)))
        return fd;
    ql_close(fd);
    return -ENOENT;
}

bool ql_log_file_is_at(const struct ql_log_file *file, const char *path)
{
    int fd = open_file(file, path);
    ql_close(fd);
    return fd >= 0;
}

static bool read_more(struct ql_log_cursor *cursor, struct ql_log_file *file, size_t buffer_bytes)
{
    size_t kept = cursor->unread.length;
    if (cursor->has_failed || !file->is_present || file->offset >= file->size)
        return false;
    if (cursor->buffer)
        memmove(cursor->buffer, cursor->unread.bytes, kept);
    if (!cursor->buffer || kept == cursor->capacity) {
        cursor->capacity = kept ? 2 * kept : ql_min(buffer_bytes, file->size - file->offset);
        cursor->buffer = ql_check_alloc(realloc(cursor->buffer, cursor->capacity));
    }
    size_t wanted = ql_min(cursor->capacity - kept, file->size - file->offset);
    int fd = open_file(file, file->path);
    ssize_t length = fd < 0 ? -1 : pread(fd, cursor->buffer + kept, wanted, (off_t)file->offset);
    if (fd == -ENOENT || fd == -ESTALE) {
        cursor->is_outdated = true;
    } else if (length < 0) {
        ql_error("cannot read %s: %s", file->path, ql_error_text(fd < 0 ? fd : errno));
        cursor->has_failed = true;
    } else if (file->head_length < HEAD_BYTES) {
        file->head_length = ql_min(file->offset + (size_t)length, HEAD_BYTES);
        file->head_hash = hash_head(fd, file->head_length);
    }
    ql_close(fd);
    length = length < 0 ? 0 : length;
    file->offset += (uint64_t)length;
    cursor->unread = (ql_span){cursor->buffer, kept + (size_t)length};
    return length > 0;
}

static bool next_line(struct ql_log_cursor *cursor, struct ql_log_file *file, size_t buffer_bytes, bool is_final,
                      ql_span *line)
{
    bool is_whole = false;
    while (!(is_whole = cursor->unread.length && ql_span_find_byte(cursor->unread, '\n') != QL_NOT_FOUND))
        if (!read_more(cursor, file, buffer_bytes))
            break;
    bool has_ended = !cursor->is_outdated && (is_final || file->part != QL_NEWEST_PART);
    if (is_whole || (has_ended && cursor->unread.length)) {
        *line = ql_span_split(&cursor->unread, '\n');
        file->lines++;
        return true;
    }
    file->offset -= cursor->unread.length;
    free(cursor->buffer);
    cursor->buffer = NULL;
    cursor->capacity = cursor->unread.length = 0;
    return false;
}

static void set_gap_entry(struct ql_log_cursor *cursor, uint64_t missed_lines)
{
    struct ql_text note = QL_TEXT(cursor->gap_note);
    ql_part_describe_gap(&note, missed_lines);
    cursor->entry = (struct ql_log_entry){.line = ql_text_span(&note), .is_gap = true};
}

/* Reports only the removed lines that were never read: --follow may have printed some before their removal. */
static bool report_gap(struct ql_log_cursor *cursor)
{
    uint64_t known = cursor->removed_lines_reported;
    for (size_t i = 0; cursor->removed_lines && i < cursor->file_count; i++)
        known += cursor->files[i]->is_present ? 0 : cursor->files[i]->lines;
    if (cursor->removed_lines <= known)
        return false;
    set_gap_entry(cursor, cursor->removed_lines - known);
    cursor->removed_lines_reported += cursor->removed_lines - known;
    return true;
}

static void read_entry(struct ql_log_cursor *cursor, ql_span line)
{
    bool may_be_hidden = ql_may_hold_hidden_lines(cursor->name);
    size_t length = may_be_hidden ? ql_entry_length(line) : line.length;
    cursor->rest_of_line = ql_span_from(line, length);
    if (may_be_hidden && length == line.length && ql_span_ends(line, QL_SEAL))
        length--;
    bool is_torn = length < line.length;
    line.length = length;
    if ((!cursor->is_plain || may_be_hidden) && ql_entry_parse(line, may_be_hidden, &cursor->entry)) {
        memcpy(cursor->time, cursor->entry.time.bytes, QL_ENTRY_TIME_BYTES);
    } else {
        /* The first line decides the format. A damaged entry after that is shown unparsed. */
        cursor->is_plain = !cursor->time[0];
        cursor->entry = (struct ql_log_entry){.line = line, .is_hidden = is_torn};
    }
    cursor->entry.is_torn = is_torn;
}

static bool next_unpacked(struct ql_log_cursor *cursor, bool is_final)
{
    struct ql_unpacked next;
    bool has_next = ql_unpack(cursor->unpacker, is_final, &next);
    cursor->has_failed |= ql_unpacker_has_failed(cursor->unpacker);
    if (has_next && next.missed_lines)
        set_gap_entry(cursor, next.missed_lines);
    else if (has_next)
        read_entry(cursor, next.line);
    return has_next;
}

bool ql_log_cursor_next(struct ql_log_cursor *cursor, size_t buffer_bytes, bool is_final)
{
    if (cursor->rest_of_line.length) {
        read_entry(cursor, cursor->rest_of_line);
        return true;
    }
    for (; cursor->current < cursor->file_count && !cursor->is_outdated; cursor->current++) {
        struct ql_log_file *file = cursor->files[cursor->current];
        ql_span line;
        if (cursor->unpacker && file->part == QL_NEWEST_PART)
            continue;
        if (file->part > 1 && !cursor->buffer && report_gap(cursor))
            return true;
        if (next_line(cursor, file, buffer_bytes, is_final, &line)) {
            read_entry(cursor, line);
            return true;
        }
    }
    if (cursor->unpacker && next_unpacked(cursor, is_final))
        return true;
    cursor->current = 0;
    return false;
}
