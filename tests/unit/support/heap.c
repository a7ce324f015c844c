#include "unit/support/heap.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

static size_t allocations_left = SIZE_MAX;
static atomic_size_t blocks_in_use;

static void *alloc_memory(size_t bytes)
{
    if (allocations_left != SIZE_MAX) {
        if (!allocations_left)
            return NULL;
        allocations_left--;
    }
    blocks_in_use++;
    return must_allocate(bytes);
}

static void free_memory(void *memory, size_t bytes)
{
    (void)bytes;
    blocks_in_use--;
    free(memory);
}

static void exclusively(void (*work)(void *), void *argument)
{
    static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    pthread_mutex_lock(&lock);
    work(argument);
    pthread_mutex_unlock(&lock);
}

static uint64_t stopped_clock(void)
{
    return 0;
}

const struct ql_platform heap_platform = {
    .alloc_memory = alloc_memory,
    .free_memory = free_memory,
    .exclusively = exclusively,
    .thread_cpu_ns = stopped_clock,
};

void heap_fail_after(size_t count)
{
    allocations_left = count;
}

size_t heap_blocks_in_use(void)
{
    return blocks_in_use;
}

void *must_allocate(size_t bytes)
{
    void *memory = calloc(1, bytes ? bytes : 1);
    if (!memory)
        abort();
    return memory;
}

char *exact_copy(ql_span span)
{
    char *copy = must_allocate(span.length);
    return span.length ? memcpy(copy, span.bytes, span.length) : copy;
}

void buffer_add(struct buffer *buffer, ql_span span)
{
    if (!buffer->bytes || buffer->length + span.length >= buffer->capacity) {
        buffer->capacity = 2 * (buffer->length + span.length) + 64;
        char *larger = realloc(buffer->bytes, buffer->capacity);
        if (!larger)
            abort();
        buffer->bytes = larger;
    }
    if (span.length)
        memcpy(buffer->bytes + buffer->length, span.bytes, span.length);
    buffer->length += span.length;
    buffer->bytes[buffer->length] = '\0';
}

void buffer_print(struct buffer *buffer, const char *format, ...)
{
    char *text;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    if (length < 0)
        abort();
    buffer_add(buffer, (ql_span){text, (size_t)length});
    free(text);
}

void buffer_repeat(struct buffer *buffer, const char *text, size_t count)
{
    while (count--)
        buffer_add(buffer, ql_span_of(text));
}

const char *buffer_string(const struct buffer *buffer)
{
    return buffer->bytes ? buffer->bytes : "";
}

ql_span buffer_span(const struct buffer *buffer)
{
    return (ql_span){buffer_string(buffer), buffer->length};
}

void buffer_release(struct buffer *buffer)
{
    free(buffer->bytes);
    *buffer = (struct buffer){0};
}
