/* The rules that `quietlog add` gave a running job, stored as a line with a serial number and then the rules. */
#ifndef QL_CONFIG_ADDED_H
#define QL_CONFIG_ADDED_H

#include "base/arena.h"

#define QL_ADDED_LABEL "added"

struct ql_added {
    uint64_t serial; /* higher is newer; 0 if nothing was ever added */
    ql_span rules;
};

struct ql_added ql_added_decode(ql_span text);
/* Empty when memory runs out. */
ql_span ql_added_encode(struct ql_added added, struct ql_arena *arena);
/* Reads the added rules from the shared memory. */
struct ql_added ql_added_from_shared(struct ql_arena *arena);

#endif
