/*
 * A log is where text finally lands, and so what one reader sees. Limits, fold and merge count per log.
 *
 * The run's stdout and stderr are one log. Any other file, pipe or terminal is a separate log, unless it leads to a
 * launcher or the relay. Such a pipe inherits the forwarder's log, through any chain of launchers and machines.
 */
#ifndef QL_JOB_LOG_H
#define QL_JOB_LOG_H

#include "job/destination.h"

/* An id in the high bits, and traits in the low bits. */
typedef uint32_t ql_log;
enum {
    QL_LOG_IS_TERMINAL = 1 << 0,
    QL_LOG_IS_DISCARDED = 1 << 1, /* nobody reads it, as with /dev/null */
    QL_LOG_MAY_BE_DATA = 1 << 2,  /* as a stdout: no terminal, and not a batch job's or container's own */
    /* These two only describe a launcher's output. */
    QL_LOG_IS_DATA = 1 << 3,
    QL_LOG_IS_PER_RANK = 1 << 4,
    QL_LOG_TRAITS = (1 << 5) - 1,
};
enum { QL_OWN_LOG = 0 };

static inline ql_log ql_log_id(ql_log log)
{
    return log & ~(ql_log)QL_LOG_TRAITS;
}

/* Makes a log id from a hash. Never returns QL_OWN_LOG. */
static inline ql_log ql_log_named(uint64_t hash)
{
    return ql_log_id((ql_log)hash) ? ql_log_id((ql_log)hash) : QL_LOG_TRAITS + 1;
}

/* The identity of the stdout that a batch system or a container gave this job, or 0. Reads /proc. */
uint64_t ql_find_job_stdout(void);
/* The destination as a separate log. The id comes from its inode and birth time. */
ql_log ql_log_at(const struct ql_destination *destination);
/* The log in which text for the destination lands, according to the inherited streams. */
ql_log ql_log_of(const struct ql_destination *destination);

#endif
