#include "folder/format.h"

#include "base/calendar.h"

size_t ql_format_capacity(size_t line_length)
{
    enum { OTHER_FIELDS_BYTES = 512 };
    return (line_length + OTHER_FIELDS_BYTES) * QL_JSON_BYTES_PER_BYTE;
}

/* Every hidden line comes here, so it does without ql_text_format. */
static void add_stamped(struct ql_text *out, const struct ql_entry *entry)
{
    const uint64_t numbers[] = {entry->rank, (uint64_t)entry->pid, (uint64_t)entry->tid};
    ql_text_add_timestamp(out, entry->time_ns);
    ql_text_add_char(out, ' ');
    for (size_t i = 0; i < QL_COUNT(numbers); i++) {
        ql_text_add_number(out, numbers[i]);
        ql_text_add_char(out, ' ');
    }
    if (entry->is_hidden) {
        ql_text_add(out, QL_SPAN(QL_HIDDEN_MARK));
        ql_text_add(out, entry->rule);
        ql_text_add_char(out, '\t');
    }
    ql_text_add(out, entry->line);
    ql_text_add_char(out, '\n');
}

void ql_format_entry(struct ql_text *out, enum ql_format format, const struct ql_entry *entry)
{
    if (format == QL_STAMPED) {
        add_stamped(out, entry);
        return;
    }
    ql_text_add(out, QL_SPAN("{\"time\":\""));
    ql_text_add_timestamp(out, entry->time_ns);
    ql_text_add(out, QL_SPAN("\",\"host\":"));
    ql_text_add_json(out, entry->host);
    ql_text_format(out, ",\"rank\":%lu,\"pid\":%d,\"tid\":%d,\"thread\":", entry->rank, entry->pid, entry->tid);
    ql_text_add_json(out, entry->thread);
    ql_text_format(out, ",\"stream\":\"%s\",\"rule\":", ql_stream_name(entry->stream));
    ql_text_add_json(out, entry->rule);
    ql_text_add(out, entry->is_hidden ? QL_SPAN(",\"hidden\":true,\"line\":") : QL_SPAN(",\"line\":"));
    ql_text_add_json(out, entry->line);
    ql_text_add(out, QL_SPAN("}\n"));
}

ql_span ql_format_find_rule(ql_span record)
{
    bool is_json = ql_span_starts(record, "{");
    ql_span mark = is_json ? QL_SPAN(",\"rule\":\"") : QL_SPAN(" " QL_HIDDEN_MARK);
    ql_span rest = ql_span_from(ql_span_from(record, ql_span_find(record, mark)), mark.length);
    return ql_span_split(&rest, is_json ? '"' : '\t');
}

bool ql_may_hold_hidden_lines(ql_span name)
{
    return ql_span_starts(name, "hidden.");
}
