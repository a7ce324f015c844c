/* What well-formed rules mean, however their file was saved. */
#include "rules/target.h"
#include "unit/support/parsed.h"
#include "unit/support/unit.h"

static struct parsed *parsed;

static int release_rules(void **state __attribute__((unused)))
{
    if (parsed)
        parsed_release(parsed);
    parsed = NULL;
    return 0;
}

static const struct ql_rule *rules_from(struct rules_source source)
{
    release_rules(NULL);
    parsed = parse_source(source);
    assert_that(!parsed->set.problems, "%.*s: %s", QL_SPAN_ARGS(source.text), first_problem(parsed));
    return parsed->set.rules;
}

static const struct ql_rule *rule(const char *text)
{
    return rules_from((struct rules_source){.text = ql_span_of(text)});
}

/* The active rules, with a space behind each. */
static const char *names_of(const struct ql_rule *rules)
{
    static char buffer[200];
    struct ql_text names = QL_TEXT(buffer);
    for (; rules; rules = rules->next)
        if (!rules->switched_off)
            ql_text_format(&names, "%.*s ", QL_SPAN_ARGS(rules->name));
    return buffer;
}

TEST(each_action_has_its_amount_and_period)
{
    const struct {
        const char *text;
        enum ql_action action;
        uint32_t amount;
        uint64_t period_ms;
    } cases[] = {
        {"drop x", QL_DROP, 1, 0},
        {"cut x", QL_CUT, 1, 0},
        {"redirect x", QL_REDIRECT, 1, 0},
        {"copy x", QL_COPY, 1, 0},
        {"keep x", QL_KEEP, 1, 0},
        {"once x", QL_LIMIT, 1, 0},
        {"every 100 x", QL_EVERY, 100, 0},
        {"limit 7 x", QL_LIMIT, 7, 0},
        {"limit 5/500ms x", QL_LIMIT, 5, 500},
        {"limit 5/10s x", QL_LIMIT, 5, 10000},
        {"limit 20/1m x", QL_LIMIT, 20, 60000},
        {"limit 1/2h x", QL_LIMIT, 1, 7200000},
        {"thin x", QL_THIN, 1, 60000},
        {"thin 10s x", QL_THIN, 1, 10000},
        {"fold 3 x", QL_FOLD, 3, 0},
        {"fold 3/1h 'x' key=text per=process whole repeated", QL_FOLD, 3, 3600000},
        {"merge x", QL_MERGE, 1, 0},
        {"limit 3/s x", QL_LIMIT, 3, 1000},
        {"limit 3/m x", QL_LIMIT, 3, 60000},
        {"LIMIT 3/H x", QL_LIMIT, 3, 3600000},
    };
    for (size_t i = 0; i < QL_COUNT(cases); i++) {
        const struct ql_rule *read = rule(cases[i].text);
        assert_that(read->action == cases[i].action && read->amount == cases[i].amount &&
                        read->period_ms == cases[i].period_ms && ql_span_is(read->pattern.text, "x"),
                    "%s", cases[i].text);
    }
    assert_span(rule("drop read it whole")->pattern.text, "read it whole");
}

TEST(a_pattern_reaches_pcre2_as_typed)
{
    const char *const cases[][2] = {
        {"drop \"^step \\d+\\.\"", "^step \\d+\\."},
        {"drop 'say \"hi\"'", "say \"hi\""},
        {"drop \"say \\\"hi\\\"\"", "say \"hi\""},
        {"drop 'it\\'s' literal", "it's"},
        {"drop \"it\\'s\"", "it\\'s"},
        {"drop \"a\\\\\"", "a\\\\"},
        {"drop \"a\\\\\\\"\"", "a\\\\\""},
        {"drop \" a # b \" # why", " a # b "},
        {"drop \"a\"# why", "a"},
        {"drop \"*\" literal", "*"},
        {"drop \"/a/\"", "/a/"},
        {"drop \"it\u2019s \u201Cso\u201D\"", "it\u2019s \u201Cso\u201D"},
        {"drop \"caf\xe9\"", "caf\xe9"},
        {"drop Completed  Stage: Warm Up \t", "Completed  Stage: Warm Up"},
        {"drop can't open \"x\"", "can't open \"x\""},
        {"drop frame#3 lr=0.1", "frame#3 lr=0.1"},
        {"drop /usr/lib/x.py", "/usr/lib/x.py"},
        {"drop changed log level", "changed log level"},
        {"drop voil\u00e0", "voil\u00e0"},
        {"drop \"1\u00A0kB\"", "1\u00A0kB"},
        {"drop\u00A0\"a\u00A0b\"\u00A0nocase", "a b"},
        {"drop * # all", ""},
    };
    for (size_t i = 0; i < QL_COUNT(cases); i++)
        assert_span(rule(cases[i][0])->pattern.text, cases[i][1]);
}

