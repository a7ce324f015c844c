/* What is known of the programs that start ranks. */
#ifndef QL_JOB_LAUNCHERS_H
#define QL_JOB_LAUNCHERS_H

#include "job/inherited.h"
#include "job/keys.h"

/* By how it passes its ranks' lines on. torchrun also has a log of its own; the others print nothing but such lines. */
enum ql_launcher { QL_NO_LAUNCHER, QL_OTHER_LAUNCHER, QL_TORCHRUN };

/* What a process's variables say that its parent's did not. */
struct ql_launch {
    enum ql_launcher launcher; /* that has just started it as a rank, if any */
    uint64_t key;              /* of that launch, or 0 where nothing names it */
    bool has_rank_variable;    /* one is new or changed */
    bool has_local_rank;       /* LOCAL_RANK is */
    bool has_new_number;
};

/* Brings the rank and the hashes of variables up to date. Needs a large stack. */
struct ql_launch ql_notice_launcher(struct ql_inherited_numbers *numbers, const char *const *environment);

bool ql_is_rank_variable(ql_span name);
/* The same for one that this process has set itself. */
struct ql_launch ql_notice_rank_variable(struct ql_inherited_numbers *numbers, ql_span name, ql_span value);

/* The job that this process is a rank of, by the outermost launcher that tells. Needs a large stack. */
struct ql_job ql_job_of(const char *const *environment);

bool ql_is_launcher_program(ql_span program);
/* The launcher's name and arguments, as in `python horovodrun ...` or `flux run ...`. NULL for any other command. */
const char *const *ql_launcher_command(const char *const *arguments);

#endif
