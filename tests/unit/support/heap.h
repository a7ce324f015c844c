/* Memory for the tests, from malloc, so that sanitizers see it. Needs no cmocka. */
#ifndef TESTS_UNIT_SUPPORT_HEAP_H
#define TESTS_UNIT_SUPPORT_HEAP_H

#include "base/platform.h"
#include "base/span.h"

/* Its processor clock stands still, so that no verdict depends on how busy the machine is. */
extern const struct ql_platform heap_platform;

/* After `count` more allocations the platform has no memory left. SIZE_MAX lifts that. */
void heap_fail_after(size_t count);
size_t heap_blocks_in_use(void);

/* Zeroed; aborts when memory runs out. */
void *must_allocate(size_t bytes);
/* A copy with nothing readable behind it. */
char *exact_copy(ql_span span);

/* A growing string. Starts zeroed. */
struct buffer {
    char *bytes;
    size_t length;
    size_t capacity;
};

void buffer_add(struct buffer *buffer, ql_span span);
void buffer_print(struct buffer *buffer, const char *format, ...) __attribute__((format(printf, 2, 3)));
void buffer_repeat(struct buffer *buffer, const char *text, size_t count);
const char *buffer_string(const struct buffer *buffer);
ql_span buffer_span(const struct buffer *buffer);
/* Leaves it empty, and ready for use. */
void buffer_release(struct buffer *buffer);

#endif
