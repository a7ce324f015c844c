/* All that a test of whole programs needs.
 *
 *     static void a_dropped_line_is_hidden(void **state)
 *     {
 *         process *p = RUN_PRELOADED(.argv = ARGS("echo", "noise"), .rules = "drop noise");
 *         expect_exit(p, 0);
 *         expect_text(p->out, "");
 *     }
 *     ...
 *     const struct CMUnitTest tests[] = {TEST(a_dropped_line_is_hidden)};
 *     return RUN_TESTS(tests);
 */
#ifndef TESTS_SUPPORT_SUPPORT_H
#define TESTS_SUPPORT_SUPPORT_H

#include "support/expect.h"
#include "support/files.h"
#include "support/process.h"
#include "support/scratch.h"
#include "support/world.h"

/* cmocka hands every test a state, which these tests keep in their scratch folder instead. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

/* A test whose working directory is a fresh, empty folder. Its files, memory and processes go when it ends. */
#define TEST(function) cmocka_unit_test_setup_teardown(function, enter_scratch, leave_scratch)

/* TEST_ONLY=GLOB in the environment chooses tests by name. */
#define RUN_TESTS(tests) (choose_tests(), cmocka_run_group_tests_name(__FILE__, tests, NULL, NULL))

#endif
