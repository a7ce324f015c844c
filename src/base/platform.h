/* All that the pure layers need from the outside. sys/ has the real one; tests bring their own. */
#ifndef QL_BASE_PLATFORM_H
#define QL_BASE_PLATFORM_H

#include <stddef.h>
#include <stdint.h>

struct ql_platform {
    /* Zeroed memory, or NULL. Callable from any thread and from signal handlers. */
    void *(*take_memory)(size_t bytes);
    void (*give_back_memory)(void *memory, size_t bytes);
    /* Runs `work` with no other exclusive work under way, on a stack large enough to compile a pattern. */
    void (*exclusively)(void (*work)(void *), void *argument);
    /* Processor time used by the calling thread. */
    uint64_t (*thread_cpu_ns)(void);
};

#endif
