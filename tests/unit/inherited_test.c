/* What a process learns from those that started it: its run, its rank and its job. */
#include "job/launchers.h"
#include "job/routing.h"
#include "job/shells.h"
#include "job/tools.h"
#include "unit/support/unit.h"

TEST(the_inherited_state_survives_the_environment)
{
    struct ql_arena arena = ql_arena_on(&heap_platform);
    struct ql_inherited inherited = {.directory = "/a b/caf\xe9.1", .found_rules = "/x:y/f.rules"};
    struct ql_inherited read;
    memset(&inherited.numbers, 0xff, sizeof inherited.numbers);
    inherited.numbers.rank = 0;
    assert_true(ql_inherited_decode(&read, ql_inherited_encode(&inherited, &arena).bytes, &arena));
    assert_memory_equal(&read.numbers, &inherited.numbers, sizeof read.numbers);
    assert_string_equal(read.directory, inherited.directory);
    assert_string_equal(read.found_rules, inherited.found_rules);
    ql_arena_release(&arena);
}

TEST(a_damaged_state_is_refused)
{
    struct ql_arena arena = ql_arena_on(&heap_platform);
    struct ql_inherited inherited = {.numbers.id = 7, .directory = "/work", .found_rules = ""};
    ql_span encoded = ql_inherited_encode(&inherited, &arena);
    for (size_t length = 0; length < encoded.length; length++)
        assert_false(ql_inherited_decode(&inherited, ql_arena_copy(&arena, ql_span_first(encoded, length)), &arena));
    assert_false(ql_inherited_decode(&inherited, ql_arena_join(&arena, QL_SPAN("9"), encoded), &arena));
    assert_false(ql_inherited_decode(&inherited, NULL, &arena));
    ql_arena_release(&arena);
}

TEST(a_streams_roles_add_up_and_the_oldest_stream_makes_room)
{
    struct ql_inherited inherited = {0};
    ql_inherited_add_stream(&inherited, (struct ql_known_stream){100, .roles = QL_SERVES_STDOUT});
    for (uint64_t identity = 1; identity < QL_MAX_KNOWN_STREAMS; identity++)
        ql_inherited_add_stream(&inherited, (struct ql_known_stream){identity, .roles = QL_SERVES_STDOUT});
    ql_inherited_add_stream(&inherited, (struct ql_known_stream){100, .roles = QL_SERVES_STDERR});
    ql_inherited_add_stream(&inherited, (struct ql_known_stream){200, .roles = QL_SERVES_STDERR});
    assert_int_equal(ql_inherited_stream(&inherited, 100).roles, QL_SERVES_STDOUT | QL_SERVES_STDERR);
    assert_int_equal(ql_inherited_stream(&inherited, 200).roles, QL_SERVES_STDERR);
    assert_int_equal(ql_inherited_stream(&inherited, 2).roles, QL_SERVES_STDOUT);
    assert_int_equal(ql_inherited_stream(&inherited, 1).roles, 0);
}

TEST(a_launcher_is_known_by_a_new_or_changed_variable)
{
    const char *const signs[][2] = {
        {"TORCHELASTIC_ERROR_FILE=/a", "TORCHELASTIC_ERROR_FILE=/b"},
        {"OMPI_COMM_WORLD_RANK=0", "OMPI_COMM_WORLD_RANK=1"},
        {"PMIX_RANK=0", "PMIX_RANK=1"},
        {"PMI_RANK=0", "PMI_RANK=1"},
        {"FLUX_TASK_RANK=0", "FLUX_TASK_RANK=1"},
        {"PALS_RANKID=0", "PALS_RANKID=1"},
        {"HOROVOD_RANK=0", "HOROVOD_RANK=1"},
        {"SLURM_STEP_ID=0", "SLURM_STEP_ID=1"},
    };
    for (size_t i = 0; i < QL_COUNT(signs); i++) {
        struct ql_inherited_numbers numbers = {0};
        enum ql_launcher launcher = i ? QL_OTHER_LAUNCHER : QL_TORCHRUN;
        assert_int_equal(ql_detect_launcher(&numbers, STRINGS(signs[i][0])).launcher, launcher);
        assert_int_equal(ql_detect_launcher(&numbers, STRINGS(signs[i][0])).launcher, QL_NO_LAUNCHER);
        assert_int_equal(ql_detect_launcher(&numbers, STRINGS(signs[i][1])).launcher, launcher);
        assert_int_equal(ql_detect_launcher(&numbers, STRINGS("RANK=4", "SLURM_PROCID=4")).launcher, QL_NO_LAUNCHER);
    }
}

