/*
 * The definition of a function that comes after quietlog's: what dlsym(RTLD_NEXT) finds. It is read straight from
 * the loaded objects, because dlsym locks, may allocate and erases the host's dlerror(). So it can be looked up at
 * first use, in any context, and start-up pays nothing.
 */
#ifndef QL_SYS_NEXT_H
#define QL_SYS_NEXT_H

#include <stdatomic.h>
#include <stdbool.h>

/* NULL if there is none. */
void *ql_find_next(const char *name);
/* Call once, at start-up. False where the library was opened with dlopen: nobody calls its hooks then. */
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
