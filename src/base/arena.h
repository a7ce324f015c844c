/* A bump allocator for many allocations with one lifetime. Not thread-safe. */
#ifndef QL_BASE_ARENA_H
#define QL_BASE_ARENA_H

#include "base/platform.h"
#include "base/span.h"

struct ql_arena {
    const struct ql_platform *platform;
    struct ql_arena_block *blocks;
    char *next;
    size_t free_bytes;
};

static inline struct ql_arena ql_arena_on(const struct ql_platform *platform)
{
    return (struct ql_arena){.platform = platform};
}

/* Returns zeroed memory that is aligned for any type, or NULL when memory runs out. */
void *ql_arena_alloc(struct ql_arena *arena, size_t bytes);
#define QL_NEW(arena, type, count) ((type *)ql_arena_alloc((arena), sizeof(type) * (count)))

/* Both return a NUL-terminated copy, or NULL when memory runs out. */
char *ql_arena_copy(struct ql_arena *arena, ql_span span);
char *ql_arena_join(struct ql_arena *arena, ql_span first, ql_span second);
/* Like ql_arena_copy, but returns a span, which is empty when memory runs out. */
ql_span ql_arena_copy_span(struct ql_arena *arena, ql_span span);

/* Frees all allocations. The arena struct may itself be one of them. */
void ql_arena_release(struct ql_arena *arena);

#endif
