#include "job/keys.h"

#include "base/calendar.h"
#include "base/hash.h"
#include "job/environment.h"
#include "sys/clock.h"
#include "sys/os.h"
#include "sys/process.h"

enum { MAX_START_SPREAD_SECONDS = 600 };
/* Batch scripts and interactive steps have step ids from here on. Some Slurm versions print them as negative. */
static const uint64_t first_special_step = 0xfffffff0;

uint64_t ql_hash_variables(const char *const *environment, const char *names)
{
    uint64_t hash = 0;
    for (ql_span rest = ql_span_of(names); rest.length;)
        hash = ql_hash_span(hash, ql_span_of(ql_env_find(environment, ql_span_split(&rest, ' '))));
    return hash | 1;
}

uint64_t ql_batch_job_key(const char *const *environment)
{
    if (ql_variable(environment, "FLUX_JOB_ID").length || ql_variable(environment, "FLUX_ENCLOSING_ID").length)
        return ql_hash_variables(environment, "FLUX_JOB_ID FLUX_ENCLOSING_ID");
    if (ql_variable(environment, "SLURM_JOB_ID").length)
        return ql_hash_variables(environment, "SLURM_JOB_ID SLURM_RESTART_COUNT");
    if (ql_variable(environment, "PBS_JOBID").length || ql_variable(environment, "LSB_JOBID").length ||
        ql_variable(environment, "SGE_TASK_ID").length)
        return ql_hash_variables(environment, "PBS_JOBID PBS_ARRAY_INDEX LSB_JOBID LSB_JOBINDEX JOB_ID SGE_TASK_ID");
    return 0;
}

/* A job that a rank submits inherits that rank's variables, so the batch job is part of every key. */
static struct ql_job job_of(const char *const *environment, uint64_t hash, uint64_t earliest_ns)
{
    return (struct ql_job){.key = ql_hash_number(ql_batch_job_key(environment), hash) | 1, .earliest_ns = earliest_ns};
}

/* The age limit for a key made of a port or a pid, where the job's start time is unknown. */
static uint64_t reuse_cutoff_ns(void)
{
    return ql_wall_ns() - (uint64_t)MAX_START_SPREAD_SECONDS * QL_NS_PER_SECOND;
}

/* Up to version 4, Open MPI gives each job a random word. Later versions use the PMIx key. */
struct ql_job ql_open_mpi_job(const char *const *environment)
{
    if (!ql_variable(environment, "OMPI_MCA_ess_base_jobid").length)
        return (struct ql_job){0};
    bool is_unique = ql_variable(environment, "OMPI_MCA_orte_precondition_transports").length;
    return job_of(environment,
                  ql_hash_variables(environment, "OMPI_MCA_ess_base_jobid OMPI_MCA_orte_precondition_transports"),
                  is_unique ? 0 : reuse_cutoff_ns());
}

struct ql_job ql_pmix_job(const char *const *environment)
{
    /* Under `srun --mpi=pmix` the namespace only names the step, so leave the decision to ql_slurm_step_job. */
    ql_span name = ql_variable(environment, "PMIX_NAMESPACE");
    if (!name.length || ql_span_starts(name, "slurm.pmix."))
        return (struct ql_job){0};
    return job_of(environment, ql_hash_span(0, name), reuse_cutoff_ns());
}

static ql_span word_after(ql_span words, const char *flag)
{
    while (words.length && !ql_span_is(ql_span_split(&words, '\0'), flag))
        continue;
    return ql_span_split(&words, '\0');
}

/* MPICH sets no job id. The ranks' ancestor hydra_pmi_proxy has mpiexec's address on its command line. */
struct ql_job ql_hydra_job(const char *const *environment)
{
    if (ql_variable(environment, "I_MPI_HYDRA_UUID").length)
        return job_of(environment, ql_hash_variables(environment, "I_MPI_HYDRA_UUID"), 0);
    ql_span local_ranks = ql_variable(environment, "MPI_LOCALNRANKS");
    struct ql_process proxy;
    int pid = ql_pid();
    do {
        if (!local_ranks.length || !ql_process_to_parent(&pid, &proxy))
            return (struct ql_job){0};
    } while (strcmp(proxy.name, "hydra_pmi_proxy") != 0);
    struct ql_arena arena = ql_arena_on(&ql_os);
    ql_span address = word_after(ql_process_file(pid, "cmdline", &arena), "--control-port");
    uint64_t hash = ql_hash_span(0, address);
    bool spans_machines = address.length && !ql_span_equal(local_ranks, ql_variable(environment, "PMI_SIZE"));
    ql_arena_release(&arena);
    if (spans_machines)
        return job_of(environment, hash, reuse_cutoff_ns());
    return job_of(environment, ql_hash_number(ql_hash_number(hash, (uint64_t)pid), proxy.start_ticks), 0);
}

