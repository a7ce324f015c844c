#include "base/arena.h"

/* A poisoned red zone follows each allocation, or AddressSanitizer would see only the bounds of whole blocks. */
#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define UNDER_ASAN
#endif
#endif
#if defined(UNDER_ASAN) || defined(__SANITIZE_ADDRESS__)
#include <sanitizer/asan_interface.h>
enum { RED_ZONE_BYTES = 16 };
#else
#define ASAN_POISON_MEMORY_REGION(memory, bytes) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(memory, bytes) ((void)0)
enum { RED_ZONE_BYTES = 0 };
#endif

enum { ALIGNMENT = 16, BLOCK_BYTES = 64 * 1024 };

struct ql_arena_block {
    struct ql_arena_block *previous;
    size_t bytes;
};

static char *add_block(struct ql_arena *arena, size_t payload_bytes)
{
    size_t bytes = payload_bytes + sizeof(struct ql_arena_block);
    struct ql_arena_block *block = arena->platform->alloc_memory(bytes);
    if (!block)
        return NULL;
    *block = (struct ql_arena_block){arena->blocks, bytes};
    arena->blocks = block;
    return (char *)(block + 1);
}

static char *alloc_aligned(struct ql_arena *arena, size_t bytes)
{
    if (bytes > arena->free_bytes) {
        if (bytes > BLOCK_BYTES / 2)
            return add_block(arena, bytes);
        char *fresh = add_block(arena, BLOCK_BYTES - sizeof(struct ql_arena_block));
        if (!fresh)
            return NULL;
        arena->next = fresh;
        arena->free_bytes = BLOCK_BYTES - sizeof(struct ql_arena_block);
    }
    char *allocated = arena->next;
    arena->next += bytes;
    arena->free_bytes -= bytes;
    return allocated;
}

void *ql_arena_alloc(struct ql_arena *arena, size_t bytes)
{
    if (bytes > SIZE_MAX / 2)
        return NULL;
    size_t padded = (bytes + (bytes == 0) + RED_ZONE_BYTES + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    char *allocated = alloc_aligned(arena, padded);
    if (allocated)
        ASAN_POISON_MEMORY_REGION(allocated + bytes, padded - bytes);
    return allocated;
}

char *ql_arena_join(struct ql_arena *arena, ql_span first, ql_span second)
{
    char *joined = ql_arena_alloc(arena, first.length + second.length + 1);
    if (joined && first.length)
        memcpy(joined, first.bytes, first.length);
    if (joined && second.length)
        memcpy(joined + first.length, second.bytes, second.length);
    return joined;
}

char *ql_arena_copy(struct ql_arena *arena, ql_span span)
{
    return ql_arena_join(arena, span, QL_SPAN(""));
}

ql_span ql_arena_copy_span(struct ql_arena *arena, ql_span span)
{
    const char *copy = span.length ? ql_arena_copy(arena, span) : NULL;
    return copy ? (ql_span){copy, span.length} : QL_SPAN("");
}

void ql_arena_release(struct ql_arena *arena)
{
    const struct ql_platform *platform = arena->platform;
    struct ql_arena_block *block = arena->blocks;
    *arena = ql_arena_on(platform);
    while (block) {
        struct ql_arena_block *previous = block->previous;
        ASAN_UNPOISON_MEMORY_REGION(block, block->bytes);
        platform->free_memory(block, block->bytes);
        block = previous;
    }
}
