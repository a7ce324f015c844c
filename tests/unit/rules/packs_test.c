#include "reading/label.h"
#include "reading/prefix.h"
#include "unit/support/rig.h"
#include "unit/support/unit.h"

static struct parsed *parse_pack(const char *name, const struct ql_pack *packs)
{
    char buffer[64];
    struct ql_text text = QL_TEXT(buffer);
    ql_text_format(&text, "use %s", name);
    struct rules_source source = {.text = ql_text_span(&text), .packs = packs};
    /* ql_check_patterns skips the rules of packs, so check a copy that passes for the user's own. */
    struct parsed *copy = parse_source(source);
    for (struct ql_rule *rule = copy->set.rules; rule; rule = rule->next)
        rule->from_pack = false;
    ql_check_patterns(&copy->set);
    assert_string_equal(first_problem(copy), "");
    parsed_release(copy);
    return parse_source(source);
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

static bool needs_a_literal_of(size_t length, struct ql_required_text needs)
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
        assert_that(needs_a_literal_of(7, ql_pattern_required_text(&rule->pattern, &parsed->arena)), "%.*s",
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

TEST(packs_go_by_text_alone_and_show_a_useful_line_at_most_five_times)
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

/* Every pack that hides known messages. */
static struct rig *rig_on_hiding_packs(void)
{
    return rig_open("use default nccl onednn");
}

/* What stays of `before`, the line and `behind`, written at once with every limit used up. */
static const char *what_stays(struct rig *rig, const char *before, ql_span line, const char *behind)
{
    struct buffer text = {0};
    buffer_print(&text, "%s%.*s\n%s", before, QL_SPAN_ARGS(line), behind);
    ql_filter_reset(rig->filter);
    rig->context.limits_are_used_up = true;
    rig->shown.length = 0;
    rig_write(rig, buffer_string(&text));
    buffer_release(&text);
    return buffer_string(&rig->shown);
}

static size_t fault_unless(bool holds, const struct ql_example *example, const char *stays)
{
    if (!holds)
        print_error("%s:%u leaves \"%s\"\n", example->source.file, example->source.number, stays);
    return !holds;
}

/* `quietlog check` reads a pack's file as a user's, whose rules may match anywhere in a line. */
TEST(each_pack_takes_the_whole_line_of_its_hidden_examples)
{
    size_t faults = 0;
    for (const struct ql_pack *pack = ql_packs; pack->name; pack++) {
        if (is_auto(pack))
            continue;
        struct rig *rig = rig_on(parse_pack(pack->name, ql_packs), (struct ql_process_facts){0});
        for (const struct ql_example *example = rig->parsed->set.examples; example; example = example->next) {
            const char *stays = what_stays(rig, "", example->line, "");
            faults += fault_unless(example->shown || !*stays, example, stays);
        }
        rig_close(rig);
    }
    assert_int_equal(faults, 0);
}

/* XGBoost's list of parameters is the second line of its warning, so `whole` would hide a new list. */
static bool is_judged_line_by_line(const struct ql_rule *rule)
{
    return ql_span_starts(rule->name, "xgboost-unused-parameters");
}

TEST(every_rule_for_a_python_warning_takes_it_whole)
{
    struct rig *rig = rig_on_hiding_packs();
    for (const struct ql_rule *rule = rig->parsed->set.rules; rule; rule = rule->next) {
        ql_span pattern = rule->pattern.text;
        bool names_category = ql_span_contains(pattern, "UserWarning") || ql_span_contains(pattern, "FutureWarning") ||
                              ql_span_contains(pattern, "\\w+Warning");
        assert_that(!names_category || rule->block == QL_BLOCK_WHOLE, "%.*s", QL_SPAN_ARGS(rule->name));
        assert_that(!ql_span_contains(rule->block_pattern.text, "warn\\(") || is_judged_line_by_line(rule), "%.*s",
                    QL_SPAN_ARGS(rule->name));
    }
    size_t warnings = 0;
    size_t faults = 0;
    for (const struct ql_example *example = rig->parsed->set.examples; example; example = example->next) {
        if (example->shown || !ql_warning_location_end(example->line))
            continue;
        assert_false(shows(rig, example->line));
        if (is_judged_line_by_line(rig->verdict.rule->rule))
            continue;
        const char *stays = what_stays(rig, "", example->line, "  renamed_helper(text)\n  loss: 0.25\n");
        faults += fault_unless(strcmp(stays, "  loss: 0.25\n") == 0, example, stays);
        warnings++;
    }
    assert_int_equal(faults, 0);
    assert_true(warnings > 30);
    rig_close(rig);
}

TEST(a_result_an_error_or_a_quote_before_a_message_stays)
{
    struct rig *rig = rig_on_hiding_packs();
    size_t faults = 0;
    const char *const *texts = STRINGS("acc 0.93 ", "  8192  2048  float  sum ", "ValueError: ", "    print(\"");
    for (const struct ql_example *example = rig->parsed->set.examples; example; example = example->next) {
        for (const char *const *text = texts; *text; text++) {
            const char *stays = what_stays(rig, *text, ql_without_labels(example->line), "");
            faults += fault_unless(ql_span_starts(ql_span_of(stays), *text), example, *text);
        }
    }
    assert_int_equal(faults, 0);
    rig_close(rig);
}

TEST(a_result_on_the_next_line_stays)
{
    struct rig *rig = rig_on_hiding_packs();
    size_t faults = 0;
    const char *const *results =
        STRINGS("acc 0.93\n", " loss = tensor(0.25)\n", "\t[[1, 2]]\n", "pred  [[1 2]]\n", "finished\n", "*****\n");
    for (const struct ql_example *example = rig->parsed->set.examples; example; example = example->next) {
        for (const char *const *result = results; *result; result++) {
            /* `whole` takes what is indented under a warning that has no source line. */
            if (**result == '\t' && ql_warning_location_end(example->line))
                continue;
            const char *stays = what_stays(rig, "", example->line, *result);
            faults += fault_unless(strstr(stays, *result), example, stays);
        }
    }
    assert_int_equal(faults, 0);
    rig_close(rig);
}

static const char *const prefixes[] = {
    "WARNING:root:",
    "INFO:app.train:",
    "2026-03-02 12:00:07,311 - app - INFO - ",
    "app - WARNING - ",
    "[2026-03-02 12:00:07,311][app][INFO] - ",
    "03/02/2026 12:00:07 - WARNING - app.train - ",
    "2026-03-02 12:00:07.311 | INFO     | app:main:41 - ",
    "[WARNING|train.py:41] 2026-03-02 12:00:07,311 >> ",
    "[rank1]: ",
};

TEST(a_loggers_prefix_is_not_left_before_the_next_line)
{
    struct rig *rig = rig_on_hiding_packs();
    size_t faults = 0;
    for (const struct ql_example *example = rig->parsed->set.examples; example; example = example->next) {
        for (size_t i = 0; !example->shown && i < sizeof prefixes / sizeof prefixes[0]; i++) {
            const char *stays = what_stays(rig, prefixes[i], example->line, "step 7\n");
            bool stands_alone = strcmp(stays, "step 7\n") == 0 || ql_span_ends(ql_span_of(stays), "\nstep 7\n");
            faults += fault_unless(stands_alone, example, stays);
        }
    }
    assert_int_equal(faults, 0);
    rig_close(rig);
}

TEST(a_wanted_line_shows_behind_any_prefix)
{
    struct rig *rig = rig_on_hiding_packs();
    size_t faults = 0;
    for (const struct ql_example *example = rig->parsed->set.examples; example; example = example->next) {
        for (size_t i = 0; example->shown && i < sizeof prefixes / sizeof prefixes[0]; i++) {
            const char *stays = what_stays(rig, prefixes[i], example->line, "");
            faults += fault_unless(ql_span_contains(ql_span_of(stays), "\n"), example, prefixes[i]);
        }
    }
    assert_int_equal(faults, 0);
    rig_close(rig);
}

/* A message is `start`, a value and `end`. */
static const struct {
    const char *start, *usual, *changed, *end;
} variations[] = {
    {"\t`--num_processes` was set to a value of `", "1", "8", "`"},
    {"Some weights of the model checkpoint at acme/base were not used when initializing Net: ['", "cls", "encoder",
     "']"},
    {"The following generation flags are not valid and may be ignored: ['", "top_k", "temperature", "']."},
    {"Found cached dataset ", "squad", "glue", " (/cache)"},
    {"Trainer.tokenizer is now deprecated.", "", "acc 0.93", ""},
    {"/venv/lightning/loop.py:31: The number of training batches (", "40", "1",
     ") is smaller than the logging interval"},
    {"/src/", "data.py:27", "model.py:90", ": UserWarning: To copy construct from a tensor, it is recommended"},
    {"<stdin>:", "7", "9", ": UserWarning: None of the inputs have requires_grad=True."},
    {"/venv/sklearn/a.py:59: ConvergenceWarning: lbfgs failed to converge after 9 iteration(s) (status=", "1", "2",
     "):"},
    {"[W socket.cpp:204] [c10d] The hostname of the client socket cannot be retrieved. err=", "-3", "-11", ""},
    {"[I ProcessGroupNCCL.cpp:665] [Rank 1] ProcessGroupNCCL initialized with following options:\nTIMEOUT(ms): ",
     "1800000", "5000", ""},
    {"WARNING:tensorflow:6 out of the last 9 calls to <function ", "step", "predict",
     " at 0x1f> triggered tf.function retracing."},
    {"I0000 00:00:1745003500.214002 6141 gl_context.cc:369] GL version: 3.2, renderer: ", "NVIDIA L4", "llvmpipe", ""},
    {"WARNING 09-14 22:01:55 [custom_all_reduce.py:14] Custom allreduce is disabled because ", "of its size",
     "P2P failed", ""},
    {"[09:14:05] WARNING: Omitted undefined stereo", "", "; Metal was disconnected", ""},
    {"libibverbs: Warning: couldn't load driver '", "libhns.so", "libmlx5.so", "'."},
    {"llama_context: n_ctx_seq (", "4096", "512",
     ") < n_ctx_train (8192) -- the full capacity of the model will not be utilized"},
};

TEST(a_message_with_another_value_shows_after_a_flood)
{
    for (size_t i = 0; i < sizeof variations / sizeof variations[0]; i++) {
        struct rig *rig = rig_on_hiding_packs();
        struct buffer usual = {0};
        struct buffer changed = {0};
        buffer_print(&usual, "%s%s%s\n", variations[i].start, variations[i].usual, variations[i].end);
        buffer_print(&changed, "%s%s%s\n", variations[i].start, variations[i].changed, variations[i].end);
        for (unsigned count = 0; count < 6; count++) {
            rig->shown.length = 0;
            rig_write(rig, buffer_string(&usual));
        }
        assert_buffer(rig->shown, "");
        rig_write(rig, buffer_string(&changed));
        assert_contains(buffer_string(&rig->shown), variations[i].changed);
        buffer_release(&usual);
        buffer_release(&changed);
        rig_close(rig);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_pack_hides_a_line_that_another_wants_shown),
        cmocka_unit_test(every_rule_of_default_has_a_long_literal_for_the_prefilter),
        cmocka_unit_test(the_lean_packs_have_the_same_rules_on_the_same_lines),
        cmocka_unit_test(packs_go_by_text_alone_and_show_a_useful_line_at_most_five_times),
        cmocka_unit_test(each_pack_takes_the_whole_line_of_its_hidden_examples),
        cmocka_unit_test(every_rule_for_a_python_warning_takes_it_whole),
        cmocka_unit_test(a_result_an_error_or_a_quote_before_a_message_stays),
        cmocka_unit_test(a_result_on_the_next_line_stays),
        cmocka_unit_test(a_loggers_prefix_is_not_left_before_the_next_line),
        cmocka_unit_test(a_wanted_line_shows_behind_any_prefix),
        cmocka_unit_test(a_message_with_another_value_shows_after_a_flood),
    };
    return cmocka_run_group_tests_name("packs", tests, NULL, NULL);
}
