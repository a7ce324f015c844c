/* Tests `quietlog suggest`, mostly by filtering a log with the rules that it proposes. */
#include "support/support.h"

#include <stdio.h>
#include <string.h>

/* Each # becomes the round's number, and each @ a word that is different in each round. */
static const char *rounds(const char *lines, unsigned count)
{
    char *log = scratch_memory(strlen(lines) * count * 6 + 1);
    char *end = log;
    for (unsigned i = 0; i < count; i++) {
        for (const char *c = lines; *c; c++) {
            if (*c == '#')
                end += sprintf(end, "%u", i);
            for (unsigned rest = i, letter = 0; *c == '@' && letter < 5; letter++, rest /= 10)
                *end++ = "qwzxjvyupg"[rest % 10];
            if (*c != '#' && *c != '@')
                *end++ = *c;
        }
    }
    return log;
}

/* Saves the rules as "proposed", and asserts that they pass `quietlog check`. */
static bytes suggest_for(bytes log)
{
    write_bytes("log", log);
    process *p = RUN(.argv = QUIETLOG("suggest", "log"));
    expect_exit(p, 0);
    write_bytes("proposed", p->out);
    expect_exit(RUN(.argv = QUIETLOG("check", "--strict", "proposed")), 0);
    return p->out;
}

static bytes suggest(const char *log)
{
    return suggest_for(bytes_of(log));
}

static bytes filtered(const char *log)
{
    write_file("later", log);
    return RUN(.argv = QUIETLOG("filter", "later"), .env = ENV("QUIETLOG_RULES=proposed", "QUIETLOG_NOTES=0"))->out;
}

static bytes left_of(const char *log)
{
    suggest(log);
    return filtered(log);
}

/* Returns the lines that no proposed pattern matches, whatever its action, and even if it is commented out. */
static bytes unmatched(const char *log)
{
    const char *as_drops = "s/^(# )?(drop|(fold|limit) [^ ]+) (\".*\"( unprefixed)?).*/drop \\4/p";
    write_bytes("drops", RUN(.argv = ARGS("sed", "-En", as_drops, "proposed"))->out);
    write_file("later", log);
    return RUN(.argv = QUIETLOG("filter", "--rules", "drops", "later"))->out;
}

static void expect_all_matched(const char *log)
{
    suggest(log);
    expect_text(unmatched(log), "");
}

static void expect_named(const char *reason, const char *example)
{
    expect_contains(read_file("proposed"), formatted(": no rule, as %s\n#   %s\n", reason, example));
}

static void expect_untouched(const char *log)
{
    expect_text(left_of(log), log);
}

static void rules_come_by_count_with_an_example(void **state)
{
    bytes rules = suggest(formatted("%s%stwice\ntwice\n", rounds("DEBUG rare thing\n", 5),
                                    rounds("12:00:# a.cc:7] the {pool} is warm\n", 93)));
    expect_match(rules, "^# 93 lines.*\ndrop .*\nexpect hidden .*\n\n# 5 lines");
    expect_contains(rules, "drop \"^\\d+:\\d+:\\d+ a\\.cc:\\d+\\] the \\{pool\\} is warm$\" kind!=result,trouble\n"
                           "expect hidden \"12:00:0 a.cc:7] the {pool} is warm\"\n");
    expect_lacks(rules, "twice");
    expect_match(rules, "^use default$");
}

static void rules_hold_on_another_day(void **state)
{
    suggest(rounds("Fri Dec 25 2026-12-25T07:00:# pid 77 at 0x7f# a.cc:7] pool is ready\n", 9));
    expect_text(unmatched("Sat Jan 2 2027-01-02T11:11:11 pid 4321 at 0xabc a.cc:9] pool is ready\n"), "");
}

static void numbers_of_every_form_are_matched(void **state)
{
    expect_all_matched(rounds(
        "WARNING sent f9ab0f3a-eb45-4f69-8dbd-8830c126b2d# at 0X#F\nWARNING key 9f86d08# of (-#, 1.#e-3, #e5)\n", 9));
}

