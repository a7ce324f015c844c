#include "lifecycle/rank.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "base/hash.h"
#include "folder/folder.h"
#include "job/environment.h"
#include "job/routing.h"
#include "job/run.h"
#include "job/shells.h"
#include "process/streams.h"
#include "reading/label.h"
#include "shm/facts.h"
#include "shm/limits.h"
#include "sys/clock.h"
#include "sys/os.h"
#include "sys/process.h"

static struct ql_inherited_numbers *const numbers = &ql_run.inherited.numbers;

static uint64_t *output_of(int fd)
{
    return &numbers->outputs[fd == STDERR_FILENO];
}

/* The log of a launcher's ranks, given the launcher's own log. `launch` distinguishes each launch's output file. */
static ql_log routed(ql_log own, struct ql_routing routing, uint64_t launch)
{
    if (routing.target == QL_TO_OWN_STREAMS)
        return own;
    return (own & QL_LOG_IS_DATA) | (routing.target == QL_TO_ONE_FILE ? ql_log_named(launch) : QL_LOG_IS_PER_RANK);
}

/*
 * Reads the output of a launcher without the library from /proc. Its daemons discard their own output, so /dev/null
 * only means "may be data". Slurm's daemon shows no options, and under --label may give each task its own file.
 */
static ql_log output_of_launcher(int pid, struct ql_process process, int fd)
{
    if (strcmp(process.name, "slurmstepd") == 0 && ql_variable(ql_run.environment, "SLURM_LABELIO").length)
        return QL_LOG_IS_PER_RANK;
    int launcher;
    do
        launcher = pid;
    while (ql_process_to_parent(&pid, &process) && ql_is_launcher_program(ql_span_of(process.name)));
    struct ql_arena arena = ql_arena_on(&ql_os);
    const char *const *arguments = ql_process_strings(launcher, "cmdline", &arena);
    struct ql_routing routing = arguments ? ql_routing_of(arguments, ql_run.environment) : (struct ql_routing){0};
    ql_arena_release(&arena);
    uint64_t device = ql_device_of_pid_fd(launcher, fd);
    uint64_t launch = ql_hash_number(0, (uint64_t)launcher);
    ql_log own = ql_is_null_device(device) ? ql_log_named(launch) : QL_OWN_LOG;
    uint64_t out = ql_identity_of_pid_fd(launcher, STDOUT_FILENO);
    /* A daemon does not reveal where its launcher writes, and a stdout that differs from stderr may be data. */
    if (ql_is_null_device(device) ||
        (out != ql_identity_of_pid_fd(launcher, STDERR_FILENO) && out != numbers->own_stdout))
        own |= QL_LOG_MAY_BE_DATA;
    return routed(ql_is_terminal_device(device) ? QL_LOG_IS_TERMINAL : own, routing, launch);
}

/*
 * The process that gave a rank a pipe or a pty is assumed to forward the text. The exceptions are a shell, as in `rank
 * | tee rank1.log`, and a reader that the rank's own shell started, as in `exec > >(tee rank1.log)`.
 */
static bool is_forwarded(const struct ql_destination *destination, ql_log *log)
{
    int fd = destination->fd;
    bool is_controlling_terminal = destination->is_terminal && QL_SYSCALL(ioctl, fd, TIOCGSID, &(int){0}) == 0;
    if (destination->is_regular || destination->is_other_device || is_controlling_terminal)
        return false;
    struct ql_process provider = {0};
    int pid = ql_pid();
    do {
        if (ql_child_reads_pipe(pid, fd))
            return false;
    } while (ql_process_to_parent(&pid, &provider) && ql_identity_of_pid_fd(pid, fd) == destination->identity);
    if (ql_runs_shell(pid, &provider))
        return false;
    /* The pipe takes the parent's log, so a log's id travels through any chain of launchers and machines. */
    if (!ql_run_has(QL_IS_BELOW_LAUNCHER) && ql_is_launcher_program(ql_span_of(provider.name)))
        *log = output_of_launcher(pid, provider, fd);
    else if (numbers->version)
        *log = (ql_log)*output_of(fd) & ~(ql_log)QL_LOG_IS_DATA;
    else
        *log = (*log & QL_LOG_TRAITS) | QL_LOG_MAY_BE_DATA;
    if (*log & QL_LOG_IS_PER_RANK)
        *log = ql_log_id(ql_log_at(destination));
    return true;
}

void ql_register_streams(bool are_given_to_rank, bool are_own)
{
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
        struct ql_destination destination;
        if (!ql_destination_of(fd, &destination) || (*output_of(fd) & QL_LOG_IS_DATA))
            continue;
        struct ql_known_stream stream = ql_inherited_stream(&ql_run.inherited, destination.identity);
        ql_log log = ql_log_of(&destination);
        /* The rank's parent captures this output, so the output is data. */
        if (!stream.roles && !ql_run.is_new && ql_is_capture_file(&destination))
            continue;
        if (!stream.roles && are_given_to_rank && is_forwarded(&destination, &log))
            stream.roles = QL_SERVES_FORWARDER;
        stream.roles |= fd == STDOUT_FILENO ? QL_SERVES_STDOUT : QL_SERVES_STDERR;
        stream.log = are_own ? log & QL_LOG_TRAITS : log;
        ql_inherited_add_stream(&ql_run.inherited, stream);
    }
}

static bool is_known(int fd)
{
    return ql_inherited_stream(&ql_run.inherited, ql_identity_of_fd(fd)).roles;
}

