/*
 * Finds the real function behind a hook, like dlsym(RTLD_NEXT). dlsym locks, may allocate and erases the host's
 * dlerror(), so this reads the symbol tables itself. That is safe in any context, so look-ups wait for first use.
 */
#ifndef QL_SYS_NEXT_H
#define QL_SYS_NEXT_H

#include <stdatomic.h>
#include <stdbool.h>

/* NULL if no later object defines the name. */
void *ql_find_next(const char *name);
/* Call once, at start-up. False if the library was loaded by dlopen, in which case its hooks are never called. */
bool ql_precedes_libc(void);

static inline void *ql_cached_next(_Atomic(void *) *cache, const char *name)
{
    void *function = atomic_load_explicit(cache, memory_order_relaxed);
    if (__builtin_expect(!function, 0))
        atomic_store_explicit(cache, function = ql_find_next(name), memory_order_relaxed);
    return function;
}

#define QL_NEXT_AS(pointer_type, name)               \
    ({                                               \
        static _Atomic(void *) cache;                \
        (pointer_type) ql_cached_next(&cache, name); \
    })
#define QL_NEXT(function) QL_NEXT_AS(__typeof__(&(function)), #function)

#endif
