/* Recognises launchers, and finds a process's rank from their environment variables. */
#ifndef QL_JOB_LAUNCHERS_H
#define QL_JOB_LAUNCHERS_H

#include "job/inherited.h"
#include "job/keys.h"

/* torchrun prints its own log besides its ranks' lines. The other launchers only forward. */
enum ql_launcher { QL_NO_LAUNCHER, QL_OTHER_LAUNCHER, QL_TORCHRUN };

/* How a process's launcher variables differ from its parent's. */
struct ql_launch {
    enum ql_launcher launcher; /* the launcher that has just started this process as a rank, if any */
    uint64_t key;              /* identifies that launch; 0 if unknown */
    bool has_rank_variable;    /* a rank variable is new or changed */
    bool has_local_rank;       /* LOCAL_RANK is new or changed */
    bool has_new_number;
};

/* Updates the rank and the hashes of variables in `numbers`. Needs a large stack. */
struct ql_launch ql_detect_launcher(struct ql_inherited_numbers *numbers, const char *const *environment);

bool ql_is_rank_variable(ql_span name);
/* Like ql_detect_launcher, for a variable that this process has set itself. */
struct ql_launch ql_apply_rank_variable(struct ql_inherited_numbers *numbers, ql_span name, ql_span value);

/* The job that this process is a rank of, from the first launcher in the table with a key. Needs a large stack. */
struct ql_job ql_job_of(const char *const *environment);

bool ql_is_launcher_program(ql_span program);
/* Returns the launcher's own argv, also from `python horovodrun ...` or `flux run ...`. NULL for other commands. */
const char *const *ql_launcher_command(const char *const *arguments);

#endif
