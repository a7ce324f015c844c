/*
 * The table of launchers. Each process compares the variables below with the hashes that its parent left.
 * A new or changed marker means that the launcher has just started the process as a rank. The rank number comes from
 * the rank variable that changed last. Ties go to the earliest row, and so does the job's key.
 * docs/contributing.md has the steps for adding a launcher.
 */
#include "job/launchers.h"

#include "base/hash.h"
#include "job/environment.h"

enum rank_scope {
    NO_RANK,
    LOCAL_RANK, /* any later number replaces it */
    JOB_RANK,
};

/* Rank 0 in a one-task step or a --pty shell is provisional, because the process may start its own ranks. */
static enum rank_scope scope_of_pmi_zero(const char *const *environment)
{
    return ql_is_in_slurm_step(environment) && !ql_slurm_step_job(environment).key ? LOCAL_RANK : JOB_RANK;
}

/* Slurm also sets SLURM_PROCID=0 for a batch script, which is not a rank. */
static enum rank_scope scope_of_slurm_zero(const char *const *environment)
{
    return ql_is_in_slurm_step(environment) ? scope_of_pmi_zero(environment) : NO_RANK;
}

static const struct launcher {
    char rank_variable[24];
    /* Blank-separated variables. The first must be one that only the launcher sets. */
    char markers[48];
    /* The blank-separated names of the launcher and its daemons, whose output counts as forwarded. */
    char programs[56];
    struct ql_job (*job)(const char *const *environment);
    enum rank_scope (*scope_of_zero)(const char *const *environment);
    bool is_local;    /* the rank variable counts from 0 on each machine */
    bool has_own_log; /* the launcher prints more than forwarded lines */
} launchers[] = {
    /* torchrun, accelerate and DeepSpeed set RANK. Users set it too, so it is not a marker. */
    {.rank_variable = "RANK"},
    {.rank_variable = "HOROVOD_RANK", .markers = "HOROVOD_RANK", .programs = "horovodrun"},
    {.rank_variable = "OMPI_COMM_WORLD_RANK",
     .markers = "OMPI_COMM_WORLD_RANK",
     .programs = "mpirun mpiexec orterun orted prterun prted prun",
     .job = ql_open_mpi_job},
    {.rank_variable = "PMIX_RANK", .markers = "PMIX_RANK", .job = ql_pmix_job, .scope_of_zero = scope_of_pmi_zero},
    /* MPICH's Hydra, without and with -pmi-port. `srun --mpi` also sets PMI_RANK or PMIX_RANK. */
    {.rank_variable = "PMI_RANK",
     .markers = "PMI_RANK",
     .programs = "hydra_pmi_proxy hydra_bstrap_proxy",
     .job = ql_hydra_job,
     .scope_of_zero = scope_of_pmi_zero},
    {.rank_variable = "PMI_ID", .markers = "PMI_ID PMI_PORT", .job = ql_hydra_job},
    /* The next two rows come from Flux's source and PALS's user guides. Neither launcher has been run. */
    {.rank_variable = "FLUX_TASK_RANK",
     .markers = "FLUX_TASK_RANK FLUX_JOB_ID",
     .programs = "flux-job flux-shell",
     .job = ql_flux_job},
    {.rank_variable = "PALS_RANKID", .markers = "PALS_RANKID PALS_APID", .programs = "aprun palsd", .job = ql_pals_job},
    {.rank_variable = "SLURM_PROCID",
     .markers = "SLURM_STEP_ID SLURM_JOB_ID",
     .programs = "srun slurmstepd",
     .job = ql_slurm_step_job,
     .scope_of_zero = scope_of_slurm_zero},
    {.markers = "TORCHELASTIC_ERROR_FILE", .job = ql_torchrun_job, .has_own_log = true},
    /* Lightning sets nothing else. */
    {.rank_variable = "LOCAL_RANK", .is_local = true},
};
_Static_assert(QL_COUNT(launchers) == QL_LAUNCHER_COUNT, "the inherited state has a place for each");

static bool is_new_or_changed(uint64_t *remembered, uint64_t hash)
{
    /* Half a hash is enough, and keeps the state short. */
    hash = hash ? (uint32_t)hash | 1 : 0;
    bool changed = hash && hash != *remembered;
    *remembered = hash;
    return changed;
}

static bool has_new_marker(struct ql_inherited_numbers *numbers, size_t row, const char *const *environment)
{
    ql_span markers = ql_span_of(launchers[row].markers);
    ql_span first = ql_span_split(&markers, ' ');
    bool is_set = first.length && ql_span_of(ql_env_find(environment, first)).length;
    return is_new_or_changed(&numbers->markers[row],
                             is_set ? ql_hash_variables(environment, launchers[row].markers) : 0);
}

