#include "run/launchers.h"

#include "base/hash.h"

/* People export RANK themselves, so it is no sign. */
static const char signs[QL_SIGN_COUNT][24] = {
    "TORCHELASTIC_ERROR_FILE", "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "HOROVOD_RANK", "SLURM_STEP_ID",
};
static const char rank_variables[QL_RANK_VARIABLE_COUNT][24] = {
    "RANK", "HOROVOD_RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID",
};

static ql_span value_of(const char *const *environment, const char *name)
{
    return ql_span_of(ql_env_find(environment, ql_span_of(name)));
}

static bool is_new_or_changed(uint64_t *remembered, ql_span value)
{
    uint64_t hash = value.length ? (uint32_t)ql_hash_span(0, value) | 1 : 0;
    bool changed = hash && hash != *remembered;
    *remembered = hash;
    return changed;
}

enum ql_launcher ql_notice_launcher(struct ql_lineage_numbers *numbers, const char *const *environment)
{
    /* MPI_Init without mpirun sets PMIX_RANK in the program's own environment. Its children are no ranks. */
    if (ql_span_is(value_of(environment, "OMPI_MCA_ess"), "singleton") && !value_of(environment, signs[0]).length)
        return QL_NO_LAUNCHER;
    enum ql_launcher launcher = QL_NO_LAUNCHER;
    for (size_t i = QL_SIGN_COUNT; i-- > 0;)
        if (is_new_or_changed(&numbers->signs[i], value_of(environment, signs[i])))
            launcher = i == 0 ? QL_TORCHRUN : QL_OTHER_LAUNCHER;
    for (size_t i = QL_RANK_VARIABLE_COUNT; i-- > 0;) {
        ql_span value = value_of(environment, rank_variables[i]);
        uint64_t rank;
        if (is_new_or_changed(&numbers->rank_variables[i], value) && ql_span_to_number(value, &rank)) {
            numbers->rank = rank;
            numbers->flags |= QL_IS_RANK;
        }
    }
    return launcher;
}

static uint64_t hash_variables(const char *const *environment, const char *names)
{
    uint64_t hash = 0;
    for (ql_span rest = ql_span_of(names); rest.length;)
        hash = ql_hash_span(hash, ql_span_of(ql_env_find(environment, ql_span_split(&rest, ' '))));
    return hash | 1;
}

uint64_t ql_torchrun_job_key(const char *const *environment)
{
    ql_span id = value_of(environment, "TORCHELASTIC_RUN_ID");
    if (id.length && !ql_span_is(id, "none"))
        return hash_variables(environment, "TORCHELASTIC_RUN_ID TORCHELASTIC_RESTART_COUNT");
    /* Without an id, only the attempt's own directory tells jobs apart: .../attempt_0/RANK/error.json. */
    ql_span rank_directory = ql_span_directory(value_of(environment, signs[0]));
    if (rank_directory.length < 2)
        return 0;
    ql_span attempt = ql_span_directory(ql_span_first(rank_directory, rank_directory.length - 1));
    return ql_span_find(attempt, QL_SPAN("attempt_")) == QL_NOT_FOUND ? 0 : ql_hash_span(0, attempt) | 1;
}

uint64_t ql_job_key(const char *const *environment)
{
    /* Open MPI first: inside an allocation, only its ranks on other machines have a Slurm step. */
    if (value_of(environment, "PMIX_NAMESPACE").length || value_of(environment, "OMPI_MCA_ess_base_jobid").length)
        return hash_variables(environment, "PMIX_NAMESPACE OMPI_MCA_ess_base_jobid SLURM_RESTART_COUNT "
                                           "OMPI_MCA_orte_precondition_transports");
    /* A batch script and salloc's shell have negative step ids. Commands typed into `srun --pty` are separate runs. */
    if (value_of(environment, "SLURM_JOB_ID").length &&
        ql_is_digit(ql_span_at(value_of(environment, "SLURM_STEP_ID"), 0)) &&
        !value_of(environment, "SLURM_PTY_PORT").length &&
        !ql_span_is(value_of(environment, "SLURM_STEP_NUM_TASKS"), "1"))
        return hash_variables(environment, "SLURM_CLUSTER_NAME SLURM_JOB_ID SLURM_STEP_ID SLURM_RESTART_COUNT");
    return ql_torchrun_job_key(environment);
}

bool ql_is_in_batch_job(const char *const *environment)
{
    return value_of(environment, "SLURM_JOB_ID").length || value_of(environment, "PBS_JOBID").length ||
           value_of(environment, "LSB_JOBID").length;
}

bool ql_is_launcher_program(ql_span program)
{
    /* Debian's names end in ".openmpi" or ".hydra". */
    ql_span names = QL_SPAN("mpirun,mpiexec,orterun,orted,prterun,prted,prun,hydra_pmi_proxy,srun");
    return ql_span_in_list(ql_span_split(&program, '.'), names, ',');
}

bool ql_is_passing_program(ql_span program)
{
    return ql_span_in_list(program, QL_SPAN("tee,cat,tail,grep,less"), ',');
}
