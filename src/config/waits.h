/*
 * The patterns that `quietlog wait` asks a running job to match. Each is a comment after the added rules, so it is
 * distributed with them but affects no verdict or count: #!wait WAITER "PATTERN"
 */
#ifndef QL_CONFIG_WAITS_H
#define QL_CONFIG_WAITS_H

#include "match/pattern.h"

#define QL_WAIT_MARK "#!wait "

struct ql_wait {
    struct ql_wait *next;
    uint64_t id;
    struct ql_pattern_text text;
    struct ql_pattern pattern;
    atomic_bool is_answered; /* by this process */
};

/* The offset of the first wait, which is the length of the rules before it. */
size_t ql_waits_start(ql_span added);
/* Never 0. */
uint64_t ql_wait_id(ql_span line);
/* The waits are allocated in the compiler's arena, and point into `added`. */
struct ql_wait *ql_waits_read(ql_span added, struct ql_compiler *compiler);

#endif
