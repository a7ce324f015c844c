#include "cli/show/record.h"

#include "cli/common/json.h"
#include "folder/parts.h"

#define JSON_START "{\"time\":\""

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

static bool read_stamped(ql_span line, bool may_be_hidden, struct ql_record *record)
{
    record->time = ql_span_split(&line, ' ');
    record->rank = ql_span_split(&line, ' ');
    record->pid = ql_span_split(&line, ' ');
    record->tid = ql_span_split(&line, ' ');
    record->is_hidden = may_be_hidden && ql_span_starts(line, QL_HIDDEN_MARK);
    if (record->is_hidden)
        record->rule = ql_span_from(ql_span_split(&line, '\t'), strlen(QL_HIDDEN_MARK));
    record->line = line;
    return is_stamp(record->time) && has_all_numbers(record);
}

static bool read_jsonl(ql_span line, struct ql_record *record)
{
    ql_span rule = QL_SPAN("");
    ql_span hidden = QL_SPAN("");
    const struct {
        const char *name;
        ql_span *value;
    } fields[] = {{"time", &record->time}, {"rule", &rule},       {"hidden", &hidden},         {"rank", &record->rank},
                  {"pid", &record->pid},   {"tid", &record->tid}, {"thread", &record->thread}, {"line", &record->line}};
    struct ql_json_items members = ql_json_open(line, '{');
    for (ql_span name, value; ql_json_next(&members, &name, &value);)
        for (size_t i = 0; i < QL_COUNT(fields); i++)
            if (ql_span_is(name, fields[i].name))
                *fields[i].value = value;
    record->time = ql_span_from(ql_span_first(record->time, record->time.length - 1), 1);
    if (members.is_malformed || !is_stamp(record->time) || !has_all_numbers(record) ||
        !ql_span_starts(record->line, "\""))
        return false;
    /* The line lies in the source's own buffer, and is not read again. */
    record->line = ql_json_string(record->line, (char *)record->line.bytes);
    if (record->thread.length)
        record->thread = ql_json_string(record->thread, (char *)record->thread.bytes);
    record->is_hidden = ql_span_is(hidden, "true") && rule.length;
    if (record->is_hidden)
        record->rule = ql_json_string(rule, (char *)rule.bytes);
    return true;
}

bool ql_record_read(ql_span line, bool may_be_hidden, struct ql_record *record)
{
    *record = (struct ql_record){.time = QL_SPAN(""), .line = QL_SPAN(""), .is_stamped = true};
    return ql_span_starts(line, "{") ? read_jsonl(line, record) : read_stamped(line, may_be_hidden, record);
}

ql_span ql_record_time(ql_span line)
{
    return ql_span_first(ql_span_from(line, ql_span_starts(line, JSON_START) ? strlen(JSON_START) : 0), QL_STAMP_BYTES);
}

/* Where the record starts that has " hidden:" at this offset; 0 if the text only looks like one. */
static size_t stamped_start(ql_span line, size_t mark)
{
    ql_span head = ql_span_first(line, mark);
    uint64_t number;
    for (int field = 0; field < 3; field++)
        if (!ql_take_number_after(&head, " ", 1, &number))
            return 0;
    size_t start = head.length - ql_min(head.length, QL_STAMP_BYTES);
    return is_stamp(ql_span_from(head, start)) ? start : 0;
}

/* The same for JSON_START. */
static size_t jsonl_start(ql_span line, size_t mark)
{
    return is_stamp(ql_record_time(ql_span_from(line, mark))) ? mark : 0;
}

size_t ql_record_length(ql_span line)
{
    bool is_json = ql_span_starts(line, "{");
    ql_span mark = is_json ? QL_SPAN(JSON_START) : QL_SPAN(" " QL_HIDDEN_MARK);
    for (size_t from = 0, at; (at = ql_span_find(ql_span_from(line, from), mark)) != QL_NOT_FOUND; from += at + 1) {
        size_t start = is_json ? jsonl_start(line, from + at) : stamped_start(line, from + at);
        if (start)
            return start;
    }
    return line.length;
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
