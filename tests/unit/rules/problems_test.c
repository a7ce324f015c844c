/* Bad rules are refused with a place, a cause and a fix. */
#include "judge/engine.h"
#include "unit/support/parsed.h"
#include "unit/support/unit.h"

struct refusal {
    const char *text;
    const char *place;
    const char *part;
};

static void assert_source_refused(struct rules_source source, const char *place, const char *part)
{
    struct parsed *parsed = parse_source(source);
    const char *problem = first_problem(parsed);
    assert_that(ql_span_starts(ql_span_of(problem), place) && strstr(problem, part), "%.*s: \"%s\" is not %s...%s",
                QL_SPAN_ARGS(ql_span_first(source.text, 80)), problem, place, part);
    parsed_release(parsed);
}

static void assert_source_accepted(struct rules_source source)
{
    struct parsed *parsed = parse_source(source);
    assert_string_equal(first_problem(parsed), "");
    parsed_release(parsed);
}

static void assert_each_refused(const struct refusal *cases, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct buffer place = {0};
        buffer_print(&place, "test.rules:%s: ", cases[i].place);
        assert_source_refused((struct rules_source){.text = ql_span_of(cases[i].text)}, place.bytes, cases[i].part);
        buffer_release(&place);
    }
}

TEST(a_bad_statement_is_refused)
{
    const struct refusal cases[] = {
        {"thin 10 *", "1:6", "is not a period"},
        {"fold *", "1:6", "fold 3/1h"},
        {"fold 3 slow whole", "1:13", "quote the pattern"},
        {"merge * lines=2", "1:15", "remove this option"},
        {"thin * whole", "1:8", "remove this option"},
        {"once 'x' whole lines=1", "1:22", "one of lines="},
        {"merge * key=line", "1:13", "applies only to limit"},
        {"fold 3 * to=a.log", "1:13", "writes no file"},
        {"off", "1:4", "needs the name"},
        {"# one\n\n  dorp \"x\"", "3:3", "did you mean drop?"},
        {"hide \"x\"", "1:1", "start the line with drop"},
        {"drop\"x\"", "1:1", "a space"},
        {"\x1b[32mdrop x", "1:1", "without colours"},
        {"drop", "1:5", "pattern is missing"},
        {"drop # x", "1:6", "pattern is missing"},
        {"drop \"\"", "1:7", "write * for every line"},
        {"drop \"x", "1:6", "never closed"},
        {"drop \"x\\\"", "1:6", "never closed"},
        {"drop \"say \"hi\"\"", "1:11", "write \\\""},
        {"limit \"x\"", "1:7", "limit 5"},
        {"limit -1 x", "1:7", "whole number"},
        {"limit 2.5 x", "1:7", "whole number"},
        {"limit 0 x", "1:7", "use drop"},
        {"limit 10000001 x", "1:7", "from 1 to"},
        {"limit 99999999999999999999999 x", "1:7", "whole number"},
        {"limit 5/10 x", "1:9", "ms, s, m or h"},
        {"limit 5/0s x", "1:9", "not a period"},
        {"limit 5/1.5s x", "1:9", "not a period"},
        {"limit 5/99999999999999h x", "1:9", "up to a year"},
        {"every 5/s x", "1:7", "every 100"},
        {"use", "1:4", "use default"},
        {"use pytorch pytoch", "1:13", "did you mean pytorch?"},
        {"use my.rules", "1:5", "include reads a file"},
        {"include", "1:8", "needs the path"},
        {"include ''", "1:9", "needs the path"},
        {"include gone.rules", "1:9", "gone.rules: no such file"},
        {"include 'a' 'b'", "1:13", "one path"},
        {"expect \"x\"", "1:8", "expect shown"},
        {"expect shown", "1:8", "expect shown"},
        {"expect shown \"x\" nocase", "1:18", "no options"},
    };
    assert_each_refused(cases, QL_COUNT(cases));
}

TEST(an_ambiguous_unquoted_pattern_must_be_quoted)
{
    const struct refusal cases[] = {
        {"drop Warm Up nocase", "1:14", "quote the pattern"},
        {"drop Warm Up stream=stderr", "1:14", "quote the pattern"},
        {"keep Warm Up level>warning", "1:14", "quote the pattern"},
        {"drop Warm Up # why", "1:14", "quote the pattern"},
        {"keep Traceback until=\"^a b\"", "1:16", "quote the pattern"},
        {"drop /Warm Up/", "1:6", "quote the pattern"},
        {"drop /warm/i", "1:6", "quote the pattern"},
        {"drop nocase \"x\"", "1:6", "quote the whole pattern"},
        {"limit 5 / 10s \"x\"", "1:9", "no space inside the amount"},
        {"limit 5 per 10s \"x\"", "1:9", "no space inside the amount"},
        {"once 5 \"x\"", "1:6", "quote the whole pattern"},
    };
    assert_each_refused(cases, QL_COUNT(cases));
}

