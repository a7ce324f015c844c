/* What a launcher's options do to its ranks' output. Nothing else tells: the ranks get the same pipes either way. */
#ifndef QL_JOB_ROUTING_H
#define QL_JOB_ROUTING_H

#include "base/arena.h"

struct ql_routing {
    enum { QL_TO_OWN_STREAMS, QL_TO_ONE_FILE, QL_TO_FILE_PER_RANK } target;
    bool labels_lines; /* with their ranks */
};

/* For srun, mpirun and their like. */
struct ql_routing ql_routing_of(const char *const *arguments, const char *const *environment);
/* torchrun's label in the form that ql_labels_add_form takes, or NULL where no option or variable changes it. */
const char *ql_torchrun_label(const char *const *arguments, const char *const *environment, const char *host,
                              struct ql_arena *arena);

#endif
