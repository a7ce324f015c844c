/* Prints a flood's entry in the rules file: a comment, the rule, and an example that tests the rule. */
#include "base/utf8.h"
#include "cli/check/examples.h"
#include "cli/common/console.h"
#include "cli/common/text.h"
#include "cli/suggest/floods.h"
#include "config/load.h"
#include "match/pattern.h"
#include "reading/token.h"

enum { QUOTED_COLUMNS = 200 };

/*
 * A match starts the line, or follows a frame of tqdm or Keras, so that `cut` leaves the frame. Keras prints exactly
 * four decimals, which separates its last number from a date that follows.
 */
#define AT_START_OR_BEHIND_BAR \
    "(?:^|[a-z]/[a-z]+(?:, [^]]*)?\\]\\K|s/step(?: - \\S+: -?\\d+\\.\\d{4}(?:e[-+]\\d\\d)?)*\\K)"

/* `quote` may be empty. Unprintable bytes become U+FFFD, which the pattern matches as well. */
static void add_line(struct ql_text *text, ql_span line, const char *quote)
{
    while (line.length) {
        size_t length = ql_unprintable_length(line);
        ql_span part = length ? QL_SPAN("\uFFFD") : ql_span_first(line, ql_utf8_sequence_length(line));
        if (ql_span_is(part, quote))
            ql_text_add_char(text, '\\');
        ql_text_add(text, part);
        line = ql_span_from(line, length ? length : part.length);
    }
}

static void add_rule(struct ql_text *rule, const struct ql_flood *flood, enum ql_proposed_action action)
{
    static const char *const actions[] = {[QL_PROPOSE_DROP] = "drop",
                                          [QL_PROPOSE_FOLD_TEXT] = "fold 1",
                                          [QL_PROPOSE_FOLD_SHAPE] = "fold 3/1h",
                                          [QL_PROPOSE_LIMIT] = "limit 1/10s"};
    bool is_cut = action == QL_PROPOSE_DROP && flood->traits & QL_FOLLOWS_BAR;
    ql_text_format(rule, "%s \"%s", is_cut ? "cut" : actions[action], is_cut ? AT_START_OR_BEHIND_BAR : "^");
    bool has_wildcard = ql_add_pattern(rule, &flood->draft);
    ql_text_format(rule, "\"%s", flood->traits & QL_LABELLED ? " unprefixed" : "");
    if (action == QL_PROPOSE_FOLD_TEXT)
        ql_text_format(rule, " key=text");
    else if (action == QL_PROPOSE_FOLD_SHAPE && has_wildcard && flood->lines == flood->count)
        ql_text_format(rule, " key=rule");
    else if (action == QL_PROPOSE_LIMIT && flood->lines > flood->count)
        ql_text_format(rule, " whole");
    /* `cut` gets no guard: the frame before the match would count as a result, and exempt the line. */
    if (!is_cut)
        ql_add_guard(rule, flood->kinds, has_wildcard);
    ql_text_add_char(rule, '\n');
}

/* Checks the rule together with the pack default, as in the saved file. */
static bool passes_check(const struct ql_text *rule)
{
    struct ql_loaded_rules *rules =
        ql_check_alloc(ql_rules_load(&(struct ql_rules_request){.inline_rules = rule->bytes, .packs = ql_lean_packs}));
    struct ql_ruleset failures = {.arena = rules->set.arena};
    ql_check_patterns(&rules->set);
    bool passes =
        !rule->overflowed && !rules->set.problems && ql_check_examples(&rules->set, &failures) && !failures.problems;
    ql_rules_release(rules);
    return passes;
}

/* A literal backslash cannot precede the quote in use, so some lines need the other quote, or no quotes. */
static bool add_example(struct ql_text *rule, ql_span example)
{
    static const char *const quotes[] = {"\"", "'", ""};
    /* Text that itself starts like a label ("172: ") needs a label before it, as in the log, to stay text. */
    const char *label = ql_labels_of(example).length ? "0: " : "";
    size_t length = rule->length;
    for (size_t i = 0; i < QL_COUNT(quotes); i++) {
        ql_text_format(rule, "expect hidden %s%s", quotes[i], label);
        add_line(rule, example, quotes[i]);
        ql_text_format(rule, "%s\n", quotes[i]);
        if (passes_check(rule))
            return true;
        ql_text_truncate(rule, length);
    }
    return false;
}

void ql_propose(const struct ql_flood *flood, uint64_t lines_in_log)
{
    char buffer[QL_RULE_BYTES];
    struct ql_text rule = QL_TEXT(buffer);
    struct ql_advice advice = ql_advice_for(flood);
    ql_span example = ql_span_split(&(ql_span){flood->draft.samples, flood->draft.sample_bytes}, '\n');
    add_rule(&rule, flood, advice.action);
    printf("\n# %lu line%s (%lu%%)", flood->lines, ql_plural(flood->lines), flood->lines * 100 / lines_in_log);
    if (flood->lines > flood->count)
        printf(" in %lu message%s", flood->count, ql_plural(flood->count));
    if (advice.is_safe && add_example(&rule, example)) {
        printf(": %s\n%s", advice.reason, rule.bytes);
        return;
    }
    printf(": no rule, as %s\n#   ", advice.is_safe ? "the rule would not pass `quietlog check`" : advice.reason);
    puts(ql_print_sanitized(stdout, example, QUOTED_COLUMNS) < QUOTED_COLUMNS ? "" : "...");
    /* Offer no rule for one line of a report, since hiding that line would break the report. */
    if (!rule.overflowed && example.length && !(flood->traits & QL_IN_REPORT))
        printf("# %s", rule.bytes);
}
