#include "cli/show/source.h"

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

/* -ENOENT also where the name now leads to another file. */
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

static bool read_more(struct ql_source *source, struct ql_log_file *file, size_t buffer_bytes)
{
    size_t kept = source->unread.length;
    if (source->has_failed || !file->is_there || file->offset >= file->size)
        return false;
    if (source->buffer)
        memmove(source->buffer, source->unread.bytes, kept);
    if (!source->buffer || kept == source->capacity) {
        source->capacity = kept ? 2 * kept : ql_min(buffer_bytes, file->size - file->offset);
        source->buffer = ql_must_have(realloc(source->buffer, source->capacity));
    }
    size_t wanted = ql_min(source->capacity - kept, file->size - file->offset);
    int fd = open_file(file, file->path);
    ssize_t length = fd < 0 ? -1 : pread(fd, source->buffer + kept, wanted, (off_t)file->offset);
    if (fd == -ENOENT || fd == -ESTALE) {
        source->is_outdated = true;
    } else if (length < 0) {
        ql_error("cannot read %s: %s", file->path, ql_error_text(fd < 0 ? fd : errno));
        source->has_failed = true;
    } else if (file->head_length < HEAD_BYTES) {
        file->head_length = ql_min(file->offset + (size_t)length, HEAD_BYTES);
        file->head_hash = hash_head(fd, file->head_length);
    }
    ql_close(fd);
    length = length < 0 ? 0 : length;
    file->offset += (uint64_t)length;
    source->unread = (ql_span){source->buffer, kept + (size_t)length};
    return length > 0;
}

static bool next_line(struct ql_source *source, struct ql_log_file *file, size_t buffer_bytes, bool is_final,
                      ql_span *line)
{
    bool is_whole = false;
    while (!(is_whole = source->unread.length && ql_span_find_byte(source->unread, '\n') != QL_NOT_FOUND))
        if (!read_more(source, file, buffer_bytes))
            break;
    bool has_ended = !source->is_outdated && (is_final || file->part != QL_NEWEST_PART);
    if (is_whole || (has_ended && source->unread.length)) {
        *line = ql_span_split(&source->unread, '\n');
        file->lines++;
        return true;
    }
    file->offset -= source->unread.length;
    free(source->buffer);
    source->buffer = NULL;
    source->capacity = source->unread.length = 0;
    return false;
}

static void note_gap(struct ql_source *source, uint64_t missed_lines)
{
    struct ql_text note = QL_TEXT(source->gap_note);
    ql_part_describe_gap(&note, missed_lines);
    source->record = (struct ql_record){.line = ql_text_span(&note), .is_gap = true};
}

/* A follower has read some of the removed lines in time. */
static bool tell_of_gap(struct ql_source *source)
{
    uint64_t known = source->removed_lines_told;
    for (size_t i = 0; source->removed_lines && i < source->file_count; i++)
        known += source->files[i]->is_there ? 0 : source->files[i]->lines;
    if (source->removed_lines <= known)
        return false;
    note_gap(source, source->removed_lines - known);
    source->removed_lines_told += source->removed_lines - known;
    return true;
}

static void read_record(struct ql_source *source, ql_span line)
{
    bool may_be_hidden = ql_may_hold_hidden_lines(source->name);
    size_t length = may_be_hidden ? ql_record_length(line) : line.length;
    source->rest_of_line = ql_span_from(line, length);
    if (may_be_hidden && length == line.length && ql_span_ends(line, QL_SEAL))
        length--;
    bool is_torn = length < line.length;
    line.length = length;
    if ((!source->is_plain || may_be_hidden) && ql_record_read(line, may_be_hidden, &source->record)) {
        memcpy(source->time, source->record.time.bytes, QL_STAMP_BYTES);
    } else {
        /* The first line tells the format. A damaged record later on is shown as it is. */
        source->is_plain = !source->time[0];
        source->record = (struct ql_record){.line = line, .is_hidden = is_torn};
    }
    source->record.is_torn = is_torn;
}

static bool next_unpacked(struct ql_source *source, bool is_final)
{
    struct ql_unpacked next;
    bool has_next = ql_unpack(source->unpacker, is_final, &next);
    source->has_failed |= ql_unpacker_has_failed(source->unpacker);
    if (has_next && next.missed_lines)
        note_gap(source, next.missed_lines);
    else if (has_next)
        read_record(source, next.line);
    return has_next;
}

bool ql_source_next(struct ql_source *source, size_t buffer_bytes, bool is_final)
{
    if (source->rest_of_line.length) {
        read_record(source, source->rest_of_line);
        return true;
    }
    for (; source->current < source->file_count && !source->is_outdated; source->current++) {
        struct ql_log_file *file = source->files[source->current];
        ql_span line;
        if (source->unpacker && file->part == QL_NEWEST_PART)
            continue;
        if (file->part > 1 && !source->buffer && tell_of_gap(source))
            return true;
        if (next_line(source, file, buffer_bytes, is_final, &line)) {
            read_record(source, line);
            return true;
        }
    }
    if (source->unpacker && next_unpacked(source, is_final))
        return true;
    source->current = 0;
    return false;
}
