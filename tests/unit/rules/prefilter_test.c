/* The fast ways to match, held to PCRE2 and a plain loop. */
#include <pthread.h>

#include "unit/support/dice.h"
#include "unit/support/patterns.h"
#include "unit/support/rig.h"
#include "unit/support/unit.h"

/* With a bar between the literals of a clause, and an ampersand between clauses. */
static void assert_needs(const char *pattern, const char *expected)
{
    struct ql_arena arena = ql_arena_on(&heap_platform);
    struct ql_required_text required =
        ql_pattern_required_text(&(struct ql_pattern_text){.text = ql_span_of(pattern)}, &arena);
    struct buffer actual = {0};
    for (size_t i = 0; i < required.count; i++) {
        if (i)
            buffer_repeat(&actual, required.literals[i].clause == required.literals[i - 1].clause ? "|" : "&", 1);
        buffer_add(&actual, (ql_span){required.literals[i].bytes, required.literals[i].length});
    }
    assert_buffer(actual, expected);
    buffer_release(&actual);
    ql_arena_release(&arena);
}

TEST(usual_patterns_yield_their_literals)
{
    assert_needs("^Allocate .* bytes\\.$", "allocate & bytes.");
    assert_needs("colou?r of (?:left|right) side", "colo&r of &left|right& side");
    assert_needs("(?i)warm(ing up)?(?!done)", "warm");
    assert_needs("step [[:digit:]]+ of (?P<total>\\d+ steps)", "step & of & steps");
    assert_needs("{\"event\": \\x41b{2}cdef{,2}", "{\"event\": ab");
    assert_needs("long enough|no", "");
    assert_needs("(?x) a b c d", "");
}

static struct sample *roll_samples(size_t count)
{
    struct sample *samples = must_allocate(count * sizeof *samples);
    for (size_t i = 0; i < count; i++)
        sample_roll(&samples[i]);
    return samples;
}

static void release_samples(struct sample *samples, size_t count)
{
    for (size_t i = 0; i < count; i++)
        sample_release(&samples[i]);
    free(samples);
}

/* A sample's line, sometimes damaged, at any alignment and sometimes with another behind it. */
static ql_span roll_line(struct buffer *line, const struct sample *samples, size_t count)
{
    char padding[80];
    line->length = 0;
    buffer_add(line, roll_text(padding, roll(2) ? 4 : sizeof padding - 1, "abcde "));
    for (size_t parts = roll(4) ? 1 : 2; parts; parts--)
        buffer_add(line, buffer_span(&samples[roll(count)].line));
    if (line->length && roll(4) == 0)
        line->bytes[roll(line->length)] = '#';
    return buffer_span(line);
}

/* Returns how many patterns were ruled out. */
static size_t assert_screening_is_safe(const struct ql_prefilter *prefilter, const struct sample *samples, ql_span line)
{
    uint64_t candidates[QL_CANDIDATE_WORDS];
    char *exact = exact_copy(line);
    bool has_candidates = ql_prefilter_screen(prefilter, (ql_span){exact, line.length}, candidates).has_candidates;
    size_t ruled_out = 0;
    for (size_t i = 0; i < prefilter->pattern_count; i++) {
        if (has_candidates && candidates[i / 64] >> i % 64 & 1)
            continue;
        assert_that(sample_find(&samples[i], line, false) == QL_NOT_FOUND, "%s was ruled out for \"%s\"",
                    samples[i].pattern.bytes, line.bytes);
        ruled_out++;
    }
    free(exact);
    return ruled_out;
}

static struct ql_prefilter *build_prefilter(struct ql_arena *arena, const struct sample *samples, size_t count)
{
    const struct ql_scanner *const *scanner = ql_scanners();
    while (scanner[1] && roll(3) == 0)
        scanner++;
    struct ql_required_text *required = QL_NEW(arena, struct ql_required_text, count);
    for (size_t i = 0; i < count; i++)
        required[i] = ql_pattern_required_text(&samples[i].source, arena);
    struct ql_prefilter *prefilter = QL_NEW(arena, struct ql_prefilter, 1);
    *prefilter =
        (struct ql_prefilter){.arena = arena, .scanner = *scanner, .required = required, .pattern_count = count};
    assert_true(ql_prefilter_build(prefilter));
    return prefilter;
}

TEST(one_pattern_is_never_ruled_out_for_a_line_that_it_matches)
{
    enum { PATTERNS = 4000, LINES = 6 };
    struct buffer line = {0};
    size_t ruled_out = 0;
    size_t matched = 0;
    for (int round = 0; round < PATTERNS; round++) {
        struct ql_arena arena = ql_arena_on(&heap_platform);
        struct sample *sample = roll_samples(1);
        const struct ql_prefilter *prefilter = build_prefilter(&arena, sample, 1);
        for (int i = 0; i < LINES; i++) {
            ruled_out += assert_screening_is_safe(prefilter, sample, roll_line(&line, sample, 1));
            matched += sample_find(sample, buffer_span(&line), false) != QL_NOT_FOUND;
        }
        release_samples(sample, 1);
        ql_arena_release(&arena);
    }
    assert_that(matched > PATTERNS * LINES / 2 && ruled_out > PATTERNS / 20, "%zu and %zu", matched, ruled_out);
    buffer_release(&line);
}

