#include "cli/show/entry.h"

#include "cli/common/json.h"
#include "folder/parts.h"

#define JSON_START "{\"time\":\""

static bool is_number(ql_span text)
{
    uint64_t value;
    return ql_span_to_number(text, &value);
}

static bool is_timestamp(ql_span text)
{
    static const char form[] = "0000-00-00T00:00:00.000000Z";
    for (size_t i = 0; i < QL_ENTRY_TIME_BYTES; i++)
        if (form[i] == '0' ? !ql_is_digit(ql_span_at(text, i)) : ql_span_at(text, i) != form[i])
            return false;
    return text.length == QL_ENTRY_TIME_BYTES;
}

static bool has_all_numbers(const struct ql_log_entry *entry)
{
    return is_number(entry->rank) && is_number(entry->pid) && is_number(entry->tid);
}

static bool parse_stamped(ql_span line, bool may_be_hidden, struct ql_log_entry *entry)
{
    entry->time = ql_span_split(&line, ' ');
    entry->rank = ql_span_split(&line, ' ');
    entry->pid = ql_span_split(&line, ' ');
    entry->tid = ql_span_split(&line, ' ');
    entry->is_hidden = may_be_hidden && ql_span_starts(line, QL_HIDDEN_MARK);
    if (entry->is_hidden)
        entry->rule = ql_span_from(ql_span_split(&line, '\t'), strlen(QL_HIDDEN_MARK));
    entry->line = line;
    return is_timestamp(entry->time) && has_all_numbers(entry);
}

static bool parse_jsonl(ql_span line, struct ql_log_entry *entry)
{
    ql_span rule = QL_SPAN("");
    ql_span hidden = QL_SPAN("");
    const struct {
        const char *name;
        ql_span *value;
    } fields[] = {{"time", &entry->time}, {"rule", &rule},      {"hidden", &hidden},        {"rank", &entry->rank},
                  {"pid", &entry->pid},   {"tid", &entry->tid}, {"thread", &entry->thread}, {"line", &entry->line}};
    struct ql_json_items members = ql_json_open(line, '{');
    for (ql_span name, value; ql_json_next(&members, &name, &value);)
        for (size_t i = 0; i < QL_COUNT(fields); i++)
            if (ql_span_is(name, fields[i].name))
                *fields[i].value = value;
    entry->time = ql_span_from(ql_span_first(entry->time, entry->time.length - 1), 1);
    if (members.is_malformed || !is_timestamp(entry->time) || !has_all_numbers(entry) ||
        !ql_span_starts(entry->line, "\""))
        return false;
    /* Decoding in place is safe: the line is in the cursor's own buffer, and is not parsed again. */
    entry->line = ql_json_string(entry->line, (char *)entry->line.bytes);
    if (entry->thread.length)
        entry->thread = ql_json_string(entry->thread, (char *)entry->thread.bytes);
    entry->is_hidden = ql_span_is(hidden, "true") && rule.length;
    if (entry->is_hidden)
        entry->rule = ql_json_string(rule, (char *)rule.bytes);
    return true;
}

bool ql_entry_parse(ql_span line, bool may_be_hidden, struct ql_log_entry *entry)
{
    *entry = (struct ql_log_entry){.time = QL_SPAN(""), .line = QL_SPAN(""), .is_stamped = true};
    return ql_span_starts(line, "{") ? parse_jsonl(line, entry) : parse_stamped(line, may_be_hidden, entry);
}

ql_span ql_entry_time(ql_span line)
{
    return ql_span_first(ql_span_from(line, ql_span_starts(line, JSON_START) ? strlen(JSON_START) : 0),
                         QL_ENTRY_TIME_BYTES);
}

/* Returns the start of the entry that has " hidden:" at offset `mark`, or 0 if no valid header precedes the mark. */
static size_t stamped_start(ql_span line, size_t mark)
{
    ql_span head = ql_span_first(line, mark);
    uint64_t number;
    for (int field = 0; field < 3; field++)
        if (!ql_take_number_after(&head, " ", 1, &number))
            return 0;
    size_t start = head.length - ql_min(head.length, QL_ENTRY_TIME_BYTES);
    return is_timestamp(ql_span_from(head, start)) ? start : 0;
}

/* Like stamped_start, for JSON_START at offset `mark`. */
static size_t jsonl_start(ql_span line, size_t mark)
{
    return is_timestamp(ql_entry_time(ql_span_from(line, mark))) ? mark : 0;
}

size_t ql_entry_length(ql_span line)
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

struct ql_log_entry ql_entry_origin_from_name(ql_span name)
{
    struct ql_log_entry entry = {.thread = ql_span_base_name(name)};
    if (ql_span_ends(entry.thread, ".log"))
        entry.thread.length -= strlen(".log");
    ql_span stem = entry.thread;
    entry.tid = take_last_number(&stem);
    entry.pid = take_last_number(&stem);

    ql_span rank = ql_span_from(name, ql_span_find(name, QL_SPAN("rank")));
    rank = ql_span_from(rank, strlen("rank"));
    size_t digits = 0;
    while (ql_is_digit(ql_span_at(rank, digits)))
        digits++;
    /* With no launcher the rank is 0, and a thread's file does not name it. */
    entry.rank = !digits && entry.tid.length ? QL_SPAN("0") : ql_span_first(rank, digits);
    return entry;
}
