#include <pthread.h>

#include "judge/limit.h"
#include "reading/shape.h"
#include "unit/support/dice.h"
#include "unit/support/unit.h"

static const struct ql_rule two_in_ten_seconds = {.action = QL_LIMIT, .amount = 2, .period_ms = 10000};

TEST(a_period_starts_at_its_first_line)
{
    const struct {
        uint64_t now_ms;
        enum ql_allowance allowance;
    } lines[] = {
        {7000, QL_ALLOWED},  {9000, QL_ALLOWED},  {10000, QL_REFUSED}, {16999, QL_REFUSED}, {17000, QL_ALLOWED_AGAIN},
        {17000, QL_ALLOWED}, {55000, QL_ALLOWED}, {64000, QL_ALLOWED}, {64999, QL_REFUSED},
    };
    ql_limit_cell cell = 0;
    for (size_t i = 0; i < QL_COUNT(lines); i++)
        assert_that(ql_limit_ask(&cell, &two_in_ten_seconds, lines[i].now_ms, false) == lines[i].allowance, "line %zu",
                    i);
}

TEST(a_limit_agrees_with_plain_counting_after_years_of_uptime)
{
    for (int round = 0; round < 200; round++) {
        struct ql_rule rule = {.action = QL_LIMIT, .amount = 1 + (uint32_t)roll(5), .period_ms = roll(3) * 50};
        ql_limit_cell cell = 0;
        uint64_t now_ms = roll(10) * 365 * 86400 * 1000;
        uint64_t start_ms = now_ms;
        uint32_t count = 0;
        for (int line = 0; line < 200; line++, now_ms += roll(20)) {
            if (rule.period_ms && now_ms - start_ms >= rule.period_ms) {
                start_ms = now_ms;
                count = 0;
            }
            bool shows = count++ < rule.amount;
            assert_int_equal(ql_limit_ask(&cell, &rule, now_ms, true) != QL_REFUSED, shows);
            assert_int_equal(ql_limit_ask(&cell, &rule, now_ms, false) != QL_REFUSED, shows);
        }
    }
}

TEST(a_thread_with_an_older_time_does_not_reopen_a_limit)
{
    ql_limit_cell cell = 0;
    ql_limit_ask(&cell, &two_in_ten_seconds, 50000, false);
    ql_limit_ask(&cell, &two_in_ten_seconds, 49999, false);
    assert_int_equal(ql_limit_ask(&cell, &two_in_ten_seconds, 10, false), QL_REFUSED);
}

TEST(a_used_up_limit_is_only_read)
{
    const struct ql_rule once = {.action = QL_LIMIT, .amount = 1};
    ql_limit_cell cell = 0;
    ql_limit_ask(&cell, &once, 0, false);
    ql_limit_ask(&cell, &once, 0, false);
    uint64_t before = cell;
    assert_int_equal(ql_limit_ask(&cell, &once, UINT64_MAX, false), QL_REFUSED);
    assert_true(cell == before);
}

TEST(keys_whose_period_is_over_make_room)
{
    enum { SIZE = 16 };
    struct ql_limit_entry table[SIZE] = {0};
    for (uint64_t key = 1; key <= SIZE; key++)
        ql_limit_ask(ql_limit_find(table, SIZE, key * SIZE, 0), &two_in_ten_seconds, 0, false);
    assert_null(ql_limit_find(table, SIZE, 7, 9999));
    assert_non_null(ql_limit_find(table, SIZE, SIZE, 9999));
    ql_limit_cell *cell = ql_limit_find(table, SIZE, 7, 10000);
    assert_non_null(cell);
    assert_int_equal(ql_limit_ask(cell, &two_in_ten_seconds, 10000, false), QL_ALLOWED);
    assert_ptr_equal(ql_limit_find(table, SIZE, 7, 10001), cell);
}

enum { THREADS = 4, KEYS = 50, LINES_PER_KEY = 1000, TABLE_SIZE = 256 };

struct race {
    struct ql_rule rule;
    pthread_barrier_t start;
    struct ql_limit_entry table[TABLE_SIZE];
    atomic_uint shown;
};

static void *take_part(void *argument)
{
    struct race *race = argument;
    pthread_barrier_wait(&race->start);
    for (uint64_t line = 0; line < (uint64_t)KEYS * LINES_PER_KEY; line++) {
        ql_limit_cell *cell = ql_limit_find(race->table, TABLE_SIZE, 1 + line % KEYS * 64, 5);
        race->shown += !cell || ql_limit_ask(cell, &race->rule, 5, false) != QL_REFUSED;
    }
    return NULL;
}

static unsigned shown_in_a_race(struct ql_rule rule)
{
    struct race race = {.rule = rule};
    pthread_t threads[THREADS];
    pthread_barrier_init(&race.start, NULL, THREADS);
    for (size_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, take_part, &race), 0);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    pthread_barrier_destroy(&race.start);
    return race.shown;
}

TEST(racing_threads_show_exactly_the_amount)
{
    assert_int_equal(shown_in_a_race((struct ql_rule){.action = QL_LIMIT, .amount = 1}), KEYS);
    assert_int_equal(shown_in_a_race((struct ql_rule){.action = QL_LIMIT, .amount = 3000, .period_ms = 9}),
                     KEYS * 3000);
    assert_int_equal(shown_in_a_race((struct ql_rule){.action = QL_EVERY, .amount = 10}),
                     KEYS * LINES_PER_KEY * THREADS / 10);
}

static bool same_shape(const char *a, const char *b)
{
    return ql_shape_of(ql_span_of(a), &ql_no_prefix).hash == ql_shape_of(ql_span_of(b), &ql_no_prefix).hash;
}

TEST(a_shape_masks_numbers_and_addresses)
{
    assert_true(same_shape("step 9 loss 0.5", "step 10 loss -1.25e-07"));
    assert_true(same_shape("lr 1e5", "lr 0.001"));
    assert_true(same_shape("at 0x7f3a, 0XFF", "at 0xdeadbeef, 0x0"));
    assert_true(same_shape("commit 9f86d081", "commit 12345678"));
    assert_true(same_shape("gpu0:   7%", "gpu12: 100%"));
    assert_true(same_shape("from 10.0.0.1:80", "from 192.168.10.20:8080"));
    assert_true(same_shape("job 123e4567-e89b-12d3-a456-426614174000", "job f47ac10b-58cc-4372-abcd-0e02b2c3d479"));
}

TEST(a_shape_keeps_words_apart)
{
    assert_false(same_shape("loss 0.5", "loss nan"));
    assert_false(same_shape("bad face", "bad cafe"));
    assert_false(same_shape("1 2", "1"));
    assert_false(same_shape("a b", "ab"));
    assert_false(same_shape("layer2d", "layer2e"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_period_starts_at_its_first_line),
        cmocka_unit_test(a_limit_agrees_with_plain_counting_after_years_of_uptime),
        cmocka_unit_test(a_thread_with_an_older_time_does_not_reopen_a_limit),
        cmocka_unit_test(a_used_up_limit_is_only_read),
        cmocka_unit_test(keys_whose_period_is_over_make_room),
        cmocka_unit_test(racing_threads_show_exactly_the_amount),
        cmocka_unit_test(a_shape_masks_numbers_and_addresses),
        cmocka_unit_test(a_shape_keeps_words_apart),
    };
    return cmocka_run_group_tests_name("limit", tests, NULL, NULL);
}
