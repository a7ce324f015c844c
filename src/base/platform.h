/* The services that the layers without I/O need. sys/ has the real implementation; tests supply their own. */
#ifndef QL_BASE_PLATFORM_H
#define QL_BASE_PLATFORM_H

#include <stddef.h>
#include <stdint.h>

struct ql_platform {
    /* Returns zeroed memory, or NULL. Callable from any thread and from signal handlers. */
    void *(*alloc_memory)(size_t bytes);
    void (*free_memory)(void *memory, size_t bytes);
    /* Runs `work` while no other exclusive work runs, on a stack large enough to compile a pattern. */
    void (*exclusively)(void (*work)(void *), void *argument);
    /* Returns the CPU time used by the calling thread. */
    uint64_t (*thread_cpu_ns)(void);
};

#endif