TEST(a_bad_option_is_refused)
{
    const struct refusal cases[] = {
        {"drop 'x' litteral", "1:10", "did you mean literal?"},
        {"drop 'x' and y", "1:10", "one pair of quotes"},
        {"drop 'x' literal=1", "1:10", "like literal,"},
        {"drop 'x' stream = stdout", "1:10", "stream=stderr"},
        {"drop 'x' stream= stdout", "1:10", "stream=stderr"},
        {"drop 'x' stream=out", "1:17", "stdout, stderr"},
        {"drop 'x' level>warning", "1:10", "level>=warning"},
        {"drop 'x' level>=loud", "1:17", "debug, info, warning, error, fatal"},
        {"drop 'x' rank=3-1", "1:15", "0,2-3"},
        {"drop 'x' rank=0,", "1:15", "0,2-3"},
        {"drop 'x' rank=one", "1:15", "0,2-3"},
        {"drop 'x' from=/lib/x.so", "1:15", "base name"},
        {"drop 'x' if-env=$CI", "1:17", "only the variable's name"},
        {"drop 'x' if-env=CI=1", "1:17", "only the variable's name"},
        {"drop 'x' lines=201", "1:16", "up to 200"},
        {"drop 'x' lines=1 until=y", "1:24", "one of lines="},
        {"drop 'x' key=line", "1:14", "applies only to limit"},
        {"drop 'x' per=run", "1:14", "applies only to limit"},
        {"once 'x' key=word", "1:14", "rule, groups, shape, line"},
        {"once 'x' per=host", "1:14", "run, process, thread"},
        {"drop 'x' name=a,b", "1:15", "without commas"},
        {"drop 'x' to=a", "1:13", "writes no file"},
        {"copy 'x' to=a to=b", "1:18", "one to="},
        {"copy 'x' to=/tmp/a", "1:13", "cannot leave"},
        {"copy 'x' to=a/../../b", "1:13", "cannot leave"},
        {"copy 'x' to=~/a", "1:13", "cannot leave"},
        {"copy 'x' to=a/", "1:13", "needs a file name"},
        {"copy 'x' to=.lock", "1:13", "leave the dot out"},
        {"copy 'x' to=./run.json", "1:13", "choose another"},
        {"copy 'x' to={node}.log", "1:13", "{host}"},
    };
    assert_each_refused(cases, QL_COUNT(cases));
}

TEST(a_bad_expression_is_refused_where_it_goes_wrong)
{
    const struct refusal cases[] = {
        {"drop \"ab)c\"", "1:9", "drop \"TEXT\" literal"},
        {"drop \"\\\"\\\"ab)c\"", "1:13", "parenthesis"},
        {"drop \u201C\u00e9b)c\u201D", "1:9", "parenthesis"},
        {"drop \"x\" while=\"a)\"", "1:18", "backslash"},
        {"drop *.so", "1:6", "quantifier"},
        {"drop \"(*UTF)x\"", "1:13", "UTF"},
    };
    assert_each_refused(cases, QL_COUNT(cases));
    assert_source_accepted((struct rules_source){.text = QL_SPAN("drop \"ab)c\" literal")});
}

TEST(a_binary_file_is_refused)
{
    assert_source_refused((struct rules_source){.text = QL_SPAN("drop x\nab\0c")}, "test.rules:2:3: ", "NUL");
}

TEST(each_bad_line_is_reported_and_a_flood_is_bounded)
{
    struct buffer text = {0};
    buffer_repeat(&text, "drop x\nnonsense\n", 500);
    struct parsed *parsed = parse_string(text.bytes);
    assert_int_equal(parsed->set.problem_count, 500);
    assert_contains(parsed->set.problems->next->message, "test.rules:4:1: ");
    size_t kept = 0;
    for (const struct ql_problem *problem = parsed->set.problems; problem; problem = problem->next)
        kept++;
    assert_in_range(kept, 2, 100);
    parsed_release(parsed);
    buffer_release(&text);
}