TEST(options_reach_the_rule)
{
    const struct ql_rule *read = rule("limit 2 'x' literal NoCase key=shape per=thread to=a/{rank}.log name=n lines=3");
    assert_true(read->pattern.literal && read->pattern.nocase);
    assert_true(read->key == QL_KEY_SHAPE && read->sharing == QL_PER_THREAD);
    assert_true(read->block == QL_BLOCK_LINES && read->block_lines == 3);
    assert_span(read->target, "a/{rank}.log");
    assert_span(read->name, "n");
    read = rule("keep 'x' until=\"^\\S \\\"\"");
    assert_true(read->block == QL_BLOCK_UNTIL && read->block_lines == 200);
    assert_span(read->block_pattern.text, "^\\S \"");
    assert_true(rule("once x")->key == QL_KEY_RULE && rule("once x")->sharing == QL_PER_RUN);
    assert_int_equal(rule("once * per=process")->sharing, QL_PER_PROCESS);
    assert_span(rule("copy * to='my file.log'")->target, "my file.log");
}

TEST(examples_are_collected_and_are_no_rules)
{
    assert_null(rule("expect shown \"a \\\"b\\\" \\d\" # why\nEXPECT Hidden ''"));
    const struct ql_example *example = parsed->set.examples;
    assert_true(example->shown);
    assert_span(example->line, "a \"b\" \\d");
    assert_true(!example->next->shown && example->next->source.number == 2);
    assert_span(example->next->line, "");
}

static void assert_means_the_clean_file(ql_span saved)
{
    const struct ql_rule *first = rules_from((struct rules_source){.text = saved});
    assert_string_equal(names_of(first), "test.rules:2 test.rules:3 ");
    assert_true(first->action == QL_DROP && first->pattern.nocase && first->next->action == QL_KEEP);
    assert_span(first->pattern.text, "a \u00e9\U0001F600");
    assert_span(first->next->pattern.text, "b c");
}

#define WORDS "a \u00e9\U0001F600"
#define CLEAN_FILE "# why\ndrop \"" WORDS "\" nocase\nkeep b c\n"

TEST(files_as_people_save_them_mean_the_same)
{
    const char *const files[] = {
        CLEAN_FILE,
        "\uFEFF" CLEAN_FILE,
        CLEAN_FILE "\n \n\t\n",
        CLEAN_FILE "\x1a",
        "# why\r\ndrop \"" WORDS "\" nocase\r\nkeep b c\r\n",
        "# why\r\r\ndrop \"" WORDS "\" nocase\r\r\nkeep b c\r\r\n",
        "# why\rdrop \"" WORDS "\" nocase\rkeep b c\r",
        "# why\ndrop \"" WORDS "\" nocase\r\nkeep b c",
        "  # why\n\tDROP\t\"" WORDS "\"\tNOCASE \t\nKeep  b c  \n",
        "# why\ndrop \u201C" WORDS "\u201D nocase\nkeep \u2018b c\u2019\n",
        "# why\ndrop \u201C" WORDS "\" nocase\nkeep \u201Eb c\u201C\n",
        "# why\ndrop\u00A0\"" WORDS "\"\u00A0nocase\u00A0\nkeep\u00A0b c\u00A0\n",
        "# why\ndrop\u2003\"" WORDS "\"\u2002nocase\u200E\nkeep\u2007b c\u2060\n",
        "# why\ndrop\xA0\x93" WORDS "\x94\xA0nocase\nkeep b c\xA0\n",
        "# why\n\uFEFFdrop \"" WORDS "\" nocase\nkeep b c\n",
    };
    for (size_t i = 0; i < QL_COUNT(files); i++)
        assert_means_the_clean_file(ql_span_of(files[i]));
}

TEST(utf16_means_the_same_in_both_byte_orders_with_or_without_its_mark)
{
    static const uint16_t units[] = u"\uFEFF# why\r\ndrop \u201Ca \u00e9\U0001F600\u201D nocase\r\nkeep b c";
    for (unsigned form = 0; form < 4; form++) {
        struct buffer saved = {0};
        for (size_t i = form / 2; units[i]; i++) {
            char bytes[2];
            bytes[form % 2] = (char)(units[i] & 0xff);
            bytes[1 - form % 2] = (char)(units[i] >> 8);
            buffer_add(&saved, (ql_span){bytes, 2});
        }
        assert_means_the_clean_file(buffer_span(&saved));
        buffer_release(&saved);
    }
}

TEST(an_empty_file_has_no_rules)
{
    assert_null(rule(""));
    assert_null(rule("\uFEFF"));
    assert_null(rule("\xFF\xFE"));
    assert_null(rule("#"));
}

#define PACK(name, text)             \
    {                                \
        name, text, sizeof(text) - 1 \
    }
static const struct ql_pack packs[] = {
    PACK("both", "use one two"),
    PACK("one", "drop a\ndrop 'b' name=bee"),
    PACK("two", "drop c"),
    {0},
};