static uint64_t rank_in(struct ql_inherited_numbers *numbers, const char *const *environment)
{
    ql_detect_launcher(numbers, environment);
    return numbers->rank;
}

TEST(the_rank_comes_from_the_variable_that_changed_last)
{
    struct ql_inherited_numbers numbers = {0};
    assert_int_equal(rank_in(&numbers, STRINGS("HOME=/")), 0);
    assert_int_equal(rank_in(&numbers, STRINGS("RANK=9")), 9);
    assert_int_equal(rank_in(&numbers, STRINGS("RANK=9", "SLURM_PROCID=1")), 1);
    assert_int_equal(rank_in(&numbers, STRINGS("RANK=9", "SLURM_PROCID=1")), 1);
    assert_int_equal(rank_in(&numbers, STRINGS("RANK=5", "SLURM_PROCID=1")), 5);
    assert_int_equal(rank_in(&numbers, STRINGS("RANK=gold", "SLURM_PROCID=1")), 5);
}

TEST(ties_between_rank_variables_go_in_a_fixed_order)
{
    const char *const *all =
        STRINGS("RANK=1", "HOROVOD_RANK=2", "OMPI_COMM_WORLD_RANK=3", "PMIX_RANK=4", "PMI_RANK=5", "SLURM_PROCID=6");
    for (size_t i = 0; all[i]; i++)
        assert_int_equal(rank_in(&(struct ql_inherited_numbers){0}, all + i), i + 1);
}

#define KEY(...) (ql_job_of(STRINGS(__VA_ARGS__)).key)

TEST(the_tasks_of_one_slurm_step_share_a_key)
{
    uint64_t key = KEY("SLURM_JOB_ID=7", "SLURM_STEP_ID=0", "SLURM_PROCID=0", "SLURMD_NODENAME=a");
    assert_true(key && key == KEY("SLURM_JOB_ID=7", "SLURM_STEP_ID=0", "SLURM_PROCID=9", "SLURMD_NODENAME=b"));
    assert_true(key != KEY("SLURM_JOB_ID=8", "SLURM_STEP_ID=0"));
    assert_true(key != KEY("SLURM_JOB_ID=7", "SLURM_STEP_ID=1"));
    assert_true(key != KEY("SLURM_JOB_ID=7", "SLURM_STEP_ID=0", "SLURM_RESTART_COUNT=1"));
}

TEST(a_batch_script_an_interactive_step_and_a_plain_process_have_no_key)
{
    assert_true(KEY("SLURM_JOB_ID=7") == 0);
    assert_true(KEY("SLURM_JOB_ID=7", "SLURM_STEP_ID=0", "SLURM_PTY_PORT=4000") == 0);
    assert_true(KEY("RANK=1", "WORLD_SIZE=2") == 0);
}

TEST(the_ranks_of_one_mpirun_share_a_key_inside_an_allocation_too)
{
    uint64_t key = KEY("PMIX_NAMESPACE=n1", "PMIX_RANK=0", "SLURM_JOB_ID=7");
    assert_true(key && key == KEY("PMIX_NAMESPACE=n1", "PMIX_RANK=1", "SLURM_JOB_ID=7", "SLURM_STEP_ID=0"));
    assert_true(key != KEY("PMIX_NAMESPACE=n2", "PMIX_RANK=0", "SLURM_JOB_ID=7"));
}

