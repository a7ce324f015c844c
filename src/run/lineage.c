#include "run/lineage.h"

#include "base/text.h"

enum { VERSION = 1, WORD_COUNT = sizeof(struct ql_lineage_numbers) / sizeof(uint64_t), MAX_WORD_BYTES = 17 };

ql_span ql_lineage_encode(struct ql_lineage *lineage, struct ql_arena *arena)
{
    lineage->numbers.version = VERSION;
    lineage->numbers.directory_length = strlen(lineage->directory);
    size_t capacity =
        (size_t)WORD_COUNT * MAX_WORD_BYTES + strlen(lineage->directory) + strlen(lineage->found_rules) + 1;
    char *buffer = ql_arena_take(arena, capacity);
    if (!buffer)
        return QL_SPAN("");
    uint64_t words[WORD_COUNT];
    memcpy(words, &lineage->numbers, sizeof words);
    struct ql_text text = ql_text_in(buffer, capacity);
    for (size_t i = 0; i < WORD_COUNT; i++) {
        if (words[i])
            ql_text_format(&text, "%lx", words[i]);
        ql_text_add_char(&text, '.');
    }
    ql_text_format(&text, "%s%s", lineage->directory, lineage->found_rules);
    return ql_text_span(&text);
}

bool ql_lineage_decode(struct ql_lineage *lineage, const char *encoded, struct ql_arena *arena)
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
    memcpy(&lineage->numbers, words, sizeof words);
    ql_span paths = ql_span_of(encoded);
    if (lineage->numbers.version != VERSION || lineage->numbers.directory_length > paths.length)
        return false;
    lineage->directory = ql_arena_copy(arena, ql_span_first(paths, lineage->numbers.directory_length));
    lineage->found_rules = encoded + lineage->numbers.directory_length;
    return lineage->directory != NULL;
}

void ql_lineage_add_log(struct ql_lineage *lineage, uint64_t identity, uint64_t roles)
{
    struct ql_known_log *logs = lineage->numbers.logs;
    size_t place = 0;
    while (place < QL_MAX_KNOWN_LOGS - 1 && logs[place].identity != identity)
        place++;
    roles |= logs[place].identity == identity ? logs[place].roles : 0;
    memmove(logs + 1, logs, place * sizeof logs[0]);
    logs[0] = (struct ql_known_log){identity, roles};
}

uint64_t ql_lineage_roles_of(const struct ql_lineage *lineage, uint64_t identity)
{
    for (size_t i = 0; i < QL_MAX_KNOWN_LOGS; i++)
        if (lineage->numbers.logs[i].identity == identity)
            return lineage->numbers.logs[i].roles;
    return 0;
}