static const char *names_with(const char *text, const char *switched_off)
{
    const struct memory_file files[] = {
        {"team/a.rules", QL_SPAN("drop a\ninclude b c.rules # spaces\ninclude '/etc/c'\n")},
        {"team/b c.rules", QL_SPAN("use two")},
        {"/etc/c", QL_SPAN("drop c")},
        {0},
    };
    return names_of(rules_from((struct rules_source){ql_span_of(text), files, packs, switched_off}));
}

TEST(use_and_include_expand_in_place)
{
    assert_string_equal(names_with("drop x\nuse two one\ndrop y", ""), "test.rules:1 two:1 one:1 bee test.rules:3 ");
    assert_string_equal(names_with("include team/a.rules\ndrop y", ""), "a.rules:1 two:1 c:1 test.rules:2 ");
    assert_string_equal(names_with("USE Two, \"one\"", ""), "two:1 one:1 bee ");
}

TEST(a_pack_counts_once_and_a_file_may_be_included_twice)
{
    assert_string_equal(names_with("use two both two", ""), "two:1 one:1 bee ");
    assert_string_equal(names_with("include /etc/c\ninclude /etc/c", ""), "c:1 c:1 ");
}

TEST(packs_and_rules_are_switched_off_however_they_were_included)
{
    assert_string_equal(names_with("use both", "one"), "two:1 ");
    assert_string_equal(names_with("use both", "two, bee"), "one:1 ");
    assert_string_equal(names_with("use both\ndrop x", "both"), "test.rules:2 ");
    assert_string_equal(names_with("include team/a.rules\ndrop x", "two,test.rules:2"), "a.rules:1 c:1 ");
    assert_string_equal(names_with("include team/a.rules\ndrop x", "a"), "test.rules:2 ");
}

TEST(off_applies_to_what_stands_before_and_behind_it)
{
    assert_string_equal(names_with("use both\noff one", ""), "two:1 ");
    assert_string_equal(names_with("OFF two, bee\nuse both", ""), "one:1 ");
    assert_string_equal(names_with("use both\nuse two\noff both", ""), "two:1 ");
    assert_string_equal(names_with("use both\noff bee # why", "two"), "one:1 ");
    assert_string_equal(names_with("include team/a.rules\ndrop x\noff a", ""), "test.rules:2 ");
}

static const char *expanded(const char *target, const char *thread)
{
    static char buffer[100];
    struct ql_text name = QL_TEXT(buffer);
    const ql_span values[QL_FIELD_COUNT] = {
        [QL_FIELD_PID] = QL_SPAN("10"),         [QL_FIELD_TID] = QL_SPAN("11"),
        [QL_FIELD_THREAD] = ql_span_of(thread), [QL_FIELD_RANK] = QL_SPAN("2"),
        [QL_FIELD_HOST] = QL_SPAN("node"),      [QL_FIELD_PROGRAM] = QL_SPAN("py"),
        [QL_FIELD_STREAM] = QL_SPAN("stdout"),
    };
    assert_null(ql_target_problem(ql_span_of(target)));
    ql_target_expand(ql_span_of(target), values, &name);
    return buffer;
}

TEST(placeholders_are_filled_and_cannot_leave_the_folder)
{
    assert_string_equal(expanded("./{host}/{program}.{pid}.{tid}.{thread}.r{rank}.{stream}", "io"),
                        "node/py.10.11.io.r2.stdout");
    assert_string_equal(expanded("{thread}/x", ".."), "_./x");
    assert_string_equal(expanded("{thread}", "/etc/x"), "_etc_x");
    assert_string_equal(expanded("{thread}", ""), "_");
    assert_string_equal(expanded("{thread}", "{pid}"), "{pid}");
    assert_string_equal(expanded("{thread}.json", "run"), "_un.json");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_action_has_its_amount_and_period),
        cmocka_unit_test(a_pattern_reaches_pcre2_as_typed),
        cmocka_unit_test(options_reach_the_rule),
        cmocka_unit_test(examples_are_collected_and_are_no_rules),
        cmocka_unit_test(files_as_people_save_them_mean_the_same),
        cmocka_unit_test(utf16_means_the_same_in_both_byte_orders_with_or_without_its_mark),
        cmocka_unit_test(an_empty_file_has_no_rules),
        cmocka_unit_test(use_and_include_expand_in_place),
        cmocka_unit_test(a_pack_counts_once_and_a_file_may_be_included_twice),
        cmocka_unit_test(packs_and_rules_are_switched_off_however_they_were_included),
        cmocka_unit_test(off_applies_to_what_stands_before_and_behind_it),
        cmocka_unit_test(placeholders_are_filled_and_cannot_leave_the_folder),
    };
    return cmocka_run_group_tests_name("language", tests, NULL, release_rules);
}