TEST(the_ranks_of_one_torchrun_attempt_share_a_key)
{
    uint64_t key = KEY("TORCHELASTIC_RUN_ID=a", "TORCHELASTIC_RESTART_COUNT=0", "RANK=0");
    assert_true(key && key == KEY("TORCHELASTIC_RUN_ID=a", "TORCHELASTIC_RESTART_COUNT=0", "RANK=1"));
    assert_true(key != KEY("TORCHELASTIC_RUN_ID=a", "TORCHELASTIC_RESTART_COUNT=1"));

    key = KEY("TORCHELASTIC_RUN_ID=none", "TORCHELASTIC_ERROR_FILE=/t/a/attempt_0/0/error.json");
    assert_true(key && key == KEY("TORCHELASTIC_RUN_ID=none", "TORCHELASTIC_ERROR_FILE=/t/a/attempt_0/1/error.json"));
    assert_true(key != KEY("TORCHELASTIC_RUN_ID=none", "TORCHELASTIC_ERROR_FILE=/t/b/attempt_0/0/error.json"));
    assert_true(KEY("TORCHELASTIC_RUN_ID=none", "TORCHELASTIC_ERROR_FILE=/error.json") == 0);
}

TEST(programs_that_forward_lines_go_by_their_whole_name)
{
    for (const char *const *name = STRINGS("tee", "cat", "tail", "grep", "less"); *name; name++)
        assert_true(ql_is_forwarding_program(ql_span_of(*name)));
    assert_false(ql_is_forwarding_program(QL_SPAN("catalog")));
    assert_true(ql_is_launcher_program(QL_SPAN("mpirun.openmpi")));
    assert_true(ql_is_launcher_program(QL_SPAN("srun")));
    assert_true(ql_is_launcher_program(QL_SPAN("hydra_bstrap_pr")));
    assert_false(ql_is_launcher_program(QL_SPAN("hydra")));
    assert_false(ql_is_launcher_program(QL_SPAN("python3.11")));
}

#define INTERACTIVE(reads_terminal, ...) ql_is_interactive_shell(STRINGS(__VA_ARGS__), reads_terminal)

TEST(a_shell_is_interactive_as_it_would_itself_decide)
{
    assert_true(INTERACTIVE(true, "/bin/bash"));
    assert_true(INTERACTIVE(true, "-zsh"));
    assert_true(INTERACTIVE(true, "bash", "--rcfile", "rc", "-o", "vi", "-l"));
    assert_true(INTERACTIVE(true, "bash", "--norc"));
    assert_true(INTERACTIVE(false, "sh", "-li"));
    assert_false(INTERACTIVE(false, "bash", "--login"));
    assert_false(INTERACTIVE(true, "bash", "-e", "job.sh"));
    assert_false(INTERACTIVE(true, "bash", "-lc", "python -i"));
    assert_false(INTERACTIVE(true, "python", "-i"));
    assert_false(ql_is_interactive_shell((const char *const[]){NULL}, true));
}

static struct ql_routing routing_of(const char *command, const char *variable)
{
    char buffer[200];
    const char *words[20] = {0};
    (void)snprintf(buffer, sizeof buffer, "%s", command);
    for (size_t i = 0; (words[i] = strtok(i ? NULL : buffer, " ")); i++)
        continue;
    return ql_routing_of(ql_launcher_command(words), STRINGS(variable));
}

TEST(only_the_launchers_own_options_label_lines)
{
    for (const char *const *command = STRINGS("srun -n 4 -l app", "srun -ul app", "srun --label app",
                                              "mpirun --mca a b --tag-output app", "mpirun --output timestamp,TAG app",
                                              "mpiexec.hydra --prepend-rank app", "flux run --label-io app");
         *command; command++)
        assert_that(routing_of(*command, "A=1").labels_lines && !routing_of(*command, "A=1").target, "%s", *command);
    assert_true(routing_of("/bin/srun app", "SLURM_LABELIO=1").labels_lines);
    assert_false(routing_of("srun app", "SLURM_LABELIO=0").labels_lines);
    assert_false(routing_of("srun -n4 app -l", "A=1").labels_lines);
    assert_false(routing_of("srun -Jlong app", "A=1").labels_lines);
    assert_false(routing_of("srun -u python fit.py --label", "A=1").labels_lines);
}

