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

/* Saves the rules as "proposed", and sees to it that they pass the check. */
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
    return RUN(.argv = QUIETLOG("filter", "later"), .env = ENV("QUIETLOG_RULES=proposed"))->out;
}

static bytes left_of(const char *log)
{
    suggest(log);
    return filtered(log);
}

static void expect_untouched(const char *log)
{
    expect_text(left_of(log), log);
}

static void rules_come_by_count_with_an_example(void **state)
{
    bytes rules =
        suggest(formatted("%s%stwice\ntwice\n", rounds("rare thing #\n", 5), rounds("[#] a.cc: (x86) #\n", 93)));
    expect_match(rules, "^# 93 lines.*\ndrop .*\nexpect hidden .*\n\n# 5 lines");
    expect_contains(rules, "drop \"^\\[\\d+\\] a\\.cc: \\(x86\\) \\d+$\"\nexpect hidden \"[0] a.cc: (x86) 0\"\n");
    expect_lacks(rules, "twice");
    expect_match(rules, "^use default$");
}

static void rules_hold_on_another_day(void **state)
{
    suggest(rounds("Fri Dec 25 2026-12-25T07:00:# pid 77 at 0x7f# pool is ready\n", 9));
    expect_text(filtered("Sat Jan 2 2027-01-02T11:11:11 pid 4321 at 0xabc pool is ready\n"), "");
}

static void numbers_of_every_form_are_matched(void **state)
{
    expect_text(
        left_of(rounds("sent f9ab0f3a-eb45-4f69-8dbd-8830c126b2d# at 0X#F\nkey 9f86d08# of (-#, 1.#e-3, #e5)\n", 9)),
        "");
}

static void lines_that_differ_in_one_name_share_a_rule(void **state)
{
    expect_contains(suggest(rounds("reading /data/@.jpg into the cache\n", 40)),
                    "# 40 lines (100%)\ndrop \"^reading /data/\\S+\\.jpg into the cache$\"");
    expect_text(left_of(rounds("registered the operator @\n", 200)), "");
}

static void a_few_states_are_not_merged(void **state)
{
    suggest(rounds("job # is now queued\njob # is now running\njob # is now done\n", 9));
    expect_text(filtered("job 1 is now done\njob 1 is now dead\n"), "job 1 is now dead\n");
}

static void errors_and_what_sounds_like_one_stay(void **state)
{
    expect_untouched(rounds("ERROR: shard # is late\nE0101 10:00:00.1 7 a.cc:1] late\nupload # failed\n"
                            "WARNING: Exception in worker #\ngot NaN in layer #\nCUDA out of memory\n"
                            "cannot open shard #\nworker ended with exit code 1\nconnection refused\n",
                            30));
}

static void a_rule_is_not_wide_enough_for_an_error(void **state)
{
    const char *errors = "state of the shard: failed\nERROR: gave this: cache # is warm\nchild gave code 2\n";
    const char *noise = rounds("state of the shard: @\ncache # is warm\nchild gave code 0\n", 100);
    suggest(formatted("%s%s", noise, rounds(errors, 1)));
    expect_text(filtered(rounds(errors, 3)), rounds(errors, 3));
    expect_text(filtered("cache 7 is warm\nchild gave code 0\n"), "");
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
    expect_text(left_of(rounds(formatted("%spool # is ready\n%s", start, end), 9)),
                rounds(formatted("%s%s", start, end), 9));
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
    expect_text(filtered(formatted("%s/a/b.py:7: UserWarning: corrupt tag\n  other\n", warning)),
                formatted("%s  other\n", warning));
    expect_text(left_of(rounds("WARNING: disk # is slow\n", 9)), "WARNING: disk 0 is slow\n");
}

static void prefixes_and_colours_do_not_part_a_group(void **state)
{
    const char *log = rounds("[default#]:pool is ready\n[1,#]<stderr>:pool is ready\n #: pool is ready\n"
                             "(Actor pid=#) \x1b[32mpool\x1b[0m is ready\r\n",
                             5);
    expect_contains(suggest(log), "# 20 lines");
    expect_text(filtered(formatted("%spool is ready\n", log)), "");
}