static bool is_read_by_launcher(int fd, enum ql_launcher launcher)
{
    struct ql_destination destination;
    /* torchrun --tee tails its ranks' files; other launchers read pipes and terminals. */
    return ql_destination_of(fd, &destination) && !is_known(fd) &&
           (destination.is_regular ? launcher == QL_TORCHRUN : !destination.is_other_device);
}

void ql_become_rank(enum ql_launcher launcher)
{
    /* In a wrapper script that exports a launcher's variable, the output of $(...) is still data. */
    if (!ql_run_has(QL_IS_BELOW_LAUNCHER) && !is_known(STDOUT_FILENO) && ql_shell_substitutes(STDOUT_FILENO))
        return;
    if (ql_shared_is_mapped() &&
        (is_read_by_launcher(STDOUT_FILENO, launcher) || is_read_by_launcher(STDERR_FILENO, launcher)))
        ql_fact_add(launcher == QL_TORCHRUN ? QL_PID_OF_TORCHRUN : QL_PID_OF_LAUNCHER,
                    (uint64_t)QL_SYSCALL(getppid, 0));
    ql_register_streams(true, false);
}

/* RANK alone does not prove a job: the variable may be a hyperparameter, as in a sweep over LoRA ranks. */
static bool is_in_job(struct ql_launch launch, const char *const *environment)
{
    uint64_t size;
    return launch.launcher || launch.has_local_rank ||
           (ql_span_to_number(ql_variable(environment, "WORLD_SIZE"), &size) && size > 1 && numbers->rank < size);
}

void ql_join_job(struct ql_launch launch, const char *const *environment)
{
    if (launch.launcher) {
        /*
         * A line must be merged in one place only. A launcher that merged lines which its ranks had merged already
         * would mistake a rank's second copy for its first. So under a launcher that labels lines, each rank is its own
         * job.
         */
        uint64_t task = ql_run_has(QL_LAUNCHER_MERGES) ? numbers->rank + 1 : 0;
        numbers->launch = ql_hash_number(ql_hash_number(numbers->launch, launch.key), task);
    }
    if (!is_in_job(launch, environment)) {
        numbers->job = launch.has_new_number ? 0 : numbers->job;
        return;
    }
    uint64_t job = ql_hash_number(numbers->launch, ql_hash_variables(environment, "MASTER_PORT WORLD_SIZE PMI_SIZE"));
    /* Without a launch key, the low bits count starts: a rank's second start belongs to the second job. */
    job &= ~(uint64_t)UINT16_MAX;
    if (launch.has_new_number || job != (numbers->job & ~(uint64_t)UINT16_MAX))
        numbers->job = job | (launch.key ? 1 : (uint16_t)ql_count_up(ql_hash_number(job, numbers->rank)));
}

static bool is_data(int fd, const struct ql_destination *destination)
{
    uint64_t roles = ql_inherited_stream(&ql_run.inherited, destination->identity).roles;
    if (roles)
        return roles & QL_SERVES_SUBSTITUTION;
    bool is_log = ql_fd_classify(fd) & QL_FD_LOG;
    /* Do not cache the class: the host may still replace the descriptor where no hook sees the change. */
    ql_fd_invalidate(fd);
    return !is_log;
}

static void describe_outputs(void)
{
    struct ql_destination out;
    struct ql_destination err;
    bool has_out = ql_destination_of(STDOUT_FILENO, &out);
    bool has_err = ql_destination_of(STDERR_FILENO, &err);
    ql_log data = !has_out || is_data(STDOUT_FILENO, &out) ? QL_LOG_IS_DATA : 0;
    ql_log errors = has_err ? ql_log_for_writing(&err) : QL_LOG_IS_DISCARDED;
    if (ql_log_id(errors) != ql_log_id((ql_log)*output_of(STDERR_FILENO)))
        numbers->log_opener = (uint64_t)ql_run.pid;
    /* Data gets no log id, so that most processes leave the inherited state unchanged. */
    *output_of(STDOUT_FILENO) = data ? data : ql_log_for_writing(&out);
    if (has_out && has_err && out.identity == err.identity)
        *output_of(STDOUT_FILENO) &= ~(uint64_t)QL_LOG_MAY_BE_DATA;
    *output_of(STDERR_FILENO) = errors | (has_out && has_err && out.identity == err.identity ? data : 0);
}

void ql_prepare_for_ranks(bool is_rank)
{
    const char *const *command = ql_launcher_command(ql_run.arguments);
    /* Helpers between a known launcher and its ranks keep the launcher's outputs. srun may start such helpers too. */
    if (is_rank && !command)
        numbers->flags &= ~(uint64_t)(QL_IS_BELOW_LAUNCHER | QL_LAUNCHER_MERGES);
    if (!ql_run_has(QL_IS_BELOW_LAUNCHER))
        describe_outputs();
    if (command) {
        struct ql_routing routing = ql_routing_of(command, ql_run.environment);
        uint64_t launch = ql_hash_number(0, ql_wall_ns());
        for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
            *output_of(fd) = routed((ql_log)*output_of(fd), routing, launch);
        ql_run.labels_lines = routing.labels_lines && routing.target == QL_TO_OWN_STREAMS;
        numbers->flags |= QL_IS_BELOW_LAUNCHER | (ql_run.labels_lines ? QL_LAUNCHER_MERGES : 0);
        ql_folder_expect_other_machines();
    } else if (!ql_variable(ql_run.environment, "TORCHELASTIC_RUN_ID").length) {
        ql_labels_add_form(ql_torchrun_label(ql_run.arguments, ql_run.environment, ql_run.host, &ql_run.arena));
    }
}
