#include "cli/check/examples.h"

#include <stdlib.h>

#include "cli/common/console.h"
#include "cli/common/flags.h"
#include "output/loop.h"
#include "rules/lexer.h"

/* Stands for the program, the thread and the library, so that no glob for a real name matches. */
#define UNNAMED QL_SPAN("(example)")

struct outcome {
    const struct ql_rule *rule; /* the deciding rule, or NULL */
    bool is_hidden;
};

static struct ql_engine *engine_for(const struct ql_ruleset *set)
{
    static const char *const no_variables[] = {NULL};
    return ql_check_alloc(
        ql_engine_build(set, &(struct ql_process_facts){.program = UNNAMED, .environment = no_variables}));
}

/* Returns a copy in which only `keep` rules retain their conditions. */
static struct ql_ruleset with_conditions_met(struct ql_ruleset set)
{
    for (struct ql_rule **link = &set.rules; *link; link = &(*link)->next) {
        struct ql_rule *copy = ql_check_alloc(QL_NEW(set.arena, struct ql_rule, 1));
        *copy = **link;
        if (copy->action != QL_KEEP)
            copy->conditions = NULL;
        *link = copy;
    }
    return set;
}

static struct outcome judge(struct ql_writer *writer, struct ql_engine *engine, ql_span example)
{
    char *text = ql_format("%.*s\n", QL_SPAN_ARGS(example));
    struct ql_request request = {.input.rest = ql_span_of(text)};
    struct outcome outcome = {0};
    struct ql_line line;
    ql_filter_reset(&writer->filter);
    writer->context.engine = engine;
    for (const struct ql_verdict *verdict; (verdict = ql_loop_step(writer, &request, &writer->queue, &line));)
        if (line.has_own_verdict && verdict->rule && !outcome.is_hidden)
            outcome = (struct outcome){verdict->rule->rule, verdict->fate != QL_SHOW};
    ql_queue_clear(&writer->queue);
    free(text);
    return outcome;
}

static struct ql_writer *writer_for(enum ql_stream stream)
{
    static struct ql_writer *writers[QL_STREAM_COUNT];
    if (!writers[stream]) {
        writers[stream] = ql_check_alloc(ql_dry_writer(NULL, stream, UNNAMED.bytes));
        writers[stream]->context.limits_are_used_up = true;
        memcpy(writers[stream]->origin, UNNAMED.bytes, UNNAMED.length);
    }
    return writers[stream];
}

static const char *describe_outcome(struct outcome outcome)
{
    if (!outcome.is_hidden)
        return outcome.rule->action == QL_KEEP ? "keeps it" : "shows it every time";
    if (outcome.rule->action == QL_THIN)
        return "hides most updates of such a progress bar";
    if (ql_rule_is_limit(outcome.rule) || outcome.rule->action == QL_FOLD)
        return "hides it once its limit is reached";
    return outcome.rule->action == QL_REDIRECT ? "redirects it" : "hides it";
}

static void add_failure(struct ql_ruleset *failures, const struct ql_example *example, struct outcome outcome)
{
    const struct ql_source_line *line = &example->source;
    const char *where = ql_trim_blanks(line->text).bytes;
    const char *expected = example->shown ? "shown" : "hidden";
    const struct ql_rule *rule = outcome.rule;
    char *place = rule ? ql_describe_line(&rule->source) : NULL;
    if (!rule)
        ql_ruleset_add_problem(failures, line, where, "expected \"%.*s\" to be %s, but no rule hides it",
                               QL_EXCERPT(example->line), expected);
    else
        ql_ruleset_add_problem(failures, line, where, "expected \"%.*s\" to be %s, but the rule at %s %s: %.*s",
                               QL_EXCERPT(example->line), expected, place, describe_outcome(outcome),
                               QL_SPAN_ARGS(ql_span_first(ql_trim_blanks(rule->source.text), 400)));
    free(place);
}

size_t ql_check_examples(const struct ql_ruleset *set, struct ql_ruleset *failures)
{
    struct ql_ruleset unconditional = with_conditions_met(*set);
    struct ql_engine *for_shown = engine_for(set);
    struct ql_engine *for_hidden = engine_for(&unconditional);
    size_t count = 0;
    for (const struct ql_example *example = set->examples; example; example = example->next, count++) {
        struct ql_engine *engine = example->shown ? for_shown : for_hidden;
        struct outcome outcome = judge(writer_for(QL_STDERR), engine, example->line);
        if (!outcome.is_hidden)
            outcome = judge(writer_for(QL_STDOUT), engine, example->line);
        if (outcome.is_hidden == example->shown)
            add_failure(failures, example, outcome);
    }
    ql_engine_release(for_shown);
    ql_engine_release(for_hidden);
    return count;
}