static void noise_behind_a_bar_is_cut_and_the_bar_stays(void **state)
{
    static const char *const bars[] = {"\r #%|=  | #/9 [00:01<00:02, 4.50it/s, loss=0.#]",
                                       "\r #/9 0s 2ms/step - loss: 0.0409"};
    for (size_t i = 0; i < 2; i++) {
        expect_text(left_of(rounds(formatted("%s2026-01-0# pool is ready\n", bars[i]), 9)), rounds(bars[i], 9));
        expect_text(filtered("2026-01-05 pool is ready\n"), "");
    }
}

static void a_very_long_line_is_known_by_its_start(void **state)
{
    const char *noise = rounds(formatted("dump #: %s\n", repeated("word ", 60000)), 3);
    expect_text(left_of(noise), "");
    assert_true(read_file("proposed").length < 2000);
    expect_untouched(formatted("%sdump 4: %sfailed\n", noise, repeated("word ", 60000)));
}

static void quotes_and_backslashes_stay_text(void **state)
{
    expect_text(
        left_of(repeated("say \"a\" and 'b' \\d .* [x] $y\nC:\\dir\\\njson \\\"a\\\" here\n"
                         "both \\\" and \\' here\nLatin \xE9t\xE9 \a bell\n\xE5\x8A\xA0\xE8\xBD\xBD\xE4\xB8\xAD\n",
                         4)),
        "");
}

static void any_bytes_give_rules_that_pass_the_check(void **state)
{
    static const char alphabet[] = "abcxyzE019  \t\"'\\#[](){}|*+?.^$-=/:\r\x1b\x80\xA0\xE2\xFF\0";
    enum { LINES = 45, LENGTH = 24, COPIES = 3 };
    uint32_t seed = 1;
    for (int round = 0; round < 8; round++) {
        char lines[COPIES][LINES * LENGTH];
        for (size_t i = 0; i < sizeof lines[0]; i++) {
            seed = seed * 1664525 + 1013904223;
            for (size_t copy = 0; copy < COPIES; copy++)
                lines[copy][i] = i % LENGTH == LENGTH - 1 ? '\n' : alphabet[(seed >> 16) % (sizeof alphabet - 1)];
        }
        expect_contains(suggest_for(copied(lines[0], sizeof lines)), "\nexpect hidden ");
    }
}

static void frequent_noise_is_found_among_more_shapes_than_fit(void **state)
{
    bytes rules = suggest(rounds("@ @x\npool # is ready\n", 30000));
    expect_contains(rules, "# 30000 lines (50%)\ndrop \"^pool \\d+ is ready$\"");
    expect_contains(rules, "counts may be too low");
}

static void options_set_the_threshold_and_the_number_of_rules(void **state)
{
    bytes log = bytes_of("first thing\nfirst thing\nsecond item\n");
    expect_times(RUN(.argv = QUIETLOG("suggest", "--min-count", "1"), .input = log)->out, "\ndrop ", 2);
    expect_times(RUN(.argv = QUIETLOG("suggest", "--min-count", "1", "--top", "1"), .input = log)->out, "\ndrop ", 1);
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(rules_come_by_count_with_an_example),
        TEST(rules_hold_on_another_day),
        TEST(numbers_of_every_form_are_matched),
        TEST(lines_that_differ_in_one_name_share_a_rule),
        TEST(a_few_states_are_not_merged),
        TEST(errors_and_what_sounds_like_one_stay),
        TEST(a_rule_is_not_wide_enough_for_an_error),
        TEST(tracebacks_stay_whole),
        TEST(noise_inside_a_traceback_is_still_found),
        TEST(metrics_get_only_a_limit_in_a_comment),
        TEST(a_warning_shows_once_with_its_source_line),
        TEST(prefixes_and_colours_do_not_part_a_group),
        TEST(noise_behind_a_bar_is_cut_and_the_bar_stays),
        TEST(a_very_long_line_is_known_by_its_start),
        TEST(quotes_and_backslashes_stay_text),
        TEST(any_bytes_give_rules_that_pass_the_check),
        TEST(frequent_noise_is_found_among_more_shapes_than_fit),
        TEST(options_set_the_threshold_and_the_number_of_rules),
        TEST(an_empty_log_gives_the_default_and_a_missing_one_fails),
    };
    return RUN_TESTS(tests);
}