static void lines_that_differ_in_names_share_a_rule(void **state)
{
    const char *reading = "reading /data/@.jpg into the cache\n";
    expect_text(left_of(rounds(reading, 40)), rounds(reading, 3));
    expect_match(read_file("proposed"), "^# 40 lines \\(100%\\)");
    expect_contains(read_file("proposed"), "\nfold 3/1h \"^reading /data/\\S+\\.jpg into the cache$\" key=rule "
                                           "kind!=result,trouble,failure\n");
    expect_all_matched(rounds("DEBUG registered the operator @\n", 200));
    expect_all_matched(rounds("DEBUG moved /@ of @ to @.org\nDEBUG got # B\nDEBUG got # B (1.# KB) #\n", 40));
}

static void a_few_states_are_not_merged(void **state)
{
    suggest(rounds("DEBUG job # is now queued\nDEBUG job # is now running\nDEBUG job # is now done\n", 12));
    expect_text(unmatched("DEBUG job 1 is now done\nDEBUG job 1 is now dead\n"), "DEBUG job 1 is now dead\n");
}

static void errors_and_what_sounds_like_one_stay_and_are_named(void **state)
{
    expect_untouched(rounds("ERROR: shard # is late\nE0101 10:00:00.1 7 a.cc:1] late\nupload # failed\n"
                            "WARNING: Exception in worker #\ngot NaN in layer #\nCUDA out of memory\n"
                            "cannot open shard #\nworker ended with exit code 1\nconnection refused\n",
                            30));
    expect_named("these are errors, or sound like them", "ERROR: shard 0 is late");
    expect_named("these are errors, or sound like them", "CUDA out of memory");
    expect_named("these sound like failures, and are few enough to read", "cannot open shard 0");
}

static void a_rule_is_not_wide_enough_for_an_error(void **state)
{
    const char *noise = "DEBUG the shard is @\nDEBUG cache # is warm\nDEBUG child exited with code 0\n"
                        "DEBUG skipped 0 samples\n";
    const char *errors = repeated("DEBUG the shard is NaN\nDEBUG the shard is corrupt\nDEBUG the shard is killed\n"
                                  "ERROR: gave this: cache 1 is warm\nDEBUG child exited with code 2\n"
                                  "DEBUG skipped 3 samples\n",
                                  5);
    bytes left = left_of(rounds(noise, 100));
    assert_in_range(count_of(left, "\n"), 1, 10);
    expect_contains(filtered(formatted("%s%s", rounds(noise, 100), errors)), errors);
}

static void statuses_are_never_taken_for_values(void **state)
{
    suggest(repeated(rounds("WARNING: the child exited with code #\n", 8), 9));
    expect_times(read_file("proposed"), "\nfold 1 ", 8);
    expect_text(unmatched("WARNING: the child exited with code 137\n"), "WARNING: the child exited with code 137\n");
}

static void tracebacks_stay_whole(void **state)
{
    expect_untouched(rounds("Traceback (most recent call last):\n  File \"a.py\", line #, in f\n    model(batch)\n"
                            "pkg.Boom: the shapes differ\nConsider setting BLOCKING\n\n",
                            20));
    expect_untouched(rounds("[rank0]: Traceback (most recent call last):\n[rank1]: Traceback (most recent call last):\n"
                            "[rank0]:     model(batch)\n[rank0]: Stop\n[rank1]:     other(batch)\n[rank1]: Stop\n",
                            20));
    expect_untouched(rounds("10:00:0# Traceback (most recent call last):\n10:00:0#   File \"a.py\", line 1, in f\n"
                            "10:00:0#     model(batch)\n10:00:0# pkg.Boom: the shapes differ\n",
                            9));
    expect_untouched(rounds("ERROR: no good\n  the detail of it\n", 20));
}

