#include "folder/format.h"

#include <stdatomic.h>

#include "base/calendar.h"

size_t ql_format_capacity(size_t line_length)
{
    enum { OTHER_FIELDS_BYTES = 512 };
    return (line_length + OTHER_FIELDS_BYTES) * QL_JSON_BYTES_PER_BYTE;
}

static ql_span cached_head(struct ql_stamped_head *head, const struct ql_entry *entry)
{
    uint64_t second = entry->time_ns / QL_NS_PER_SECOND;
    if (!head->length || head->second != second || head->rank != entry->rank || head->pid != entry->pid ||
        head->tid != entry->tid) {
        /* Invalidate the cache first and set its length last, as a signal handler may longjmp out in between. */
        head->length = 0;
        atomic_signal_fence(memory_order_seq_cst);
        *head = (struct ql_stamped_head){second, entry->rank, entry->pid, entry->tid, .length = 0};
        struct ql_text text = QL_TEXT(head->text);
        ql_text_add_timestamp(&text, entry->time_ns);
        ql_text_format(&text, " %lu %d %d ", entry->rank, entry->pid, entry->tid);
        atomic_signal_fence(memory_order_seq_cst);
        head->length = text.length;
    }
    unsigned microseconds = (unsigned)(entry->time_ns % QL_NS_PER_SECOND / 1000);
    for (size_t i = strlen("2026-01-05T10:11:12.345678") - 1; head->text[i] != '.'; i--, microseconds /= 10)
        head->text[i] = (char)('0' + microseconds % 10);
    return (ql_span){head->text, head->length};
}

void ql_format_entry(struct ql_text *out, enum ql_format format, const struct ql_entry *entry,
                     struct ql_stamped_head *head)
{
    if (format == QL_STAMPED) {
        ql_text_add(out, cached_head(head, entry));
        if (entry->is_hidden) {
            ql_text_add(out, QL_SPAN(QL_HIDDEN_MARK));
            ql_text_add(out, entry->rule);
            ql_text_add_char(out, '\t');
        }
        ql_text_add(out, entry->line);
        ql_text_add_char(out, '\n');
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