/* `count` repeats are at the limit, and one more is over it. */
static void assert_limit(const char *head, const char *repeated, size_t count, const char *place, const char *part)
{
    struct buffer text = {0};
    buffer_add(&text, ql_span_of(head));
    buffer_repeat(&text, repeated, count);
    assert_source_accepted((struct rules_source){.text = buffer_span(&text)});
    buffer_repeat(&text, repeated, 1);
    assert_source_refused((struct rules_source){.text = buffer_span(&text)}, place, part);
    buffer_release(&text);
}

TEST(each_limit_on_size_is_exact_and_named)
{
    assert_limit("", "################", 4 * 1024 * 1024 / 16, "test.rules: ", "4 MiB");
    assert_limit("", "drop x\n", 10000, "test.rules:10001:1: ", "10,000 rules");
    assert_limit("drop ", "x", 8192, "test.rules:1:6: ", "8 KiB");
    assert_limit("drop 'x' until=", "x", 8192, "test.rules:1:16: ", "8 KiB");
    assert_limit("drop 'x' name=", "x", 120, "test.rules:1:15: ", "120 bytes");
    assert_limit("copy 'x' to=", "x", 200, "test.rules:1:13: ", "200 bytes");
}

enum { MOST_FILES = 20 };

/* The files "1" to `depth`, each of which includes the next `times` times. */
static struct rules_source chain_of_includes(size_t depth, size_t times)
{
    static char paths[MOST_FILES][4];
    static char texts[MOST_FILES][100];
    static struct memory_file files[MOST_FILES];
    memset(files, 0, sizeof files);
    for (size_t i = 0; i < depth; i++) {
        struct ql_text path = QL_TEXT(paths[i]);
        struct ql_text text = QL_TEXT(texts[i]);
        ql_text_format(&path, "%zu", i + 1);
        for (size_t time = 0; time < times && i + 1 < depth; time++)
            ql_text_format(&text, "include %zu\n", i + 2);
        files[i] = (struct memory_file){paths[i], ql_text_span(&text)};
    }
    return (struct rules_source){.text = QL_SPAN("include 1"), .others = files};
}

TEST(includes_go_16_deep_and_no_further)
{
    assert_source_accepted(chain_of_includes(16, 1));
    assert_source_refused(chain_of_includes(17, 1), "16:1:9: ", "16 deep");
}

TEST(includes_that_multiply_are_refused)
{
    assert_source_refused(chain_of_includes(16, 8), "", "include each file once");
}

TEST(a_cycle_of_includes_is_refused_where_it_closes)
{
    const struct memory_file files[] = {{"a", QL_SPAN("drop x\ninclude test.rules")}, {0}};
    assert_source_refused((struct rules_source){.text = QL_SPAN("include a"), .others = files}, "a:2:9: ", "cycle");
    assert_source_refused((struct rules_source){.text = QL_SPAN("include test.rules")}, "test.rules:1:9: ", "cycle");
}

TEST(lack_of_memory_never_leaves_a_part_of_the_rules_active)
{
    enum { RULES = 600 };
    struct buffer text = {0};
    buffer_repeat(&text, "drop \"say \\\"hi\\\" \\d+\" rank=0\nexpect shown x\n", RULES);
    size_t allowed = 0;
    for (bool was_built = false; !was_built; allowed += 1 + allowed / 8) {
        heap_fail_after(allowed);
        struct parsed *parsed = parse_string(text.bytes);
        struct ql_process_facts facts = {.program = QL_SPAN("x")};
        struct ql_engine *engine = parsed->set.problems ? NULL : ql_engine_build(&parsed->set, &facts);
        heap_fail_after(SIZE_MAX);
        if (parsed->set.problems)
            assert_contains(first_problem(parsed), "memory");
        was_built = engine != NULL;
        assert_true(!engine || engine->rule_count == RULES);
        parsed_release(parsed);
    }
    assert_true(allowed > 3);
    buffer_release(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bad_statement_is_refused),
        cmocka_unit_test(an_ambiguous_unquoted_pattern_must_be_quoted),
        cmocka_unit_test(a_bad_option_is_refused),
        cmocka_unit_test(a_bad_expression_is_refused_where_it_goes_wrong),
        cmocka_unit_test(a_binary_file_is_refused),
        cmocka_unit_test(each_bad_line_is_reported_and_a_flood_is_bounded),
        cmocka_unit_test(each_limit_on_size_is_exact_and_named),
        cmocka_unit_test(includes_go_16_deep_and_no_further),
        cmocka_unit_test(includes_that_multiply_are_refused),
        cmocka_unit_test(a_cycle_of_includes_is_refused_where_it_closes),
        cmocka_unit_test(lack_of_memory_never_leaves_a_part_of_the_rules_active),
    };
    return cmocka_run_group_tests_name("problems", tests, NULL, NULL);
}
