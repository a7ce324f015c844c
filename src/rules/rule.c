#include "rules/rule.h"

#include "base/utf8.h"

enum { MAX_PROBLEMS_KEPT = 50, MAX_MESSAGE_BYTES = 2048 };

void *ql_ruleset_check_alloc(struct ql_ruleset *set, void *memory)
{
    static const char message[] = "out of memory while reading the rules";
    static struct ql_problem out_of_memory = {.message = message, .reason = message};
    if (!memory) {
        set->problems = &out_of_memory;
        set->problem_count = MAX_PROBLEMS_KEPT;
    }
    return memory;
}

void ql_ruleset_add_problem(struct ql_ruleset *set, const struct ql_source_line *line, const char *where,
                            const char *format, ...)
{
    if (set->problem_count++ >= MAX_PROBLEMS_KEPT)
        return;
    char buffer[MAX_MESSAGE_BYTES];
    struct ql_text message = QL_TEXT(buffer);
    ql_text_format(&message, "%s:", line->file);
    if (line->number) {
        ql_span before = ql_span_first(line->text, (size_t)(where - line->text.bytes));
        ql_text_format(&message, "%u:%zu:", line->number, ql_utf8_count_characters(before) + 1);
    }
    ql_text_add_char(&message, ' ');
    size_t place_length = message.length;
    va_list args;
    va_start(args, format);
    ql_text_vformat(&message, format, args);
    va_end(args);

    struct ql_problem *problem = ql_ruleset_check_alloc(set, QL_NEW(set->arena, struct ql_problem, 1));
    if (!problem ||
        !(problem->message = ql_ruleset_check_alloc(set, ql_arena_copy(set->arena, ql_text_span(&message)))))
        return;
    problem->reason = problem->message + place_length;
    struct ql_problem **end = &set->problems;
    while (*end)
        end = &(*end)->next;
    *end = problem;
}

const char *ql_pattern_position(const struct ql_pattern_text *pattern, size_t offset)
{
    /* `text` is `as_typed` without the backslashes before quotes. */
    size_t typed = 0;
    for (size_t i = 0; i < offset && i < pattern->text.length; i++, typed++)
        typed += ql_span_at(pattern->as_typed, typed) != pattern->text.bytes[i];
    return ql_span_from(pattern->as_typed, typed).bytes;
}

bool ql_parse_rank_list(ql_span list, uint64_t rank, bool *listed)
{
    *listed = false;
    if (!list.length || ql_span_ends(list, ","))
        return false;
    while (list.length) {
        ql_span item = ql_span_trim(ql_span_split(&list, ','));
        uint64_t low;
        if (!ql_span_take_number(&item, &low))
            return false;
        uint64_t high = low;
        if (item.length && (item.bytes[0] != '-' || !ql_span_to_number(ql_span_from(item, 1), &high) || high < low))
            return false;
        *listed |= rank >= low && rank <= high;
    }
    return true;
}

const char *ql_stream_name(enum ql_stream stream)
{
    return stream == QL_STDOUT ? "stdout" : "stderr";
}

const char *ql_level_name(enum ql_level level)
{
    static const char *const names[QL_LEVEL_COUNT] = {"debug", "info", "warning", "error", "fatal"};
    return names[level];
}