static void noise_inside_a_traceback_is_still_found(void **state)
{
    const char *start = "Traceback (most recent call last):\n";
    const char *end = "    model(batch)\nStop\n";
    expect_text(left_of(rounds(formatted("%sDEBUG: the pool is ready\n%s", start, end), 9)),
                formatted("%sDEBUG: the pool is ready\n%s%s", start, end, rounds(formatted("%s%s", start, end), 8)));
}

static void metrics_get_only_a_limit_in_a_comment(void **state)
{
    expect_untouched(rounds("step # loss 0.#\nEpoch #/50\n{'val_auc': 0.#}\nssim=0.# after the pass\n# 0.# 1.#\n", 50));
    expect_match(read_file("proposed"), "^# limit 1/10s \"\\^step ");
}

static void a_warning_shows_once_with_its_source_line(void **state)
{
    const char *warning = "/a/b.py:7: UserWarning: corrupt tag\n  warnings.warn(\"corrupt tag\")\n";
    expect_text(left_of(repeated(warning, 9)), warning);
    const char *others = formatted("%s/a/b.py:7: UserWarning: corrupt tag\n  other\n", warning);
    expect_text(filtered(others), others);
    expect_text(left_of(rounds("WARNING: disk # is slow\n", 9)), rounds("WARNING: disk # is slow\n", 3));
}

static void a_warning_of_many_lines_gets_one_rule(void **state)
{
    const char *warning = "/a/fit.py:7: SlowWarning: the solver failed to settle:\nSTOP: out of rounds\n\n"
                          "Scale the data, or see\n    the manual\n  n = check(result)\n";
    expect_text(left_of(repeated(warning, 50)), warning);
    expect_times(read_file("proposed"), "\nexpect hidden ", 1);
    /* The same holds where the input's chunks end inside messages. */
    bytes piped = RUN(.argv = QUIETLOG("suggest"), .input = bytes_of(repeated(warning, 20000)))->out;
    expect_times(piped, " lines (", 1);
    expect_contains(piped, " in 20000 messages: a warning\nfold 1 ");
    expect_untouched(rounds("WARNING: slow kernels\n  gemm took 1.# ms\n", 50));
}

static void a_message_of_several_lines_is_one_flood(void **state)
{
    const char *const messages[] = {
        "The plugin was passed over for these reasons\n  it is old\n  it is large\n",
        "\u250c Warning: the proposal was turned down\n\u2502   kept = false\n\u2514 @ Sampler src/step.jl:47\n",
        ("W0110 12:00:00.000001 15 graph.py:8] the graph was built again\n"
         "W0110 12:00:00.000001 15 graph.py:8] see the manual for the reasons\n"),
    };
    for (size_t i = 0; i < sizeof messages / sizeof messages[0]; i++) {
        expect_text(left_of(formatted("%send\n", repeated(messages[i], 50))), formatted("%send\n", messages[i]));
        expect_times(read_file("proposed"), " lines (", 1);
        expect_contains(read_file("proposed"), " in 50 messages: ");
    }
}

static void noise_that_is_logged_as_an_error_shows_each_text_once(void **state)
{
    const char *errors = rounds("ERROR: no codec for stream #\n  falling back to the plain one\n", 4);
    expect_text(left_of(repeated(errors, 50)), errors);
    const char *other = "ERROR: no codec for stream 9\n  falling back to the plain one\n";
    expect_text(filtered(formatted("%s%s%s", errors, errors, other)), formatted("%s%s", errors, other));
    expect_untouched(repeated(errors, 10));
}

static void a_second_label_may_vary(void **state)
{
    const char *note = "1: #: Note: the grid size is left to the driver\n";
    expect_text(left_of(rounds(note, 200)), rounds(note, 3));
}

static void results_stay_whichever_way_they_were_logged(void **state)
{
    expect_untouched(rounds("WARNING:root:val_loss 1\nERROR:root:dice 0.5\nWARNING:root:Saved the model to the disk\n"
                            "The step took 1.# s in all\n{\"name\": \"a\", \"ok\": true}\n",
                            200));
}

