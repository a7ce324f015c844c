#include "unit/support/parsed.h"

#include <stdlib.h>

#include "match/pattern.h"

#define MAIN_FILE "test.rules"

static struct ql_file_text read_from_memory(void *context, const char *path)
{
    const struct rules_source *source = context;
    if (strcmp(path, MAIN_FILE) == 0)
        return (struct ql_file_text){.text = source->text, .identity = 1};
    for (const struct memory_file *file = source->others; file && file->path; file++)
        if (strcmp(path, file->path) == 0)
            return (struct ql_file_text){.text = file->text, .identity = (uintptr_t)file};
    return (struct ql_file_text){.problem = "no such file"};
}

struct parsed *parse_source(struct rules_source source)
{
    struct parsed *parsed = must_allocate(sizeof *parsed);
    parsed->arena = ql_arena_on(&heap_platform);
    parsed->set.arena = &parsed->arena;
    parsed->source = source;
    parsed->source.text.bytes = parsed->own_text = exact_copy(source.text);
    struct ql_parser parser = {
        .set = &parsed->set,
        .packs = source.packs ? source.packs : ql_packs,
        .read_file = read_from_memory,
        .context = &parsed->source,
        .switched_off = ql_span_of(source.switched_off),
    };
    do
        ql_parse_file(&parser, MAIN_FILE);
    while (ql_parser_begin_second_pass(&parser));
    ql_check_patterns(&parsed->set);
    return parsed;
}

struct parsed *parse_string(const char *text)
{
    return parse_source((struct rules_source){.text = ql_span_of(text)});
}

const char *first_problem(const struct parsed *parsed)
{
    return parsed->set.problems ? parsed->set.problems->message : "";
}

void parsed_release(struct parsed *parsed)
{
    ql_arena_release(&parsed->arena);
    free(parsed->own_text);
    free(parsed);
}
