#include "cli/check_examples.h"

#include <stdlib.h>

#include "cli/console.h"
#include "engine/lines.h"
#include "engine/visible.h"
#include "rules/lexer.h"

/* Stands for the program, the thread and the library, so that no glob for a real one matches. */
#define NOBODY QL_SPAN("(example)")

struct outcome {
    const struct ql_rule *rule; /* the one that decided, or NULL */
    bool is_hidden;
};

static ql_limit_cell *no_cell(struct ql_speaker *speaker, struct ql_live_rule *rule, uint64_t key)
{
    (void)speaker, (void)rule, (void)key;
    return NULL;
}

static ql_span nobody(struct ql_speaker *speaker)
{
    (void)speaker;
    return NOBODY;
}

static void ignore_retirement(struct ql_speaker *speaker, const struct ql_live_rule *rule)
{
    (void)speaker, (void)rule;
}

static struct ql_engine *engine_for(const struct ql_ruleset *set)
{
    static const char *const no_variables[] = {NULL};
    return ql_must_have(
        ql_engine_build(set, &(struct ql_process_facts){.program = NOBODY, .environment = no_variables}));
}

/* A copy in which the rules that can hide a line no longer ask who printed it. */
static struct ql_ruleset with_conditions_met(struct ql_ruleset set)
{
    for (struct ql_rule **link = &set.rules; *link; link = &(*link)->next) {
        struct ql_rule *copy = ql_must_have(QL_NEW(set.arena, struct ql_rule, 1));
        *copy = **link;
        if (copy->action != QL_KEEP)
            copy->conditions = NULL;
        *link = copy;
    }
    return set;
}

static bool hides_once_used_up(const struct ql_rule *rule)
{
    return rule->action == QL_LIMIT || (rule->action == QL_EVERY && rule->amount > 1);
}

static struct outcome judge(struct ql_engine *engine, struct ql_judge_scratch *scratch, enum ql_stream stream,
                            ql_span line)
{
    char *buffer = ql_must_have(malloc(line.length + 1));
    ql_span text = ql_visible_text(line, buffer);
    struct ql_question question = {{ql_span_first(text, QL_MATCHED_BYTES), text.length > QL_MATCHED_BYTES},
                                   .ends_line = true};
    struct ql_speaker speaker = {
        .engine = engine,
        .scratch = scratch,
        .stream = stream,
        .thread_name = NOBODY,
        .limit_cell = no_cell,
        .origin = nobody,
        .retired = ignore_retirement,
    };
    struct ql_verdict verdict;
    ql_judge(&speaker, &(struct ql_history){0}, &question, &verdict);
    free(buffer);
    const struct ql_rule *rule = verdict.rule ? verdict.rule->rule : NULL;
    return (struct outcome){rule, rule && (verdict.fate != QL_SHOW || hides_once_used_up(rule))};
}

static const char *deed_of(struct outcome outcome)
{
    if (!outcome.is_hidden)
        return outcome.rule->action == QL_KEEP ? "keeps it" : "shows it every time";
    if (ql_rule_is_limit(outcome.rule))
        return "hides it once its limit is used up";
    return outcome.rule->action == QL_REDIRECT ? "redirects it" : "hides it";
}

static void complain(struct ql_ruleset *findings, const struct ql_example *example, struct outcome outcome)
{
    const struct ql_source_line *line = &example->source;
    const char *where = ql_trim_blanks(line->text).bytes;
    const char *expected = example->shown ? "shown" : "hidden";
    const struct ql_rule *rule = outcome.rule;
    if (!rule)
        ql_ruleset_complain(findings, line, where, "expected \"%.*s\" to be %s, but no rule hides it",
                            QL_EXCERPT(example->line), expected);
    else
        ql_ruleset_complain(findings, line, where, "expected \"%.*s\" to be %s, but the rule at %s:%u %s: %.*s",
                            QL_EXCERPT(example->line), expected, rule->source.file, rule->source.number,
                            deed_of(outcome), QL_SPAN_ARGS(ql_span_first(ql_trim_blanks(rule->source.text), 400)));
}

size_t ql_check_examples(const struct ql_ruleset *set, struct ql_ruleset *findings)
{
    struct ql_ruleset unconditional = with_conditions_met(*set);
    struct ql_engine *for_shown = engine_for(set);
    struct ql_engine *for_hidden = engine_for(&unconditional);
    struct ql_judge_scratch scratch = {0};
    size_t count = 0;
    for (const struct ql_example *example = set->examples; example; example = example->next, count++) {
        struct ql_engine *engine = example->shown ? for_shown : for_hidden;
        struct outcome outcome = judge(engine, &scratch, QL_STDERR, example->line);
        if (!outcome.is_hidden)
            outcome = judge(engine, &scratch, QL_STDOUT, example->line);
        if (outcome.is_hidden == example->shown)
            complain(findings, example, outcome);
    }
    ql_match_scratch_release(&scratch.match);
    ql_engine_release(for_shown);
    ql_engine_release(for_hidden);
    return count;
}