static void a_flood_of_failures_is_folded_and_never_dropped(void **state)
{
    const char *failure = "failed to pin buffer #, going on without\n";
    expect_text(left_of(rounds(failure, 200)), rounds(failure, 3));
    const char *errors = "E0101 10:00:00.1 7 a.cc:1] no plugin 1\nE0101 10:00:00.1 7 a.cc:1] no plugin 2\n";
    expect_text(left_of(repeated(errors, 200)), errors);
    expect_untouched(rounds("ERROR: shard # is late\n", 200));
}

static void the_second_line_of_an_error_stays(void **state)
{
    expect_untouched(
        rounds("RuntimeError: device # is gone\nTry again with the checks switched on\nstep # loss 0.#\n", 20));
    expect_named("these always follow an error, and may be part of it", "Try again with the checks switched on");
    expect_untouched(
        repeated("Traceback (most recent call last):\n  File \"a.py\", line 1, in f\nKeyError: 'x'\n", 200));
    expect_named("these are errors, or sound like them", "KeyError: 'x'");
}

static void a_line_with_a_value_is_never_dropped(void **state)
{
    const char *const floods[] = {
        "I0101 12:00:00.123 12 ckpt.cc:18] Snapshotting to binary proto file s_#.caffemodel\n",
        "DEBUG:root:opened # files\n",
        "DEBUG:root:opened 32 files\n",
        "DEBUG:root:the picture is of a @\n",
        "a.cc:7] the next one goes to /data/@\n",
    };
    for (size_t i = 0; i < sizeof floods / sizeof floods[0]; i++) {
        expect_contains(left_of(rounds(floods[i], 200)), rounds(floods[i], 1));
        expect_match(read_file("proposed"), "^fold ");
    }
    expect_untouched(rounds("I0101 12:00:00.123 12 solver.cpp:397]     Test net output 0: top1 0.#\n", 200));
    expect_untouched(rounds("DEBUG:root:top1 0.#\n", 200));
}

static void labels_of_results_and_milestones_stay(void **state)
{
    expect_untouched(rounds(
        "=== Held-out set ===\nUsing model Forest\n-----\nacc 0.#\nbest score 0.9\n-----\nSaved checkpoint\n", 200));
    expect_named("these alternate with results, and may be their headings", "Using model Forest");
    expect_named("these look like metrics or results", "Saved checkpoint");
    expect_untouched(rounds("Totals\n  hits 0.#\n", 200));
    expect_untouched(rounds("Prediction: cat\nPrediction: dog\nSpeaker: @\n", 200));
}

static void a_constant_warning_with_a_number_is_no_metric(void **state)
{
    const char *constant = "WARNING: the device has compute capability: 8.6\n";
    expect_text(left_of(repeated(constant, 50)), constant);
}

static void a_sentence_before_each_metric_is_no_label(void **state)
{
    const char *sentence = "Setting the padding to the usual value for this model\n";
    expect_text(left_of(rounds(formatted("%sstep # loss 0.#\n", sentence), 50)),
                formatted("%s%s", sentence, rounds("step # loss 0.#\n", 50)));
}

static void bars_are_thinned(void **state)
{
    expect_times(left_of(formatted("%s\n", rounds("\rfit: #%|=  | #/99 [00:01<00:02, 4.50it/s]", 100))), "fit:", 2);
    expect_match(read_file("proposed"), "^# 100 progress bar updates.*\nthin \\*$");
    expect_match(suggest(rounds("fit: #%|=  | #/99 [00:01<00:02, 4.50it/s]\n", 100)), "^thin \\*$");
    expect_lacks(suggest(repeated("saved on Windows\r\n", 100)), "thin");
}

static void a_pattern_of_nothing_but_values_is_no_rule(void **state)
{
    expect_untouched(rounds("/data/@.jpg\n", 200));
    expect_named("these have no words, or are too long for a rule to read", "/data/qqqqq.jpg");
    expect_untouched(repeated(")\n=====\n", 200));
}

