/* How ranks that start apart, and cannot talk, arrive at one key for their job. Finding one needs a large stack. */
#ifndef QL_JOB_KEYS_H
#define QL_JOB_KEYS_H

#include "base/span.h"

struct ql_job {
    uint64_t key; /* the same for all its ranks; 0 outside a job of that launcher */
    /* Some keys come round again. A folder made before this time is an earlier job's; 0 where the key is unique. */
    uint64_t earliest_ns;
    /* Tells this machine's ranks from stragglers of an earlier job with that key; 0 where nothing does. */
    uint64_t local_key;
};

struct ql_job ql_open_mpi_job(const char *const *environment);
struct ql_job ql_pmix_job(const char *const *environment);
struct ql_job ql_hydra_job(const char *const *environment);
struct ql_job ql_flux_job(const char *const *environment);
struct ql_job ql_pals_job(const char *const *environment);
struct ql_job ql_slurm_step_job(const char *const *environment);
struct ql_job ql_torchrun_job(const char *const *environment);

/* Tells the jobs of Slurm, Flux, PBS, LSF and Grid Engine apart, array tasks and restarts too. 0 outside any. */
uint64_t ql_batch_job_key(const char *const *environment);
/* False for a batch script and for salloc's shell. */
bool ql_is_in_slurm_step(const char *const *environment);

/* Of their values; never 0. Blanks stand between the names. */
uint64_t ql_hash_variables(const char *const *environment, const char *names);

#endif
