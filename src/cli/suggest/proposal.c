#include "cli/suggest/proposal.h"

#include "base/utf8.h"
#include "cli/check/examples.h"
#include "cli/common/console.h"
#include "cli/suggest/advice.h"
#include "cli/suggest/draft.h"
#include "config/load.h"
#include "match/pattern.h"
#include "sys/os.h"

enum { RULE_BYTES = 16 * 1024, QUOTED_BYTES = 200, WORDS_AROUND_OPEN_TEXT = 4 };

/*
 * A match starts the line, or follows a frame of tqdm or Keras, so that `cut` leaves the frame. Keras prints four
 * decimals, which parts them from a date that follows.
 */
#define AT_START_OR_BEHIND_BAR \
    "(?:^|[a-z]/[a-z]+(?:, [^]]*)?\\]\\K|s/step(?: - \\S+: -?\\d+\\.\\d{4}(?:e[-+]\\d\\d)?)*\\K)"

/* `quote` may be empty. What cannot stand in a text file becomes U+FFFD, which the pattern matches as well. */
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

static void print_quoted_in_comment(ql_span line)
{
    char buffer[4 * QUOTED_BYTES];
    struct ql_text text = QL_TEXT(buffer);
    size_t length = QUOTED_BYTES;
    while (length && (ql_span_at(line, length) & 0xC0) == 0x80)
        length--;
    add_line(&text, ql_span_first(line, length), "");
    printf("#   %s%s\n", text.bytes, line.length > length ? "..." : "");
}

void ql_propose_for_bars(const struct ql_census *census)
{
    printf("\n# %lu frames of progress bars; in a file, one in each minute still shows\n", census->frame_count);
    print_quoted_in_comment(ql_span_of(census->frame));
    puts("thin *");
}

static enum ql_openness add_rule(struct ql_text *rule, const struct ql_group *group, enum ql_remedy remedy)
{
    static const char *const actions[] = {
        [QL_DROP_IT] = "drop",      [QL_FOLD_REPEATS] = "fold 1",   [QL_FOLD_SHAPE] = "fold 3/1h",
        [QL_SHOW_IT_ONCE] = "once", [QL_SAMPLE_IT] = "limit 1/10s",
    };
    bool is_cut = remedy == QL_DROP_IT && group->traits & QL_FOLLOWS_BAR;
    ql_text_format(rule, "%s \"%s", is_cut ? "cut" : actions[remedy], is_cut ? AT_START_OR_BEHIND_BAR : "^");
    enum ql_openness openness = ql_draft_pattern(rule, group);
    ql_text_format(rule, "\"%s", group->traits & QL_LABELLED ? " unprefixed" : "");
    if (remedy == QL_FOLD_REPEATS)
        ql_text_format(rule, " key=text");
    else if (remedy == QL_FOLD_SHAPE && openness != QL_OPEN_NUMBERS)
        ql_text_format(rule, " key=rule");
    else if (remedy == QL_SHOW_IT_ONCE || (remedy == QL_SAMPLE_IT && group->inner_lines))
        ql_text_format(rule, " whole");
    ql_text_add_char(rule, '\n');
    return openness;
}

static bool matches_precious_line(const struct ql_findings *findings, const struct ql_group *own,
                                  const struct ql_rule *rule)
{
    struct ql_arena arena = ql_arena_on(&ql_os);
    struct ql_compiler compiler = {.arena = &arena};
    struct ql_match_scratch scratch = {0};
    struct ql_pattern pattern;
    ql_pattern_init(&pattern, &rule->pattern, &compiler);
    bool matches = false;
    for (size_t i = 0; i < findings->count && !matches; i++) {
        const struct ql_group *group = findings->groups[i];
        if (group == own || !ql_group_is_precious(group))
            continue;
        for (const struct ql_sample *sample = group->samples; sample && !matches; sample = sample->next) {
            struct ql_subject subject = {ql_sample_text(sample), group->kind.is_cut};
            matches = ql_pattern_match(&pattern, subject, &scratch) != QL_NO_MATCH;
        }
    }
    ql_match_scratch_release(&scratch);
    ql_compiler_release(&compiler);
    ql_arena_release(&arena);
    return matches;
}

