#include "config/added.h"

#include "base/text.h"
#include "shm/memory.h"
#include "sys/clock.h"

enum { MAX_WAIT_MS = 20 };

struct ql_added ql_added_decode(ql_span text)
{
    struct ql_added added = {.rules = text};
    if (!ql_span_to_number(ql_span_split(&added.rules, '\n'), &added.serial))
        return (struct ql_added){0, QL_SPAN("")};
    return added;
}

ql_span ql_added_encode(struct ql_added added, struct ql_arena *arena)
{
    char buffer[24];
    struct ql_text serial = QL_TEXT(buffer);
    ql_text_format(&serial, "%lu\n", added.serial);
    return ql_span_of(ql_arena_join(arena, ql_text_span(&serial), added.rules));
}

struct ql_added ql_added_from_shared(struct ql_arena *arena)
{
    ql_span text = QL_SPAN("");
    /* Retry, because the text reads as empty while it is being replaced. */
    for (int waited_ms = 0; ql_shared_hash(QL_ADDED_TEXT) && waited_ms < MAX_WAIT_MS; waited_ms++) {
        if ((text = ql_shared_get(QL_ADDED_TEXT, arena)).length)
            break;
        ql_sleep_us(1000);
    }
    return ql_added_decode(text);
}
