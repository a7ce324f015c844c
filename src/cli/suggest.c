/* quietlog suggest: rules for a log's repeated lines. */
#include "cli/check_examples.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/options.h"
#include "cli/suggest_survey.h"
#include "match/pattern.h"
#include "run/load.h"

enum { DEFAULT_LEAST_COUNT = 3, DEFAULT_MOST_RULES = 50, LEAST_LETTERS = 3, PROPOSAL_BYTES = 16 * 1024 };

enum { MIN_COUNT, TOP };
static const struct ql_option own_options[] = {
    [MIN_COUNT] = {"min-count", "N", "leave out lines that came fewer than N times (default 3)", 0},
    [TOP] = {"top", "N", "propose at most N rules (default 50)", 0},
    {0},
};

static const struct ql_syntax syntax = {
    .command = "suggest",
    .usage = "[OPTION...] [FILE...]",
    .description =
        "Finds the repeated lines of a log, from each FILE or from stdin, and prints a rules file for them: the\n"
        "most frequent first, each with its count and an example. Lines count as the same where only numbers, or\n"
        "one name such as a file's, differ.\n"
        "\n"
        "Plain lines get `drop`, or `cut` where they land behind a progress bar, and warnings get `once`. Lines\n"
        "of metrics get a limit that is commented out. No rule is proposed that would hide a line of this log\n"
        "that is an error, sounds like one, or belongs to a traceback. Read the rules before you save them:\n"
        "only you know which of the other lines you need.\n",
    .examples = "quietlog suggest train.log > quietlog.rules\n"
                "python train.py 2>&1 | quietlog suggest --min-count 100\n",
    .options = own_options,
};

static bool is_metric(const struct ql_group *group)
{
    ql_span line = ql_group_example(group);
    if (ql_has_sign(line, QL_HAS_MEASURE))
        return true;
    return !group->is_warning && (ql_has_sign(line, QL_HAS_NAMED_DECIMAL) ||
                                  (ql_has_sign(line, QL_HAS_COUNTER) && !ql_has_sign(line, QL_HAS_PROSE)));
}

/* Not a table's numbers or rulers, nor a progress bar. */
static bool is_message(ql_span line)
{
    size_t letters = 0;
    for (size_t offset = 0; offset < line.length;) {
        struct ql_part part = ql_part_at(line, offset);
        /* Box drawing and other symbols lie below U+3000. */
        unsigned char first = (unsigned char)line.bytes[offset];
        letters += part.kind == QL_PART_TEXT && (ql_is_letter((char)first) || (first >= 0x80 && first != 0xE2));
        offset += part.length;
    }
    return letters >= LEAST_LETTERS && !ql_has_sign(line, QL_HAS_BAR);
}

static const char *action_for(const struct ql_group *group)
{
    if (group->is_warning || ql_has_sign(ql_group_example(group), QL_SOUNDS_LIKE_WARNING))
        return "once";
    return group->lead.bars ? "cut" : "drop";
}

/* `quote` may be empty. What cannot stand in a text file becomes U+FFFD, which the pattern matches as well. */
static void add_example(struct ql_text *proposal, ql_span line, const char *quote)
{
    ql_text_format(proposal, "expect hidden %s", quote);
    for (size_t offset = 0; offset < line.length;) {
        struct ql_part part = ql_part_at(line, offset);
        ql_span text = {line.bytes + offset, part.length};
        if (ql_span_is(text, quote))
            ql_text_add_char(proposal, '\\');
        ql_text_add(proposal, part.kind == QL_PART_UNPRINTABLE ? QL_SPAN("\uFFFD") : text);
        offset += part.length;
    }
    ql_text_format(proposal, "%s\n", quote);
}