/* The batch key has Flux's job id. The id is unique only within an instance, which the path identifies. */
struct ql_job ql_flux_job(const char *const *environment)
{
    if (!ql_variable(environment, "FLUX_TASK_RANK").length)
        return (struct ql_job){0};
    return job_of(environment, ql_hash_variables(environment, "FLUX_JOB_ID_PATH"), 0);
}

struct ql_job ql_pals_job(const char *const *environment)
{
    if (!ql_variable(environment, "PALS_APID").length)
        return (struct ql_job){0};
    return job_of(environment, ql_hash_variables(environment, "PALS_APID"), 0);
}

bool ql_is_in_slurm_step(const char *const *environment)
{
    uint64_t step;
    return ql_span_to_number(ql_variable(environment, "SLURM_STEP_ID"), &step) && step < first_special_step;
}

static bool has_controlling_terminal(void)
{
    struct ql_process own;
    return ql_process_read(ql_pid(), &own) && own.has_terminal;
}

struct ql_job ql_slurm_step_job(const char *const *environment)
{
    ql_span tasks = ql_variable(environment, "SLURM_STEP_NUM_TASKS");
    if (!ql_variable(environment, "SLURM_JOB_ID").length || !ql_is_in_slurm_step(environment) || ql_span_is(tasks, "1"))
        return (struct ql_job){0};
    /* Commands typed into `srun --pty` are separate runs. Steps started there inherit the port but no terminal. */
    if (ql_variable(environment, "SLURM_PTY_PORT").length && (!tasks.length || has_controlling_terminal()))
        return (struct ql_job){0};
    /* A reinstalled cluster numbers its jobs from 1 again, so include srun's random port. */
    return job_of(environment, ql_hash_variables(environment, "SLURM_CLUSTER_NAME SLURM_STEP_ID SLURM_SRUN_COMM_PORT"),
                  0);
}

/* The start time, rounded down, of the nearest ancestor without a rank's variables. */
static uint64_t start_of_torchrun(void)
{
    struct ql_arena arena = ql_arena_on(&ql_os);
    struct ql_process process;
    bool is_found = false;
    for (int pid = ql_pid(); !is_found && ql_process_to_parent(&pid, &process);)
        is_found = !ql_span_contains(ql_process_file(pid, "environ", &arena), "TORCHELASTIC_RUN_ID=");
    ql_arena_release(&arena);
    if (!is_found)
        return reuse_cutoff_ns();
    return ql_wall_ns() - (ql_ticks_since_boot() + 1 - process.start_ticks) * (QL_NS_PER_SECOND / QL_TICKS_PER_SECOND);
}

struct ql_job ql_torchrun_job(const char *const *environment)
{
    ql_span id = ql_variable(environment, "TORCHELASTIC_RUN_ID");
    ql_span machines = ql_variable(environment, "GROUP_WORLD_SIZE");
    bool may_span_machines = machines.length ? !ql_span_is(machines, "1") : !ql_span_is(id, "none");
    /* Each torchrun makes a directory with a random name: .../ID_RANDOM/attempt_0/RANK/error.json. */
    ql_span rank_directory = ql_span_directory(ql_variable(environment, "TORCHELASTIC_ERROR_FILE"));
    ql_span attempt = ql_span_directory(ql_span_first(rank_directory, rank_directory.length - 1));
    uint64_t local_key = ql_span_contains(attempt, "attempt_") ? ql_hash_span(0, attempt) : 0;
    if (local_key && !(id.length && may_span_machines))
        return job_of(environment, local_key, 0);
    if (!id.length || (!machines.length && !may_span_machines))
        return (struct ql_job){0};
    /*
     * The next job may have identical variables. But no rank starts before every machine's torchrun has, so this job's
     * folder is newer than this machine's torchrun, and the previous job's folder is older.
     */
    uint64_t hash =
        ql_hash_variables(environment, "TORCHELASTIC_RUN_ID TORCHELASTIC_RESTART_COUNT MASTER_ADDR MASTER_PORT");
    struct ql_job job = job_of(environment, hash, start_of_torchrun());
    job.local_key = local_key;
    return job;
}
