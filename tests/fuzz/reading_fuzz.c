/* Any lines through the reading. Its parts must lie inside the line, and the cache must change no answer. */
#include <stdlib.h>

#include "fuzz/fuzz.h"
#include "reading/message.h"
#include "reading/time.h"
#include "reading/token.h"

static void check_tokens(ql_span line)
{
    size_t length = 0;
    ql_span rest = line;
    for (struct ql_token token = {.kind = QL_MARK}; token.kind != QL_END; length += token.blanks + token.text.length) {
        REQUIRE(ql_time_of(rest).length <= rest.length);
        token = ql_take_token(&rest);
        REQUIRE(token.text.length || token.kind == QL_END);
    }
    REQUIRE(length == line.length);
}

static void check_prefix(struct ql_reading *reading)
{
    const struct ql_prefix *prefix = ql_prefix(reading);
    size_t end = 0;
    for (const struct ql_timestamp_range *timestamp = prefix->timestamps;
         timestamp < prefix->timestamps + prefix->timestamp_count; end = timestamp++->end)
        REQUIRE(end <= timestamp->start && timestamp->start < timestamp->end);
    REQUIRE(end <= reading->text.length && prefix->length <= reading->text.length &&
            ql_frame(reading)->length <= reading->text.length);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct ql_level_state states[2] = {0};
    struct ql_reading_cache cache = {0};
    for (ql_span rest = {(const char *)data, size}; rest.length;) {
        ql_span line = ql_span_split(&rest, '\n');
        /* A copy of the exact size lets the sanitizer see a read beyond the line. */
        char *copy = malloc(line.length + !line.length);
        line.bytes = memcpy(copy, line.bytes, line.length);
        check_tokens(line);
        for (int times = 0; times < 3; times++) {
            struct ql_reading afresh;
            struct ql_reading cached;
            ql_read(&afresh, line);
            ql_read(&cached, line);
            ql_reading_from_cache(&cached, &states[1], &cache);
            REQUIRE(ql_read_level(&afresh, &states[0]) == ql_read_level(&cached, &states[1]));
            REQUIRE(ql_kinds(&afresh) == ql_kinds(&cached) && ql_text_hash(&afresh) == ql_text_hash(&cached));
            REQUIRE(ql_shape(&afresh).hash == ql_shape(&cached).hash);
            check_prefix(&afresh);
            ql_message_of(&afresh, (struct ql_following){rest, times}, &(struct ql_lookahead){0});
        }
        free(copy);
    }
    return 0;
}
