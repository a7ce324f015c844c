#include "output/origin.h"

#include "job/run.h"
#include "line/visible.h"
#include "sys/caller.h"

static void find_origin(char name[QL_ORIGIN_BYTES])
{
    const char *path = ql_traits.is_relay ? "" : ql_calling_object();
    struct ql_text text = ql_text_in(name, QL_ORIGIN_BYTES);
    if (path)
        ql_text_add(&text, *path ? ql_span_base_name(ql_span_of(path)) : ql_run.program);
}

ql_span ql_origin(struct ql_context *context)
{
    struct ql_writer *writer = (struct ql_writer *)context;
    if (!writer->knows_origin)
        find_origin(writer->origin);
    writer->knows_origin = true;
    return ql_span_of(writer->origin);
}

ql_span ql_blame(struct ql_writer *writer, struct ql_queue *queue, ql_span bytes)
{
    ql_span text = ql_without_line_ends(bytes);
    size_t returns = (size_t)(text.bytes - bytes.bytes);
    writer->has_blame_label &= !returns;
    if (!writer->has_blame_label && !writer->context.is_forwarded && text.length > ql_leading_reset_length(text)) {
        ql_span name = ql_origin(&writer->context);
        ql_queue_add(queue, ql_span_first(bytes, returns));
        ql_queue_add(queue, QL_SPAN("["));
        ql_queue_add(queue, name.length ? name : QL_SPAN("?"));
        ql_queue_add(queue, QL_SPAN("] "));
        bytes = ql_span_from(bytes, returns);
        writer->has_blame_label = true;
    }
    writer->has_blame_label &= !ql_span_ends(bytes, "\n") && !ql_span_ends(bytes, "\r");
    return bytes;
}

bool ql_origin_changes(const struct ql_call *call, char origin[QL_ORIGIN_BYTES])
{
    struct ql_writer *writer = call->writer;
    const struct ql_engine *engine = writer->context.engine;
    bool holds_text = writer->filter.joiner.held_length;
    bool is_unknown = call->write->has_unknown_origin;
    /* For whole lines, the stack is walked only if a rule gets as far as asking. */
    writer->knows_origin =
        holds_text || is_unknown || !ql_span_ends(ql_fragment_at(call->write, call->length - 1, true), "\n");
    if (writer->knows_origin && !is_unknown)
        find_origin(origin);
    return holds_text && origin[0] && writer->origin[0] && strcmp(origin, writer->origin) != 0 &&
           (ql_engine_watches_origin(engine, ql_span_of(origin)) ||
            ql_engine_watches_origin(engine, ql_span_of(writer->origin)));
}
