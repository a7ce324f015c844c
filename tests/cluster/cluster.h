/* Real Slurm on the nodes "east" and "west". `make test-cluster` runs each test program under with-slurm. */
#ifndef TESTS_CLUSTER_CLUSTER_H
#define TESTS_CLUSTER_CLUSTER_H

#include "preload/common.h"

#define OPEN_MPI "mpirun.openmpi --allow-run-as-root --bind-to none --mca oob_tcp_if_include lo -n 4"
#define HYDRA "mpiexec.hydra -n 4"

enum { SLOW_SECONDS = 60 };

static inline const char *const *cluster_env(void)
{
    const char *command = command_path();
    /* Without the configuration, Slurm's commands would look for a real cluster. */
    assert_non_null(getenv("SLURM_CONF"));
    return joined(ENV(formatted("SLURM_CONF=%s", getenv("SLURM_CONF")), "SHELL=/bin/bash"),
                  ENV(formatted("PATH=%.*s:%s", (int)(strrchr(command, '/') - command), command, getenv("PATH"))));
}

/* Returns what it printed. */
static inline bytes on_head(const char *script)
{
    process *p = RUN(.argv = ARGS("bash", "-ec", script), .env = cluster_env(), .timeout_seconds = SLOW_SECONDS);
    expect_exit(p, 0);
    return p->out;
}

static inline void write_job(const char *script)
{
    write_file("job", formatted("#!/bin/bash\n#SBATCH --nodes=2 --ntasks-per-node=2 --output=out\n%s", script));
}

/* sbatch --wait looks only every few seconds. */
#define AWAIT_JOBS "while [ -n \"$(squeue --noheader)\" ]; do sleep .1; done\n"

static inline bytes as_job(const char *script)
{
    write_job(script);
    /* A test that failed may have left a job behind. */
    on_head("scancel --partition=all; sbatch job\n" AWAIT_JOBS);
    return read_file("out");
}

#endif