static void prefixes_and_colours_do_not_split_a_flood(void **state)
{
    const char *log =
        rounds("[default#]:DEBUG pool is ready\n[1,#]<stderr>:DEBUG pool is ready\n #: DEBUG pool is ready\n"
               "(Actor pid=#) \x1b[32mDEBUG\x1b[0m pool is ready\r\n",
               5);
    expect_contains(suggest(log), "# 20 lines");
    expect_text(filtered(formatted("%sDEBUG pool is ready\n", log)), "");
}

static void noise_behind_a_bar_is_cut_and_the_bar_stays(void **state)
{
    static const char *const bars[] = {"\r #%|=  | #/9 [00:01<00:02, 4.50it/s, loss=0.#]",
                                       "\r #/9 [====>.....] - 0s 2ms/step - loss: 0.0409"};
    for (size_t i = 0; i < 2; i++) {
        const char *log = rounds(formatted("%s2026-01-0# a.cc:7] pool is ready\n", bars[i]), 9);
        expect_lacks(left_of(log), "pool");
        /* As on a terminal, where nothing is thinned. */
        write_bytes("cutting", RUN(.argv = ARGS("grep", "^cut", "proposed"))->out);
        expect_text(RUN(.argv = QUIETLOG("filter", "--rules", "cutting", "log"))->out, rounds(bars[i], 9));
        expect_text(filtered("2026-01-05 a.cc:7] pool is ready\n"), "");
    }
}

static void a_very_long_line_is_known_by_its_start(void **state)
{
    const char *noise = formatted("DEBUG dump #: %s\n", repeated("word ", 600));
    expect_text(left_of(rounds(noise, 10)), rounds(noise, 3));
    assert_true(read_file("proposed").length < 2000);
    expect_untouched(formatted("%sDEBUG dump 4: %sfailed\n", rounds(noise, 10), repeated("word ", 60000)));
}

static void quotes_and_backslashes_stay_text(void **state)
{
    const char *lines = "say \"a\" and 'b' \\d .* [x] $y\nC:\\dir\\\njson \\\"a\\\" here\nboth \\\" and \\' here\n"
                        "Latin \xE9t\xE9 \a bell\n\xE5\x8A\xA0\xE8\xBD\xBD \xE4\xB8\xAD\n";
    expect_text(left_of(repeated(lines, 4)), lines);
}

static void any_bytes_give_rules_that_pass_the_check(void **state)
{
    static const char alphabet[] = "abcxyzE019  \t\"'\\#[](){}|*+?.^$-=/:\r\x1b\x80\xA0\xE2\xFF\0";
    static const char start[] = "WARNING: odd ";
    enum { LINES = 45, LENGTH = 36, COPIES = 3 };
    uint32_t seed = 1;
    for (int round = 0; round < 8; round++) {
        char lines[COPIES][LINES * LENGTH];
        for (size_t i = 0; i < sizeof lines[0]; i++) {
            seed = seed * 1664525 + 1013904223;
            const char *byte =
                i % LENGTH < strlen(start) ? &start[i % LENGTH] : &alphabet[(seed >> 16) % (sizeof alphabet - 1)];
            for (size_t copy = 0; copy < COPIES; copy++)
                lines[copy][i] = i % LENGTH == LENGTH - 1 ? '\n' : *byte;
        }
        expect_contains(suggest_for(copied(lines[0], sizeof lines)), "\nexpect hidden ");
    }
}

static void frequent_noise_is_found_among_more_shapes_than_fit(void **state)
{
    bytes rules = suggest(rounds("@ @x\nDEBUG pool # is ready\n", 30000));
    expect_contains(
        rules, "# 30000 lines (50%): the same message with different values\nfold 3/1h \"^DEBUG pool \\d+ is ready$\"");
    expect_contains(rules, "counts may be too low");
}