static void apply_rank(struct ql_inherited_numbers *numbers, size_t row, ql_span value, enum rank_scope scope,
                       struct ql_launch *launch)
{
    uint64_t rank;
    bool is_set = value.length && scope != NO_RANK;
    if (!is_new_or_changed(&numbers->rank_variables[row], is_set ? ql_hash_span(0, value) : 0) ||
        !ql_span_to_number(value, &rank) || (launchers[row].is_local && (numbers->flags & QL_HAS_JOB_RANK)))
        return;
    launch->has_rank_variable = true;
    launch->has_local_rank |= launchers[row].is_local;
    launch->has_new_number |= rank != numbers->rank || !(numbers->flags & QL_IS_RANK);
    numbers->rank = rank;
    numbers->flags &= ~(uint64_t)QL_HAS_JOB_RANK;
    numbers->flags |= QL_IS_RANK | (scope == JOB_RANK ? QL_HAS_JOB_RANK : 0);
}

static enum rank_scope default_scope(size_t row)
{
    return launchers[row].is_local ? LOCAL_RANK : JOB_RANK;
}

struct ql_launch ql_detect_launcher(struct ql_inherited_numbers *numbers, const char *const *environment)
{
    struct ql_launch launch = {0};
    /* MPI_Init without mpirun sets PMIX_RANK in the program's own environment. Its children are not ranks. */
    if (ql_span_is(ql_variable(environment, "OMPI_MCA_ess"), "singleton") &&
        !ql_variable(environment, "OMPI_COMM_WORLD_RANK").length)
        return launch;
    /* Go backwards, so that the earliest row wins. */
    for (size_t row = QL_COUNT(launchers); row-- > 0;) {
        const struct launcher *launcher = &launchers[row];
        if (has_new_marker(numbers, row, environment)) {
            struct ql_job job = launcher->job ? launcher->job(environment) : (struct ql_job){0};
            launch.key += job.key + job.local_key;
            if (launch.launcher != QL_TORCHRUN)
                launch.launcher = launcher->has_own_log ? QL_TORCHRUN : QL_OTHER_LAUNCHER;
        }
        ql_span value = launcher->rank_variable[0] ? ql_variable(environment, launcher->rank_variable) : QL_SPAN("");
        bool is_ambiguous = launcher->scope_of_zero && ql_span_is(value, "0");
        apply_rank(numbers, row, value, is_ambiguous ? launcher->scope_of_zero(environment) : default_scope(row),
                   &launch);
    }
    return launch;
}

static size_t row_of_rank_variable(ql_span name)
{
    for (size_t row = 0; name.length && row < QL_COUNT(launchers); row++)
        if (ql_span_is(name, launchers[row].rank_variable))
            return row;
    return QL_NOT_FOUND;
}

bool ql_is_rank_variable(ql_span name)
{
    return row_of_rank_variable(name) != QL_NOT_FOUND;
}

struct ql_launch ql_apply_rank_variable(struct ql_inherited_numbers *numbers, ql_span name, ql_span value)
{
    size_t row = row_of_rank_variable(name);
    struct ql_launch launch = {0};
    /* The program did not choose these: MPI_Init sets PMIX_RANK=0, and a restored environment SLURM_PROCID=0. */
    bool is_implicit = ql_span_is(value, "0") && ql_span_in_list(name, QL_SPAN("PMIX_RANK SLURM_PROCID"), ' ');
    if (row != QL_NOT_FOUND && !is_implicit)
        apply_rank(numbers, row, value, default_scope(row), &launch);
    return launch;
}

struct ql_job ql_job_of(const char *const *environment)
{
    struct ql_job job = {0};
    for (size_t row = 0; !job.key && row < QL_COUNT(launchers); row++)
        if (launchers[row].job)
            job = launchers[row].job(environment);
    return job;
}

/* The kernel cuts a process's name to 15 bytes, so only those are compared. */
static bool names_launcher(ql_span name)
{
    enum { NAME_BYTES = 15 };
    for (size_t row = 0; row < QL_COUNT(launchers); row++)
        for (ql_span rest = ql_span_of(launchers[row].programs); rest.length;)
            if (ql_span_equal(ql_span_first(ql_span_split(&rest, ' '), NAME_BYTES), ql_span_first(name, NAME_BYTES)))
                return true;
    return false;
}

bool ql_is_launcher_program(ql_span program)
{
    /* Debian's names end in ".openmpi" or ".hydra". */
    return names_launcher(ql_span_split(&program, '.'));
}

const char *const *ql_launcher_command(const char *const *arguments)
{
    ql_span program = ql_span_base_name(ql_span_of(arguments[0]));
    if (ql_span_starts(program, "python"))
        return names_launcher(ql_span_base_name(ql_span_of(arguments[1]))) ? arguments + 1 : NULL;
    if (ql_span_is(program, "flux"))
        return ql_span_is(ql_span_of(arguments[1]), "run") ? arguments + 1 : NULL;
    return ql_is_launcher_program(program) ? arguments : NULL;
}
