#include "unit/rig.h"
#include "unit/unit.h"

static struct parsed *parse_pack(const char *name, const struct ql_pack *packs)
{
    char buffer[64];
    struct ql_text text = QL_TEXT(buffer);
    ql_text_format(&text, "use %s", name);
    struct parsed *parsed = parse_source((struct rules_source){.text = ql_text_span(&text), .packs = packs});
    ql_check_patterns(&parsed->set, true);
    assert_string_equal(first_problem(parsed), "");
    return parsed;
}

/* It knows no message: it hides only the repeats of a line, whichever pack wants that line shown. */
static bool is_auto(const struct ql_pack *pack)
{
    return strcmp(pack->name, "auto") == 0;
}

static bool shows(struct rig *rig, ql_span line)
{
    ql_filter_reset(rig->filter);
    rig->context.limits_are_used_up = true;
    rig_ask(rig, (struct ql_line){.subject.text = line, .ends_line = true});
    return rig->verdict.fate == QL_SHOW;
}

TEST(no_pack_hides_a_line_that_another_wants_shown)
{
    struct buffer all = {0};
    buffer_repeat(&all, "use", 1);
    for (const struct ql_pack *pack = ql_packs; pack->name; pack++)
        buffer_print(&all, " %s", is_auto(pack) ? "" : pack->name);
    struct parsed *everything = parse_string(all.bytes);
    size_t examples = 0;
    size_t clashes = 0;
    for (const struct ql_pack *pack = ql_packs; pack->name; pack++) {
        if (is_auto(pack))
            continue;
        struct rig *rig = rig_on(parse_pack(pack->name, ql_packs), (struct ql_process_facts){0});
        for (const struct ql_example *example = everything->set.examples; example; example = example->next) {
            examples += example->shown;
            if (!example->shown || shows(rig, example->line))
                continue;
            print_error("%s: %s, against %s:%u\n", pack->name, rig->answer.bytes, example->source.file,
                        example->source.number);
            clashes++;
        }
        rig_close(rig);
    }
    assert_int_equal(clashes, 0);
    assert_true(examples > 1000);
    parsed_release(everything);
    buffer_release(&all);
}

static bool needs_a_literal_of(size_t length, struct ql_needs needs)
{
    for (size_t first = 0, end; first < needs.count; first = end) {
        end = ql_clause_end(needs, first);
        while (first < end && needs.literals[first].length >= length)
            first++;
        if (first == end)
            return true;
    }
    return false;
}

/* A rule without one is tried on every line, or makes the prefilter look at more places in each. */
TEST(every_rule_of_default_has_a_long_literal_for_the_prefilter)
{
    struct parsed *parsed = parse_pack("default", ql_lean_packs);
    assert_true(parsed->set.rule_count > 50);
    for (const struct ql_rule *rule = parsed->set.rules; rule; rule = rule->next)
        assert_that(needs_a_literal_of(7, ql_pattern_needs(&rule->pattern, &parsed->arena)), "%.*s",
                    QL_SPAN_ARGS(rule->name));
    parsed_release(parsed);
}

TEST(the_lean_packs_have_the_same_rules_on_the_same_lines)
{
    size_t count = 0;
    for (; ql_packs[count].name; count++) {
        struct parsed *whole = parse_pack(ql_packs[count].name, ql_packs);
        struct parsed *lean = parse_pack(ql_packs[count].name, ql_lean_packs);
        assert_int_equal(whole->set.rule_count, lean->set.rule_count);
        for (const struct ql_rule *a = whole->set.rules, *b = lean->set.rules; a; a = a->next, b = b->next)
            assert_true(a->source.number == b->source.number && ql_span_equal(a->source.text, b->source.text));
        parsed_release(whole);
        parsed_release(lean);
    }
    assert_in_range(count, 37, QL_MAX_PACKS);
}

TEST(packs_go_by_text_alone_and_show_a_clue_at_most_five_times)
{
    for (const struct ql_pack *pack = ql_packs; pack->name; pack++) {
        if (is_auto(pack))
            continue;
        struct parsed *parsed = parse_pack(pack->name, ql_packs);
        for (const struct ql_rule *rule = parsed->set.rules; rule; rule = rule->next) {
            bool is_fit = rule->action == QL_KEEP || rule->action == QL_DROP || rule->action == QL_CUT ||
                          (rule->action == QL_LIMIT && rule->amount <= 5 && !rule->period_ms && !rule->target.length);
            is_fit &= rule->streams == QL_ALL_STREAMS && (rule->action == QL_KEEP || strcmp(pack->name, "errors") != 0);
            for (const struct ql_condition *condition = rule->conditions; condition; condition = condition->next)
                is_fit &= condition->kind == QL_IF_ENV;
            assert_that(is_fit, "%.*s", QL_SPAN_ARGS(rule->name));
        }
        parsed_release(parsed);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_pack_hides_a_line_that_another_wants_shown),
        cmocka_unit_test(every_rule_of_default_has_a_long_literal_for_the_prefilter),
        cmocka_unit_test(the_lean_packs_have_the_same_rules_on_the_same_lines),
        cmocka_unit_test(packs_go_by_text_alone_and_show_a_clue_at_most_five_times),
    };
    return cmocka_run_group_tests_name("packs", tests, NULL, NULL);
}
