/*
 * The patterns that `quietlog wait` asks a running job to look out for. Each is a comment behind the added rules, so it
 * travels as they do, and yet decides nothing and is counted nowhere: #!wait WAITER "PATTERN"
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

/* The length of the rules that stand before the waits. */
size_t ql_waits_start(ql_span added);
/* Never 0. */
uint64_t ql_wait_id(ql_span line);
/* They live in the compiler's arena, and point into `added`. */
struct ql_wait *ql_waits_read(ql_span added, struct ql_compiler *compiler);

#endif
