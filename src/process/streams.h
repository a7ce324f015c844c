/*
 * Classifies descriptors as logs or data. A table caches each class from the first write until the descriptor changes,
 * so a write to data costs one load.
 */
#ifndef QL_PROCESS_STREAMS_H
#define QL_PROCESS_STREAMS_H

#include "job/log.h"
#include "rules/rule.h"

#include <stdatomic.h>

/* Descriptors from here on are always data. */
enum { QL_TRACKED_FDS = 65536 };

/* From low bits to high: flags, a hash of the destination, and its ql_log in the upper half. 0 if unclassified. */
typedef uint64_t ql_fd_class;
enum {
    QL_FD_DATA = 1 << 0,
    QL_FD_LOG = 1 << 1,
    QL_FD_AWAITS_TEE = 1 << 2, /* data, unless a tee turns out to read it */
    QL_FD_PRIVATE = 1 << 3,    /* one of quietlog's own files */
    QL_FD_STDERR = 1 << 4,
    QL_FD_TERMINAL = 1 << 5,
    QL_FD_REGULAR = 1 << 6,
    QL_FD_MAY_BE_DATA = 1 << 7, /* a stdout that is neither a terminal nor the same as stderr */
    QL_FD_SUBSTITUTION = 1 << 8,
    QL_FD_CAPTURED = 1 << 9, /* a log only by QUIETLOG_STREAMS */
    QL_FD_FLAG_BITS = 10,
    QL_FD_LOG_SHIFT = 32,
};

extern _Atomic ql_fd_class ql_fd_classes[QL_TRACKED_FDS];

static inline ql_fd_class ql_fd_cached_class(int fd)
{
    return (unsigned)fd < QL_TRACKED_FDS ? atomic_load_explicit(&ql_fd_classes[fd], memory_order_relaxed) : QL_FD_DATA;
}

static inline bool ql_fd_is_known_data(int fd)
{
    return ql_fd_cached_class(fd) & QL_FD_DATA;
}

static inline enum ql_stream ql_fd_stream(ql_fd_class class)
{
    return class & QL_FD_STDERR ? QL_STDERR : QL_STDOUT;
}

static inline uint32_t ql_fd_destination(ql_fd_class class)
{
    return (uint32_t) class >> QL_FD_FLAG_BITS;
}

/* The ql_fd_destination of a descriptor with this identity. */
static inline uint32_t ql_destination_hash(uint64_t identity)
{
    return (uint32_t)(identity >> (32 + QL_FD_FLAG_BITS));
}

static inline ql_log ql_fd_log(ql_fd_class class)
{
    return (ql_log)(class >> QL_FD_LOG_SHIFT);
}

void ql_streams_begin(void);
ql_fd_class ql_fd_classify(int fd);
/* False once any process has added a fact that may change a class. */
bool ql_fd_classes_are_current(void);
/* Asks the kernel whether `fd` has the destination recorded in `class`. */
bool ql_fd_leads_to(int fd, ql_fd_class class);
/* Whether `fd` was ever classified as a log, so that text may be held for it. */
bool ql_fd_was_log(int fd);

/* No descriptor above this number has been classified. */
unsigned ql_fd_highest_known(void);

/* Call both before and after a descriptor is closed or replaced. */
void ql_fd_invalidate(int fd);
void ql_fd_invalidate_all(void);
void ql_fd_closed(int fd);
/* `from` is -1 for a file that freopen put there. */
void ql_fd_duplicated(int from, int to);

void ql_fd_set_private(int fd, bool is_private);
/* Applies to this process and the rest of the run. */
void ql_fd_mark_as_data(int fd);
/* Applies to this process and those that start later. `fd` is 1 or 2. */
void ql_fd_mark_as_log(int fd);

#endif
