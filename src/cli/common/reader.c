#include "cli/common/reader.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/common/console.h"
#include "reading/message.h"
#include "sys/clock.h"
#include "sys/files.h"
#include "sys/gzip.h"
#include "sys/os.h"

enum { FIRST_PROGRESS_MS = 1000, PROGRESS_INTERVAL_MS = 100, BYTES_PER_MB = 1000 * 1000, REST_OF_MESSAGE_MS = 20 };

bool ql_is_file_operand(const char *name)
{
    struct stat status;
    return name && (strcmp(name, "-") == 0 || (stat(name, &status) == 0 && !S_ISDIR(status.st_mode)));
}

struct ql_reader ql_reader_of(char *const *paths)
{
    static char *const only_stdin[] = {"-", NULL};
    return (struct ql_reader){
        .fd = -1,
        .paths = *paths ? paths : only_stdin,
        .buffer = ql_check_alloc(malloc(QL_READER_BYTES)),
        .arena = ql_arena_on(&ql_os),
        .next_progress_ms = ql_steady_ms() + FIRST_PROGRESS_MS,
    };
}

static void fail(struct ql_reader *reader, const char *reason)
{
    ql_error("cannot read %s: %s", reader->name, reason);
    reader->has_failed = true;
}

static bool open_file(struct ql_reader *reader, const char *path)
{
    bool is_stdin = strcmp(path, "-") == 0;
    reader->name = is_stdin ? "stdin" : path;
    reader->fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)
                          : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    struct stat status;
    if (reader->fd < 0 || fstat(reader->fd, &status) != 0) {
        fail(reader, strerror(errno));
        return false;
    }
    reader->is_regular = S_ISREG(status.st_mode);
    reader->size = (uint64_t)status.st_size;
    reader->bytes_read = 0;
    reader->is_at_end = false;
    reader->unread = (ql_span){reader->buffer, 0};
    return true;
}

bool ql_reader_next_file(struct ql_reader *reader)
{
    ql_progress_clear();
    ql_arena_release(&reader->arena);
    reader->inflater = NULL;
    reader->input.length = 0;
    for (;;) {
        if (reader->fd >= 0)
            close(reader->fd);
        reader->fd = -1;
        if (!*reader->paths)
            break;
        if (open_file(reader, *reader->paths++))
            return true;
    }
    free(reader->buffer);
    reader->buffer = NULL;
    return false;
}

static void show_progress(struct ql_reader *reader)
{
    uint64_t now_ms = ql_steady_ms();
    if (reader->hides_progress || now_ms < reader->next_progress_ms)
        return;
    reader->next_progress_ms = now_ms + PROGRESS_INTERVAL_MS;
    if (reader->is_regular && reader->size)
        ql_progress_show("quietlog: %zu%% of %lu MB: %s", ql_min(reader->bytes_read * 100 / reader->size, 100),
                         reader->size / BYTES_PER_MB, reader->name);
    else if (!isatty(reader->fd))
        ql_progress_show("quietlog: %.1f MB read: %s", (double)reader->bytes_read / BYTES_PER_MB, reader->name);
}

/* Returns 0 at the end, and after an error. */
static size_t read_bytes(struct ql_reader *reader, char *buffer, size_t capacity)
{
    ssize_t count;
    while ((count = read(reader->fd, buffer, capacity)) < 0 && (errno == EINTR || errno == EAGAIN))
        ql_poll_one(reader->fd, POLLIN, -1);
    if (count < 0)
        fail(reader, strerror(errno));
    reader->last_read_length = count > 0 ? (size_t)count : 0;
    reader->bytes_read += reader->last_read_length;
    show_progress(reader);
    return reader->last_read_length;
}

static size_t read_gzip(struct ql_reader *reader, char *text, size_t capacity)
{
    long length;
    while (!(length = ql_inflate(reader->inflater, &reader->input, text, capacity))) {
        reader->input = (ql_span){reader->input_buffer, read_bytes(reader, reader->input_buffer, QL_READER_BYTES)};
        if (!reader->input.length) {
            length = ql_inflater_is_in_member(reader->inflater) ? -ENODATA : 0;
            break;
        }
    }
    if (length < 0)
        fail(reader, ql_error_text((int)length));
    /* Decompressed text can end anywhere in a line, so report a full buffer. */
    reader->last_read_length = QL_READER_BYTES;
    return length > 0 ? (size_t)length : 0;
}

/* Detects gzip by two magic bytes. Waits for the second only if the first matches, so a pipe's text is not delayed. */
static size_t read_start(struct ql_reader *reader)
{
    ql_span start = {reader->buffer, read_bytes(reader, reader->buffer, QL_READER_BYTES)};
    if (start.length == 1 && start.bytes[0] == QL_GZIP_MAGIC[0])
        start.length += read_bytes(reader, reader->buffer + 1, QL_READER_BYTES - 1);
    if (!ql_span_starts(start, QL_GZIP_MAGIC))
        return start.length;
    reader->inflater = ql_check_alloc(ql_inflater_new(&reader->arena));
    reader->input_buffer = ql_check_alloc(ql_arena_alloc(&reader->arena, QL_READER_BYTES));
    reader->input = (ql_span){memcpy(reader->input_buffer, start.bytes, start.length), start.length};
    return read_gzip(reader, reader->buffer, QL_READER_BYTES);
}

static void read_more(struct ql_reader *reader)
{
    size_t kept = reader->unread.length;
    memmove(reader->buffer, reader->unread.bytes, kept);
    size_t added;
    if (!reader->bytes_read)
        added = read_start(reader);
    else
        added = (reader->inflater ? read_gzip : read_bytes)(reader, reader->buffer + kept, QL_READER_BYTES - kept);
    reader->is_at_end = !added;
    reader->unread = (ql_span){reader->buffer, kept + added};
}

static ql_span take(struct ql_reader *reader, size_t length)
{
    ql_span taken = ql_span_first(reader->unread, length);
    reader->unread = ql_span_from(reader->unread, length);
    return taken;
}

ql_span ql_reader_chunk(struct ql_reader *reader)
{
    if (!reader->unread.length && !reader->is_at_end)
        read_more(reader);
    return take(reader, reader->unread.length);
}

ql_span ql_reader_messages(struct ql_reader *reader)
{
    for (;; read_more(reader)) {
        size_t length = reader->is_at_end ? reader->unread.length : ql_last_message_start(reader->unread);
        if (length || reader->is_at_end)
            return take(reader, length);
        if (reader->unread.length && !reader->input.length && !ql_poll_one(reader->fd, POLLIN, REST_OF_MESSAGE_MS))
            return take(reader, reader->unread.length);
    }
}

bool ql_reader_would_wait(const struct ql_reader *reader)
{
    return !reader->is_regular && ql_span_find_byte(reader->unread, '\n') == QL_NOT_FOUND;
}