static void teach_until_rebuilt(struct ql_prefilter *prefilter, const struct sample *samples)
{
    struct buffer line = {0};
    const void *before = prefilter->index;
    for (int lines = 0; prefilter->index == before; lines++) {
        unsigned misfires = UINT32_MAX / 2;
        assert_true(lines < 100000);
        ql_prefilter_learn(prefilter, roll_line(&line, samples, prefilter->pattern_count), &misfires);
    }
    buffer_release(&line);
}

static const size_t rule_counts[] = {1, 2, 3, 5, 10, 30, 63, 64, 65, 128, 300, 1000};

TEST(no_match_is_ruled_out_among_many_patterns_or_after_learning)
{
    struct buffer line = {0};
    for (size_t i = 0; i < QL_COUNT(rule_counts); i++) {
        size_t count = rule_counts[i];
        size_t ruled_out = 0;
        struct ql_arena arena = ql_arena_on(&heap_platform);
        struct sample *samples = roll_samples(count);
        struct ql_prefilter *prefilter = build_prefilter(&arena, samples, count);
        for (int lesson = 0; lesson < 3; lesson++) {
            if (lesson)
                teach_until_rebuilt(prefilter, samples);
            for (int lines = 0; lines < 100; lines++)
                ruled_out += assert_screening_is_safe(prefilter, samples, roll_line(&line, samples, count));
        }
        assert_true(count < 30 || ruled_out > count * 50);
        release_samples(samples, count);
        ql_arena_release(&arena);
    }
    buffer_release(&line);
}

/* What the rules promise, by trying each in turn. */
static struct ql_verdict plain_verdict(const struct rig *rig, const struct sample *samples, ql_span line)
{
    struct ql_verdict verdict = {.fate = QL_SHOW};
    for (size_t i = 0; i < rig->engine->rule_count; i++) {
        struct ql_live_rule *live = &rig->engine->rules[i];
        enum ql_action action = live->rule->action;
        size_t start = verdict.rule && action != QL_KEEP ? QL_NOT_FOUND : sample_find(&samples[i], line, false);
        if (start == QL_NOT_FOUND || action == QL_COPY)
            continue;
        if (action == QL_KEEP)
            return (struct ql_verdict){.fate = QL_SHOW, .rule = live};
        verdict = (struct ql_verdict){.fate = action == QL_REDIRECT ? QL_MOVE : QL_HIDE,
                                      .rule = live,
                                      .kept_length = action == QL_CUT ? start : 0};
    }
    return verdict;
}

/* A random pattern may run out of steps, and then the line must show. */
static bool shows_in_doubt(struct rig *rig, ql_span line)
{
    for (size_t i = 0; rig->verdict.fate == QL_SHOW && i < rig->engine->rule_count; i++)
        if (ql_pattern_match(&rig->engine->rules[i].pattern, (struct ql_subject){.text = line},
                             &rig->context.scratch->match) >= QL_UNDECIDED)
            return true;
    return false;
}

static struct rig *rig_for(struct sample *samples, size_t count)
{
    static const char *const actions[] = {"drop", "drop", "drop", "cut", "cut", "redirect", "copy", "keep"};
    struct buffer rules = {0};
    for (size_t i = 0; i < count; i++) {
        /* One that matches nearly everything would decide every line. */
        while (sample_find(&samples[i], QL_SPAN("abcde z"), false) != QL_NOT_FOUND || samples[i].line.length < 6)
            sample_roll(&samples[i]);
        buffer_print(&rules, "%s \"%s\"%s%s\n", PICK(actions), samples[i].pattern.bytes,
                     samples[i].source.nocase ? " nocase" : "", samples[i].source.literal ? " literal" : "");
    }
    struct rig *rig = rig_open(rules.bytes);
    buffer_release(&rules);
    return rig;
}

TEST(the_judge_agrees_with_a_plain_loop_over_all_rules)
{
    struct buffer line = {0};
    size_t decided = 0;
    for (size_t i = 0; i < QL_COUNT(rule_counts); i++) {
        size_t count = rule_counts[i];
        struct sample *samples = roll_samples(count);
        struct rig *rig = rig_for(samples, count);
        rig->engine->compiler.without_jit = i % 3 == 0;
        for (int lines = 0; lines < 200; lines++) {
            if (lines == 100)
                teach_until_rebuilt(&rig->engine->prefilter, samples);
            struct ql_verdict expected = plain_verdict(rig, samples, roll_line(&line, samples, count));
            const char *actual = rig_judge(rig, line.bytes);
            bool agrees = rig->verdict.fate == expected.fate && rig->verdict.rule == expected.rule &&
                          rig->verdict.kept_length == expected.kept_length;
            assert_that(agrees || shows_in_doubt(rig, buffer_span(&line)), "\"%s\" got %s, not %.*s", line.bytes,
                        actual, QL_SPAN_ARGS(expected.rule ? expected.rule->rule->source.text : QL_SPAN("show")));
            decided += agrees && expected.rule;
        }
        rig_close(rig);
        release_samples(samples, count);
    }
    assert_true(decided > 100 * QL_COUNT(rule_counts));
    buffer_release(&line);
}

