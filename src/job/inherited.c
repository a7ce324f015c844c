#include "job/inherited.h"

#include "base/text.h"

enum { VERSION = 4, WORD_COUNT = sizeof(struct ql_inherited_numbers) / sizeof(uint64_t), MAX_WORD_BYTES = 17 };

ql_span ql_inherited_encode(struct ql_inherited *inherited, struct ql_arena *arena)
{
    inherited->numbers.version = VERSION;
    inherited->numbers.directory_length = strlen(inherited->directory);
    size_t capacity =
        (size_t)WORD_COUNT * MAX_WORD_BYTES + strlen(inherited->directory) + strlen(inherited->found_rules) + 1;
    char *buffer = ql_arena_alloc(arena, capacity);
    if (!buffer)
        return QL_SPAN("");
    uint64_t words[WORD_COUNT];
    memcpy(words, &inherited->numbers, sizeof words);
    struct ql_text text = ql_text_in(buffer, capacity);
    for (size_t i = 0; i < WORD_COUNT; i++) {
        if (words[i])
            ql_text_format(&text, "%lx", words[i]);
        ql_text_add_char(&text, '.');
    }
    ql_text_format(&text, "%s%s", inherited->directory, inherited->found_rules);
    return ql_text_span(&text);
}

bool ql_inherited_decode(struct ql_inherited *inherited, const char *encoded, struct ql_arena *arena)
{
    uint64_t words[WORD_COUNT] = {0};
    if (!encoded)
        return false;
    for (size_t i = 0; i < WORD_COUNT; i++) {
        for (; ql_hex_value(*encoded) >= 0; encoded++)
            words[i] = words[i] << 4 | (uint64_t)ql_hex_value(*encoded);
        if (*encoded++ != '.')
            return false;
    }
    memcpy(&inherited->numbers, words, sizeof words);
    ql_span paths = ql_span_of(encoded);
    if (inherited->numbers.version != VERSION || inherited->numbers.directory_length > paths.length)
        return false;
    inherited->directory = ql_arena_copy(arena, ql_span_first(paths, inherited->numbers.directory_length));
    inherited->found_rules = encoded + inherited->numbers.directory_length;
    return inherited->directory != NULL;
}

void ql_inherited_add_stream(struct ql_inherited *inherited, struct ql_known_stream stream)
{
    struct ql_known_stream *streams = inherited->numbers.streams;
    size_t index = 0;
    while (index < QL_MAX_KNOWN_STREAMS - 1 && streams[index].identity != stream.identity)
        index++;
    stream.roles |= streams[index].identity == stream.identity ? streams[index].roles : 0;
    memmove(streams + 1, streams, index * sizeof streams[0]);
    streams[0] = stream;
}

struct ql_known_stream ql_inherited_stream(const struct ql_inherited *inherited, uint64_t identity)
{
    for (size_t i = 0; i < QL_MAX_KNOWN_STREAMS; i++)
        if (inherited->numbers.streams[i].identity == identity)
            return inherited->numbers.streams[i];
    return (struct ql_known_stream){.identity = identity};
}
