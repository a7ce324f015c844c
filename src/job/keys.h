/*
 * Computes one key for all ranks of a job that start apart and cannot communicate. Needs a large stack.
 *
 * The first key that exists wins. QUIETLOG_RUN and a run inherited from another machine come first (see
 * lifecycle/start.c). The rest follow in the order of launchers.c, and each also includes the batch job's key:
 *   launcher   key                                                   an older folder is another job's if made
 *   Open MPI   OMPI_MCA_ess_base_jobid and a random word             10 minutes ago, if the word is missing
 *   PMIx       PMIX_NAMESPACE                                        10 minutes ago
 *   Hydra      I_MPI_HYDRA_UUID, or the proxy and mpiexec's address  10 minutes ago, for MPICH on several machines
 *   Flux       FLUX_JOB_ID and FLUX_JOB_ID_PATH
 *   PALS       PALS_APID
 *   Slurm      the step, unless it has one task or is a --pty shell
 *   torchrun   its log directory, or on several machines the run id, before this machine's torchrun started, so
 *              the restart count and the master's address            the machines' clocks must agree
 */
#ifndef QL_JOB_KEYS_H
#define QL_JOB_KEYS_H

#include "base/span.h"

struct ql_job {
    uint64_t key; /* equal for all ranks; 0 outside a job of that launcher */
    /* Some keys recur. A folder made before this time belongs to an earlier job. 0 if the key is unique. */
    uint64_t earliest_ns;
    /* Distinguishes this machine's ranks from survivors of an earlier job with the same key. May be 0. */
    uint64_t local_key;
};

struct ql_job ql_open_mpi_job(const char *const *environment);
struct ql_job ql_pmix_job(const char *const *environment);
struct ql_job ql_hydra_job(const char *const *environment);
struct ql_job ql_flux_job(const char *const *environment);
struct ql_job ql_pals_job(const char *const *environment);
struct ql_job ql_slurm_step_job(const char *const *environment);
struct ql_job ql_torchrun_job(const char *const *environment);

/* Identifies a job of Slurm, Flux, PBS, LSF or Grid Engine, with its array task and restart. 0 outside any. */
uint64_t ql_batch_job_key(const char *const *environment);
/* False for a batch script and for salloc's shell. */
bool ql_is_in_slurm_step(const char *const *environment);

/* Hashes the values of the blank-separated `names`. Never 0. */
uint64_t ql_hash_variables(const char *const *environment, const char *names);

#endif