TEST(a_launchers_options_say_where_its_ranks_output_goes)
{
    const char *const *commands[] = {
        [QL_TO_OWN_STREAMS] = STRINGS("srun -n2 app -o x%t", "srun --overlap --export=ALL app",
                                      "mpirun --oversubscribe app", "mpiexec -env A 1 app", "flux run -opmi=none app"),
        [QL_TO_ONE_FILE] = STRINGS("srun -o job.log app", "srun --output=%x-%j.out app", "srun -e err app",
                                   "mpiexec -outfile-pattern all app", "flux run --output=all app"),
        [QL_TO_FILE_PER_RANK] = STRINGS(
            "srun -ulof%2t app", "srun --out f%t -e all app", "mpirun --output-filename d app",
            "mpirun --output tag,dir=d app", "prterun --output=file=f:nocopy app", "mpirun --output-directory d app",
            "mpiexec.hydra -outfile f%r app", "mpiexec -errfile-pattern=f%r app", "flux run --output={{task.id}} app",
            "python3 /bin/horovodrun --output-filename d app"),
    };
    for (size_t target = 0; target < QL_COUNT(commands); target++)
        for (const char *const *command = commands[target]; *command; command++)
            assert_that(routing_of(*command, "A=1").target == target, "%s", *command);
    assert_int_equal(routing_of("srun app", "SRUN_OUTPUT=f%t").target, QL_TO_FILE_PER_RANK);
}

TEST(other_launchers_name_their_job_in_a_variable)
{
    assert_true(KEY("I_MPI_HYDRA_UUID=a", "PMI_RANK=0") == KEY("I_MPI_HYDRA_UUID=a", "PMI_RANK=1"));
    assert_true(KEY("I_MPI_HYDRA_UUID=a", "PMI_RANK=0") != KEY("I_MPI_HYDRA_UUID=b", "PMI_RANK=0"));
    assert_true(KEY("FLUX_JOB_ID=a", "FLUX_TASK_RANK=0") == KEY("FLUX_JOB_ID=a", "FLUX_TASK_RANK=1"));
    assert_true(KEY("FLUX_JOB_ID=a", "FLUX_TASK_RANK=0") != KEY("FLUX_JOB_ID=b", "FLUX_TASK_RANK=0"));
    assert_true(KEY("PALS_APID=a", "PALS_RANKID=0") == KEY("PALS_APID=a", "PALS_RANKID=1"));
    assert_true(KEY("PALS_APID=a", "PALS_RANKID=0") != KEY("PALS_APID=b", "PALS_RANKID=0"));
    assert_true(KEY("FLUX_ENCLOSING_ID=a") == 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_launchers_own_options_label_lines),
        cmocka_unit_test(a_launchers_options_say_where_its_ranks_output_goes),
        cmocka_unit_test(other_launchers_name_their_job_in_a_variable),
        cmocka_unit_test(the_inherited_state_survives_the_environment),
        cmocka_unit_test(a_damaged_state_is_refused),
        cmocka_unit_test(a_streams_roles_add_up_and_the_oldest_stream_makes_room),
        cmocka_unit_test(a_launcher_is_known_by_a_new_or_changed_variable),
        cmocka_unit_test(the_rank_comes_from_the_variable_that_changed_last),
        cmocka_unit_test(ties_between_rank_variables_go_in_a_fixed_order),
        cmocka_unit_test(the_tasks_of_one_slurm_step_share_a_key),
        cmocka_unit_test(a_batch_script_an_interactive_step_and_a_plain_process_have_no_key),
        cmocka_unit_test(the_ranks_of_one_mpirun_share_a_key_inside_an_allocation_too),
        cmocka_unit_test(the_ranks_of_one_torchrun_attempt_share_a_key),
        cmocka_unit_test(programs_that_forward_lines_go_by_their_whole_name),
        cmocka_unit_test(a_shell_is_interactive_as_it_would_itself_decide),
    };
    return cmocka_run_group_tests_name("inherited", tests, NULL, NULL);
}