static void options_set_the_threshold_and_the_number_of_rules(void **state)
{
    bytes log = bytes_of("first thing\nfirst thing\nsecond item\n");
    expect_times(RUN(.argv = QUIETLOG("suggest", "--min-count", "1"), .input = log)->out, "\nfold ", 2);
    expect_times(RUN(.argv = QUIETLOG("suggest", "--min-count", "1", "--top", "1"), .input = log)->out, "\nfold ", 1);
    expect_exit(RUN(.argv = QUIETLOG("suggest", "--top", "many")), 2);
}

static void an_empty_log_gives_the_default_and_a_missing_one_fails(void **state)
{
    expect_match(suggest(""), "^use default$");
    process *p = RUN(.argv = QUIETLOG("suggest", "missing"));
    expect_exit(p, 1);
    expect_text(p->out, "");
    expect_contains(p->err, "missing");
}

static bytes appended_for(const char *log)
{
    RUN(.argv = ARGS("sh", "-c", "\"$0\" suggest $1 >>mine.rules", command_path(), log));
    expect_exit(RUN(.argv = QUIETLOG("check", "--strict", "mine.rules")), 0);
    return read_file("mine.rules");
}

static void only_a_new_rules_file_gets_the_default(void **state)
{
    write_file("log", repeated("DEBUG pool is ready\n", 9));
    expect_match(appended_for("log"), "^drop (.*\n)+use default$");
    write_file("mine.rules", "");
    expect_match(appended_for("missing"), "^use default$");
    expect_times(appended_for("log"), "\nuse default", 1);
    write_file("mine.rules", "drop noise");
    bytes rules = appended_for("log");
    expect_match(rules, "^drop noise\n# Proposed(.*\n)+drop ");
    expect_lacks(rules, "\nuse default");
    expect_match(rules, "^# use default$");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(rules_come_by_count_with_an_example),
        TEST(rules_hold_on_another_day),
        TEST(numbers_of_every_form_are_matched),
        TEST(lines_that_differ_in_names_share_a_rule),
        TEST(a_few_states_are_not_merged),
        TEST(errors_and_what_sounds_like_one_stay_and_are_named),
        TEST(a_rule_is_not_wide_enough_for_an_error),
        TEST(statuses_are_never_taken_for_values),
        TEST(tracebacks_stay_whole),
        TEST(noise_inside_a_traceback_is_still_found),
        TEST(metrics_get_only_a_limit_in_a_comment),
        TEST(a_warning_shows_once_with_its_source_line),
        TEST(a_warning_of_many_lines_gets_one_rule),
        TEST(a_message_of_several_lines_is_one_flood),
        TEST(noise_that_is_logged_as_an_error_shows_each_text_once),
        TEST(a_second_label_may_vary),
        TEST(results_stay_whichever_way_they_were_logged),
        TEST(a_flood_of_failures_is_folded_and_never_dropped),
        TEST(the_second_line_of_an_error_stays),
        TEST(a_line_with_a_value_is_never_dropped),
        TEST(labels_of_results_and_milestones_stay),
        TEST(a_constant_warning_with_a_number_is_no_metric),
        TEST(a_sentence_before_each_metric_is_no_label),
        TEST(bars_are_thinned),
        TEST(a_pattern_of_nothing_but_values_is_no_rule),
        TEST(prefixes_and_colours_do_not_split_a_flood),
        TEST(noise_behind_a_bar_is_cut_and_the_bar_stays),
        TEST(a_very_long_line_is_known_by_its_start),
        TEST(quotes_and_backslashes_stay_text),
        TEST(any_bytes_give_rules_that_pass_the_check),
        TEST(frequent_noise_is_found_among_more_shapes_than_fit),
        TEST(options_set_the_threshold_and_the_number_of_rules),
        TEST(an_empty_log_gives_the_default_and_a_missing_one_fails),
        TEST(only_a_new_rules_file_gets_the_default),
    };
    return RUN_TESTS(tests);
}
