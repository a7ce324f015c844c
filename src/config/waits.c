#include "config/waits.h"

#include "base/hash.h"

size_t ql_waits_start(ql_span added)
{
    ql_span rest = added;
    while (rest.length && !ql_span_starts(rest, QL_WAIT_MARK))
        ql_span_split(&rest, '\n');
    return added.length - rest.length;
}

uint64_t ql_wait_id(ql_span line)
{
    return ql_hash_span(0, line) | 1;
}

struct ql_wait *ql_waits_read(ql_span added, struct ql_compiler *compiler)
{
    struct ql_wait *waits = NULL;
    struct ql_wait *wait;
    ql_span rest = ql_span_from(added, ql_waits_start(added));
    while (rest.length && (wait = QL_NEW(compiler->arena, struct ql_wait, 1))) {
        ql_span line = ql_span_split(&rest, '\n');
        ql_span pattern = ql_span_first(line, line.length - 1);
        ql_span_split(&pattern, '"');
        *wait = (struct ql_wait){.next = waits, .id = ql_wait_id(line), .text.text = pattern};
        ql_pattern_init(&wait->pattern, &wait->text, compiler);
        waits = wait;
    }
    return waits;
}
