/* The input is a rules file, then the files "a" and "dir/b" that it may include, then lines; 0x1e stands between. */
#include "fuzz/fuzz.h"
#include "rules/target.h"
#include "unit/support/rig.h"

enum { SEPARATOR = 0x1e, MOST_LINES = 12, LONGEST_LINE = 200 };

static const char small_pack[] = "drop \"noise \\d+\" name=noise\nuse other\nexpect hidden \"noise 1\"\n";
static const char other_pack[] = "keep Traceback\nuse small\n";
static const struct ql_pack packs[] = {
    {"small", small_pack, sizeof small_pack - 1},
    {"other", other_pack, sizeof other_pack - 1},
    {0},
};

static void check_problems(const struct ql_ruleset *set)
{
    REQUIRE(set->problem_count > 0);
    for (const struct ql_problem *problem = set->problems; problem; problem = problem->next)
        REQUIRE(strchr(problem->message, ':') && !strchr(problem->message, '\n'));
}

static void check_target_stays_in_folder(ql_span target)
{
    const ql_span values[QL_FIELD_COUNT] = {QL_SPAN("1"), QL_SPAN(""),      QL_SPAN(".."),    QL_SPAN("0"),
                                            QL_SPAN("/"), QL_SPAN("rules"), QL_SPAN("stderr")};
    char buffer[1024];
    struct ql_text name = QL_TEXT(buffer);
    ql_target_expand(target, values, &name);
    REQUIRE(name.length && !ql_span_is(ql_text_span(&name), "rules"));
    for (ql_span rest = ql_text_span(&name); rest.length;) {
        ql_span component = ql_span_split(&rest, '/');
        REQUIRE(component.length && component.bytes[0] != '.');
    }
}

static void check_prefilter_admits_matches(struct rig *rig, ql_span line)
{
    uint64_t candidates[QL_CANDIDATE_WORDS] = {0};
    bool has_candidates = ql_prefilter_screen(&rig->engine->prefilter, line, candidates).has_candidates;
    for (size_t i = 0; i < rig->engine->rule_count; i++) {
        struct ql_live_rule *live = &rig->engine->rules[i];
        bool is_candidate = has_candidates && (candidates[i / 64] >> i % 64 & 1);
        if (!is_candidate)
            REQUIRE(!ql_rule_is_wildcard(live->rule) &&
                    ql_pattern_match(&live->pattern, (struct ql_subject){.text = line}, &rig->context.scratch->match) !=
                        QL_MATCH);
    }
}

static void try_line(struct rig *rig, ql_span line)
{
    line = ql_span_first(line, LONGEST_LINE);
    check_prefilter_admits_matches(rig, line);
    rig_feed(rig, line, false);
    rig_write(rig, "\n");
    rig->context.now_ms += 700;
}

static void try_rules(struct parsed *parsed, ql_span lines)
{
    static const char *const environment[] = {"CI=1", NULL};
    struct rig *rig = rig_on(parsed, (struct ql_process_facts){.environment = environment, .split = lines.length % 2});
    rig->origin = "libc10.so";
    rig->context.is_forwarded = lines.length % 8 == 7;
    const struct ql_rule *rule = parsed->set.rules;
    for (size_t count = 0; rule && count < MOST_LINES; rule = rule->next, count++) {
        REQUIRE(rule->name.length && rule->name.length <= QL_MAX_NAME_BYTES);
        if (rule->target.length)
            check_target_stays_in_folder(rule->target);
        try_line(rig, rule->pattern.text);
    }
    for (size_t count = 0; lines.length && count < MOST_LINES; count++)
        try_line(rig, ql_span_split(&lines, '\n'));
    rig_close(rig);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    ql_span rest = {(const char *)data, size};
    ql_span text = ql_span_split(&rest, SEPARATOR);
    struct memory_file others[] = {{.path = "a"}, {.path = "dir/b"}, {0}};
    others[0].text = ql_span_split(&rest, SEPARATOR);
    others[1].text = ql_span_split(&rest, SEPARATOR);
    struct parsed *parsed = parse_source((struct rules_source){text, others, packs, "off"});
    if (parsed->set.problems) {
        check_problems(&parsed->set);
        parsed_release(parsed);
    } else {
        try_rules(parsed, rest);
    }
    REQUIRE(heap_blocks_in_use() == 0);
    return 0;
}