static void roll_chain(struct sample *sample)
{
    static const char *const parts[] = {"a",   "a",    "b",    "ab", "abab", " ",  "1",
                                        "\\.", "\\d+", "\\d+", ".*", ".*",   ".*?"};
    static const char *const intruders[] = {"?", "+",   "*",    "{2}", "|", ".",     "^",
                                            "$", "\\d", "\\\\", "]",   "{", "\\x61", "{1"};
    do {
        sample_release(sample);
        buffer_repeat(&sample->pattern, "^", roll(4) == 0);
        for (size_t count = 1 + roll(6); count; count--)
            buffer_repeat(&sample->pattern, roll(12) ? PICK(parts) : PICK(intruders), 1);
        buffer_repeat(&sample->pattern, "$", roll(4) == 0);
        sample->source.literal = roll(20) == 0;
    } while (!sample_compile(sample));
}

TEST(chains_of_text_match_where_pcre2_does)
{
    struct ql_arena arena = ql_arena_on(&heap_platform);
    struct sample sample = {0};
    const struct ql_scanner *const *scanners = ql_scanners();
    size_t matches = 0;
    for (int round = 0; round < 5000; round++) {
        roll_chain(&sample);
        const struct ql_chain *chain = ql_chain_compile(&sample.source, &arena);
        for (int lines = 0; chain && lines < 60; lines++) {
            char text[100];
            ql_span line = roll_text(text, roll(2) ? 8 : sizeof text - 1, "aaabb112 .");
            char *exact = exact_copy(line);
            bool is_truncated = roll(8) == 0;
            size_t expected = sample_find(&sample, line, is_truncated);
            for (size_t i = 0; scanners[i]; i++)
                assert_that(ql_chain_find(chain, scanners[i], (ql_span){exact, line.length}, is_truncated) == expected,
                            "%s in \"%s\" with %s", sample.pattern.bytes, text, scanners[i]->name);
            matches += expected != QL_NOT_FOUND;
            free(exact);
        }
    }
    assert_true(matches > 10000);
    sample_release(&sample);
    ql_arena_release(&arena);
}

enum { THREADS = 3, SHARED_RULES = 40 };

struct worker {
    pthread_t thread;
    struct ql_context context;
    size_t wrong;
};

static void *judge_many_lines(void *argument)
{
    struct worker *worker = argument;
    struct ql_history history = {0};
    for (int i = 0; i < 6000; i++) {
        char buffer[80];
        struct ql_text line = QL_TEXT(buffer);
        struct ql_verdict verdict;
        bool is_noise = i % 7 == 0;
        ql_text_format(&line, "queue %dx holds %s items", i % SHARED_RULES, is_noise ? "12" : "no");
        ql_judge(QL_UNKNOWN_DECISION, &worker->context, &history,
                 &(struct ql_line){.subject.text = ql_text_span(&line)}, &verdict);
        worker->wrong += (verdict.fate == QL_HIDE) != is_noise;
    }
    ql_match_scratch_release(&worker->context.scratch->match);
    return NULL;
}

TEST(threads_share_an_engine_while_it_compiles_and_learns)
{
    struct buffer rules = {0};
    for (int i = 0; i < SHARED_RULES; i++)
        buffer_print(&rules, "drop 'queue %dx holds %s items'\n", i, i % 2 ? "[0-9]+" : "\\d+");
    struct rig *rig = rig_open(rules.bytes);
    const void *first_index = rig->engine->prefilter.index;
    struct worker workers[THREADS];
    for (size_t i = 0; i < THREADS; i++) {
        workers[i] = (struct worker){.context = rig->context};
        workers[i].context.scratch = must_allocate(sizeof(struct ql_judge_scratch));
        assert_int_equal(pthread_create(&workers[i].thread, NULL, judge_many_lines, &workers[i]), 0);
    }
    for (size_t i = 0; i < THREADS; i++) {
        pthread_join(workers[i].thread, NULL);
        assert_int_equal(workers[i].wrong, 0);
        free(workers[i].context.scratch);
    }
    assert_true(rig->engine->prefilter.index != first_index);
    rig_close(rig);
    buffer_release(&rules);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(usual_patterns_yield_their_literals),
        cmocka_unit_test(one_pattern_is_never_ruled_out_for_a_line_that_it_matches),
        cmocka_unit_test(no_match_is_ruled_out_among_many_patterns_or_after_learning),
        cmocka_unit_test(the_judge_agrees_with_a_plain_loop_over_all_rules),
        cmocka_unit_test(chains_of_text_match_where_pcre2_does),
        cmocka_unit_test(threads_share_an_engine_while_it_compiles_and_learns),
    };
    return cmocka_run_group_tests_name("prefilter", tests, NULL, NULL);
}
