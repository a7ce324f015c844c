#include "cli/show_source.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/console.h"
#include "cli/json.h"
#include "sys/files.h"

static bool read_more(struct ql_source *source, size_t buffer_bytes)
{
    size_t kept = source->unread.length;
    if (source->has_failed || source->offset >= source->size)
        return false;
    if (kept)
        memmove(source->buffer, source->unread.bytes, kept);
    if (kept == source->capacity) {
        source->capacity = kept ? 2 * kept : ql_min(buffer_bytes, source->size - source->offset);
        source->buffer = ql_must_have(realloc(source->buffer, source->capacity));
    }
    size_t wanted = ql_min(source->capacity - kept, source->size - source->offset);
    int fd = ql_open(source->path, O_RDONLY, 0);
    ssize_t length = fd < 0 ? -1 : pread(fd, source->buffer + kept, wanted, (off_t)source->offset);
    if (length < 0) {
        ql_error("cannot read %s: %s", source->path, ql_error_text(fd < 0 ? fd : errno));
        source->has_failed = true;
        length = 0;
    }
    ql_close(fd);
    source->offset += (uint64_t)length;
    source->unread = (ql_span){source->buffer, kept + (size_t)length};
    return length > 0;
}

static bool next_line(struct ql_source *source, size_t buffer_bytes, bool is_final, ql_span *line)
{
    bool is_whole = false;
    while (!(is_whole = source->unread.length && ql_span_find_byte(source->unread, '\n') != QL_NOT_FOUND))
        if (!read_more(source, buffer_bytes))
            break;
    if (is_whole || (is_final && source->unread.length)) {
        *line = ql_span_split(&source->unread, '\n');
        return true;
    }
    source->offset -= source->unread.length;
    free(source->buffer);
    source->buffer = NULL;
    source->capacity = source->unread.length = 0;
    return false;
}

static bool is_number(ql_span text)
{
    uint64_t value;
    return ql_span_to_number(text, &value);
}

static bool is_stamp(ql_span text)
{
    static const char form[] = "0000-00-00T00:00:00.000000Z";
    for (size_t i = 0; i < QL_STAMP_BYTES; i++)
        if (form[i] == '0' ? !ql_is_digit(ql_span_at(text, i)) : ql_span_at(text, i) != form[i])
            return false;
    return text.length == QL_STAMP_BYTES;
}

static bool has_all_numbers(const struct ql_record *record)
{
    return is_number(record->rank) && is_number(record->pid) && is_number(record->tid);
}

static bool read_stamped(ql_span line, struct ql_record *record, ql_span *time)
{
    *time = ql_span_split(&line, ' ');
    record->rank = ql_span_split(&line, ' ');
    record->pid = ql_span_split(&line, ' ');
    record->tid = ql_span_split(&line, ' ');
    record->line = line;
    return is_stamp(*time) && has_all_numbers(record);
}

static bool read_jsonl(ql_span line, struct ql_record *record, ql_span *time)
{
    const struct {
        const char *name;
        ql_span *value;
    } fields[] = {{"time", time},        {"rank", &record->rank},     {"pid", &record->pid},
                  {"tid", &record->tid}, {"thread", &record->thread}, {"line", &record->line}};
    struct ql_json_items members = ql_json_open(line, '{');
    for (ql_span name, value; ql_json_next(&members, &name, &value);)
        for (size_t i = 0; i < QL_COUNT(fields); i++)
            if (ql_span_is(name, fields[i].name))
                *fields[i].value = value;
    *time = ql_span_from(ql_span_first(*time, time->length - 1), 1);
    if (members.is_malformed || !is_stamp(*time) || !has_all_numbers(record) || !ql_span_starts(record->line, "\""))
        return false;
    /* The line lies in the source's own buffer, and is not read again. */
    record->line = ql_json_string(record->line, (char *)record->line.bytes);
    if (record->thread.length)
        record->thread = ql_json_string(record->thread, (char *)record->thread.bytes);
    return true;
}

bool ql_source_next(struct ql_source *source, size_t buffer_bytes, bool is_final)
{
    ql_span line;
    if (!next_line(source, buffer_bytes, is_final, &line))
        return false;
    ql_span time = QL_SPAN("");
    source->record = (struct ql_record){.line = time, .is_stamped = true};
    if (!source->is_plain && (ql_span_starts(line, "{") ? read_jsonl : read_stamped)(line, &source->record, &time)) {
        memcpy(source->time, time.bytes, QL_STAMP_BYTES);
    } else {
        /* The first line tells the format. A damaged record later on is shown as it is. */
        source->is_plain = !source->time[0];
        source->record = (struct ql_record){.line = line};
    }
    return true;
}

static ql_span take_last_number(ql_span *stem)
{
    size_t start = stem->length;
    while (start && ql_is_digit(stem->bytes[start - 1]))
        start--;
    if (start == stem->length || (start && stem->bytes[start - 1] != '.'))
        return QL_SPAN("");
    ql_span number = ql_span_from(*stem, start);
    stem->length = start - (start > 0);
    return number;
}

struct ql_record ql_record_by_name(ql_span name)
{
    struct ql_record record = {.thread = ql_span_base_name(name)};
    if (ql_span_ends(record.thread, ".log"))
        record.thread.length -= strlen(".log");
    ql_span stem = record.thread;
    record.tid = take_last_number(&stem);
    record.pid = take_last_number(&stem);

    ql_span rank = ql_span_from(name, ql_span_find(name, QL_SPAN("rank")));
    rank = ql_span_from(rank, strlen("rank"));
    size_t digits = 0;
    while (ql_is_digit(ql_span_at(rank, digits)))
        digits++;
    /* With no launcher the rank is 0, and a thread's file does not name it. */
    record.rank = !digits && record.tid.length ? QL_SPAN("0") : ql_span_first(rank, digits);
    return record;
}
