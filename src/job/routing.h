/* Parses a launcher's options for where its ranks' output goes. The ranks' pipes look the same in every case. */
#ifndef QL_JOB_ROUTING_H
#define QL_JOB_ROUTING_H

#include "base/arena.h"

struct ql_routing {
    enum { QL_TO_OWN_STREAMS, QL_TO_ONE_FILE, QL_TO_FILE_PER_RANK } target;
    bool labels_lines; /* the launcher prefixes each line with its rank */
};

struct ql_routing ql_routing_of(const char *const *arguments, const char *const *environment);
/* torchrun's label in the form that ql_labels_add_form takes, or NULL for the default label. */
const char *ql_torchrun_label(const char *const *arguments, const char *const *environment, const char *host,
                              struct ql_arena *arena);

#endif