/* Together with the pack default, as it will be saved. */
static bool passes_check(const struct ql_text *proposal)
{
    struct ql_loaded_rules *rules = ql_must_have(
        ql_rules_load(&(struct ql_rules_request){.inline_rules = proposal->bytes, .packs = ql_lean_packs}));
    struct ql_ruleset failures = {.arena = rules->set.arena};
    ql_check_patterns(&rules->set, false);
    bool passes = !proposal->overflowed && !rules->set.problems && ql_check_examples(&rules->set, &failures) &&
                  !failures.problems;
    ql_rules_release(rules);
    return passes;
}

static bool add_rule(struct ql_text *proposal, const struct ql_group *group)
{
    ql_text_format(proposal, "%s \"", action_for(group));
    ql_group_add_pattern(group, proposal);
    if (group->source_length) {
        ql_text_add(proposal, QL_SPAN("\" while=\""));
        ql_group_add_source_pattern(group, proposal);
    }
    ql_text_add(proposal, QL_SPAN("\"\n"));

    /* A backslash cannot stand for itself before the quote in use, so some lines need the other quote, or none. */
    static const char *const quotes[] = {"\"", "'", ""};
    size_t rule_length = proposal->length;
    for (size_t i = 0; i < QL_COUNT(quotes); i++) {
        ql_text_truncate(proposal, rule_length);
        add_example(proposal, ql_group_example(group), quotes[i]);
        if (passes_check(proposal))
            return true;
    }
    return false;
}

static bool propose(const struct ql_group *group, uint64_t line_count)
{
    char buffer[PROPOSAL_BYTES];
    struct ql_text proposal = QL_TEXT(buffer);
    if (!is_message(ql_group_example(group)))
        return false;
    ql_text_format(&proposal, "\n# %lu line%s (%lu%%)", group->count, group->count == 1 ? "" : "s",
                   group->count * 100 / line_count);
    if (is_metric(group)) {
        ql_text_add(&proposal, QL_SPAN(", which look like metrics; to see fewer of them:\n# limit 1/10s \""));
        ql_group_add_pattern(group, &proposal);
        ql_text_add(&proposal, QL_SPAN("\"\n"));
    } else {
        ql_text_add_char(&proposal, '\n');
        if (!add_rule(&proposal, group))
            return false;
    }
    ql_print_span(stdout, ql_text_span(&proposal));
    return true;
}

static void print_rules(struct ql_ranking ranking, uint64_t line_count, uint64_t most_rules)
{
    printf("# Proposed by `quietlog suggest` from %lu line%s. Remove the rules for lines that you need.\n", line_count,
           line_count == 1 ? "" : "s");
    if (ranking.counts_may_be_low)
        puts("# The log has very many different lines, so the counts may be too low.");
    size_t next = 0;
    uint64_t proposed = 0;
    while (line_count && next < ranking.count && proposed < most_rules)
        proposed += propose(ranking.groups[next++], line_count);
    if (!proposed)
        puts("\n# No repeated line was found that is safe to hide.");
    else if (next < ranking.count)
        printf("\n# These are the first %lu; --top gives more.\n", proposed);
    puts("\n# Without this line, a rules file replaces the built-in rules.\nuse default");
}

int ql_suggest_command(int count, char **arguments)
{
    (void)count;
    uint64_t amounts[] = {[MIN_COUNT] = DEFAULT_LEAST_COUNT, [TOP] = DEFAULT_MOST_RULES};
    struct ql_options options = ql_options_of(&syntax, arguments);
    for (int option; (option = ql_options_next(&options)) != QL_NO_MORE_OPTIONS;)
        if (!ql_span_to_number(ql_span_of(options.value), &amounts[option]) || !amounts[option])
            ql_usage_error(syntax.command, "--%s takes a whole number from 1, not \"%s\"", own_options[option].name,
                           options.value);

    struct ql_reader reader = ql_reader_of(options.operands);
    struct ql_census *census = ql_census_new();
    uint64_t line_count = ql_survey_log(&reader, census);
    if (line_count || !reader.has_failed)
        print_rules(ql_census_rank(census, amounts[MIN_COUNT]), line_count, amounts[TOP]);
    ql_census_free(census);
    return reader.has_failed ? QL_EXIT_FAILURE : 0;
}
