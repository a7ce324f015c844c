#include "sys/gzip.h"

#include <errno.h>
#define ZLIB_CONST
#include <zlib.h>

#include "sys/files.h"
#include "sys/os.h"

enum { GZIP_WINDOW_BITS = 16 + MAX_WBITS, INPUT_BYTES = 32 * 1024, FIRST_TEXT_BYTES = 64 * 1024 };
/* The host's write waits for this. Higher levels save at most a tenth on logs, and take twice as long. */
/* A member is small, so a higher memory level would only give larger tables to clear. */
enum { LEVEL = 1, MEMORY_LEVEL = 6 };

struct ql_inflater {
    z_stream stream;
};

static void *arena_alloc(void *arena, unsigned count, unsigned bytes)
{
    return ql_arena_alloc(arena, (size_t)count * bytes);
}

static void arena_free(void *arena, void *memory)
{
    (void)arena;
    (void)memory;
}

/* The deflater (170 KiB) is reused: a new one's page faults take as long as compressing. NULL without memory. */
static z_stream *reset_deflater(void)
{
    static _Atomic(z_stream *) kept;
    if (kept)
        return deflateReset(kept) == Z_OK ? kept : NULL;
    struct ql_arena arena = ql_arena_on(&ql_os);
    z_stream *stream = QL_NEW(&arena, z_stream, 1);
    if (stream)
        *stream = (z_stream){.zalloc = arena_alloc, .zfree = arena_free, .opaque = &arena};
    if (deflateInit2(stream, LEVEL, Z_DEFLATED, GZIP_WINDOW_BITS, MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK) {
        ql_arena_release(&arena);
        return NULL;
    }
    stream->opaque = NULL; /* zlib takes no more memory after this. */
    kept = stream;
    return stream;
}

ql_span ql_gzip(ql_span text, struct ql_arena *arena)
{
    z_stream *stream = reset_deflater();
    if (!stream)
        return QL_SPAN("");
    stream->next_in = (const Bytef *)text.bytes;
    stream->avail_in = (uInt)text.length;
    stream->avail_out = (uInt)deflateBound(stream, text.length);
    char *member = ql_arena_alloc(arena, stream->avail_out);
    stream->next_out = (Bytef *)member;
    return member && deflate(stream, Z_FINISH) == Z_STREAM_END ? (ql_span){member, stream->total_out} : QL_SPAN("");
}

struct ql_inflater *ql_inflater_new(struct ql_arena *arena)
{
    struct ql_inflater *inflater = QL_NEW(arena, struct ql_inflater, 1);
    if (!inflater)
        return NULL;
    inflater->stream = (z_stream){.zalloc = arena_alloc, .zfree = arena_free, .opaque = arena};
    return inflateInit2(&inflater->stream, GZIP_WINDOW_BITS) == Z_OK ? inflater : NULL;
}

long ql_inflate(struct ql_inflater *inflater, ql_span *input, char *text, size_t capacity)
{
    z_stream *stream = &inflater->stream;
    stream->next_in = (const Bytef *)input->bytes;
    stream->avail_in = (uInt)input->length;
    stream->next_out = (Bytef *)text;
    stream->avail_out = (uInt)ql_min(capacity, UINT_MAX);
    int result;
    while ((result = inflate(stream, Z_NO_FLUSH)) == Z_STREAM_END)
        inflateReset(stream);
    *input = ql_span_from(*input, input->length - stream->avail_in);
    /* Return the text before an error first. zlib reports the error again at the next call. */
    long length = (char *)stream->next_out - text;
    return length || result == Z_OK || result == Z_BUF_ERROR ? length : -EBADMSG;
}

bool ql_inflater_is_in_member(const struct ql_inflater *inflater)
{
    return inflater->stream.total_in > 0;
}

void ql_gzip_lines_open(struct ql_gzip_lines *lines, const char *path)
{
    ql_gzip_lines_close(lines);
    *lines = (struct ql_gzip_lines){.limit = UINT64_MAX, .arena = ql_arena_on(&ql_os), .capacity = FIRST_TEXT_BYTES};
    lines->path = ql_arena_copy(&lines->arena, ql_span_of(path));
    lines->inflater = ql_inflater_new(&lines->arena);
    lines->input_buffer = ql_arena_alloc(&lines->arena, INPUT_BYTES);
    lines->buffer = ql_arena_alloc(&lines->arena, lines->capacity);
    lines->unread.bytes = lines->buffer;
    if (!lines->path || !lines->inflater || !lines->input_buffer || !lines->buffer)
        lines->error = -ENOMEM;
}

static bool read_input(struct ql_gzip_lines *lines)
{
    long length = 0;
    if (lines->offset < lines->limit) {
        int fd = ql_open(lines->path, O_RDONLY, 0);
        size_t wanted = ql_min(INPUT_BYTES, lines->limit - lines->offset);
        length = fd < 0 ? fd : ql_read_at(fd, lines->input_buffer, wanted, lines->offset);
        ql_close(fd);
    }
    if (length <= 0) {
        lines->error = !length && ql_inflater_is_in_member(lines->inflater) ? -ENODATA : (int)length;
        return false;
    }
    lines->input = (ql_span){lines->input_buffer, (size_t)length};
    lines->offset += (uint64_t)length;
    return true;
}

static bool inflate_more(struct ql_gzip_lines *lines)
{
    size_t kept = lines->unread.length;
    if (kept == lines->capacity && !(lines->buffer = ql_arena_alloc(&lines->arena, lines->capacity *= 2))) {
        lines->error = -ENOMEM;
        return false;
    }
    memmove(lines->buffer, lines->unread.bytes, kept);
    long length;
    do
        length = ql_inflate(lines->inflater, &lines->input, lines->buffer + kept, lines->capacity - kept);
    while (!length && read_input(lines));
    if (length < 0)
        lines->error = (int)length;
    lines->unread = (ql_span){lines->buffer, kept + (length > 0 ? (size_t)length : 0)};
    return length > 0;
}

bool ql_gzip_next_line(struct ql_gzip_lines *lines, ql_span *line)
{
    size_t end;
    while ((end = ql_span_find_byte(lines->unread, '\n')) == QL_NOT_FOUND)
        if (!lines->inflater || lines->error || !inflate_more(lines))
            return false;
    *line = ql_span_first(lines->unread, end + 1);
    lines->unread = ql_span_from(lines->unread, end + 1);
    return true;
}

void ql_gzip_lines_close(struct ql_gzip_lines *lines)
{
    ql_arena_release(&lines->arena);
    *lines = (struct ql_gzip_lines){0};
}