enum trial { PASSES, FAILS_CHECK, TOO_WIDE };

/* Together with the pack default, as it will be saved. */
static enum trial try_rule(const struct ql_findings *findings, const struct ql_group *group, const struct ql_text *rule)
{
    struct ql_loaded_rules *rules =
        ql_must_have(ql_rules_load(&(struct ql_rules_request){.inline_rules = rule->bytes, .packs = ql_lean_packs}));
    struct ql_ruleset failures = {.arena = rules->set.arena};
    ql_check_patterns(&rules->set, false);
    enum trial trial = FAILS_CHECK;
    if (!rule->overflowed && !rules->set.problems && ql_check_examples(&rules->set, &failures) && !failures.problems)
        trial = matches_precious_line(findings, group, rules->set.rules) ? TOO_WIDE : PASSES;
    ql_rules_release(rules);
    return trial;
}

/* Adds an example to a rule that passes its trial. Otherwise returns why it does not. */
static const char *add_example(const struct ql_findings *findings, const struct ql_group *group, struct ql_text *rule)
{
    /* A backslash cannot stand for itself before the quote in use, so some lines need the other quote, or none. */
    static const char *const quotes[] = {"\"", "'", ""};
    size_t length = rule->length;
    enum trial trial = FAILS_CHECK;
    for (size_t i = 0; i < QL_COUNT(quotes) && trial == FAILS_CHECK; i++) {
        ql_text_truncate(rule, length);
        ql_text_format(rule, "expect hidden %s", quotes[i]);
        add_line(rule, ql_sample_text(group->samples), quotes[i]);
        ql_text_format(rule, "%s\n", quotes[i]);
        trial = try_rule(findings, group, rule);
    }
    if (trial == PASSES)
        return NULL;
    ql_text_truncate(rule, length);
    return trial == TOO_WIDE ? "the pattern also matches an error or a result"
                             : "the rule would not pass `quietlog check`";
}

static bool is_too_vague(const struct ql_group *group, enum ql_openness openness)
{
    if (openness == QL_OPEN_TEXT)
        return group->word_count < WORDS_AROUND_OPEN_TEXT;
    return !group->word_count && (group->kind.is_cut || openness == QL_OPEN_NAME);
}

void ql_propose_for_group(const struct ql_findings *findings, const struct ql_group *group)
{
    char buffer[RULE_BYTES];
    struct ql_text rule = QL_TEXT(buffer);
    struct ql_advice advice = ql_advice_for(group);
    bool is_vague = is_too_vague(group, add_rule(&rule, group, advice.remedy));
    const char *objection = advice.reason;
    if (advice.is_safe)
        objection = is_vague ? "these have too few words to know them by" : add_example(findings, group, &rule);

    uint64_t lines = group->counts[QL_ANYWHERE] + group->inner_lines;
    printf("\n# %lu line%s (%lu%%)", lines, lines == 1 ? "" : "s", lines * 100 / findings->census->line_count);
    if (group->inner_lines)
        printf(" in %lu message%s", group->counts[QL_ANYWHERE], group->counts[QL_ANYWHERE] == 1 ? "" : "s");
    if (!objection) {
        printf(": %s\n%s", advice.reason, rule.bytes);
        return;
    }
    printf(": no rule, as %s\n", objection);
    if (group->samples->length)
        print_quoted_in_comment(ql_sample_text(group->samples));
    /* A rule for one line of a report would tear it. */
    if (!rule.overflowed && group->samples->length && !(group->traits & QL_IN_REPORT))
        printf("# %.*s\n", (int)strcspn(rule.bytes, "\n"), rule.bytes);
}
