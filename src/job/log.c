#include "job/log.h"

#include <unistd.h>

#include "base/hash.h"
#include "job/keys.h"
#include "job/run.h"
#include "sys/os.h"
#include "sys/process.h"

static ql_log traits_of(const struct ql_destination *destination)
{
    bool may_be_data = !destination->is_terminal && destination->identity != ql_run.inherited.numbers.own_stdout;
    return (destination->is_terminal ? QL_LOG_IS_TERMINAL : 0) | (destination->is_null ? QL_LOG_IS_DISCARDED : 0) |
           (may_be_data ? QL_LOG_MAY_BE_DATA : 0);
}

static bool is_in_batch_job(int pid)
{
    struct ql_arena arena = ql_arena_on(&ql_os);
    const char *const *environment = ql_process_strings(pid, "environ", &arena);
    bool is_in_job = environment && ql_batch_job_key(environment) == ql_run.inherited.numbers.batch_job;
    ql_arena_release(&arena);
    return is_in_job;
}

/* A batch script is the topmost process with the job's variables. In a container, pid 1 has the log's pipe. */
uint64_t ql_find_job_stdout(void)
{
    struct ql_destination out;
    if (!ql_destination_of(STDOUT_FILENO, &out) || out.is_terminal || out.identity == ql_identity_of_fd(STDERR_FILENO))
        return 0;
    if (!ql_run.inherited.numbers.batch_job)
        return out.is_pipe ? ql_identity_of_pid_fd(1, STDOUT_FILENO) : 0;
    int script = ql_pid();
    struct ql_process parent;
    for (int pid = script; ql_process_to_parent(&pid, &parent) && is_in_batch_job(pid);)
        script = pid;
    /* The first process of a step writes to srun, whose own stdout may be any file. */
    return ql_is_in_slurm_step(ql_run.environment) ? 0 : ql_identity_of_pid_fd(script, STDOUT_FILENO);
}

ql_log ql_log_at(const struct ql_destination *destination)
{
    /* A seccomp filter may kill the process for calling statx. */
    uint64_t birth = ql_has_seccomp_filter() ? 0 : ql_birth_time_of(destination);
    return ql_log_named(ql_hash_number(destination->identity, birth)) | traits_of(destination);
}

ql_log ql_log_of(const struct ql_destination *destination)
{
    struct ql_known_stream known = ql_inherited_stream(&ql_run.inherited, destination->identity);
    if (!known.roles || destination->is_null)
        return ql_log_at(destination);
    return known.roles & QL_SERVES_FORWARDER ? (ql_log)known.log
                                             : ql_log_id((ql_log)known.log) | traits_of(destination);
}
