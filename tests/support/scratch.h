/* What lives as long as one test: its folder and its memory. */
#ifndef TESTS_SUPPORT_SCRATCH_H
#define TESTS_SUPPORT_SCRATCH_H

#include <stddef.h>

/* Any bytes, with a NUL after them so that text also serves as a C string. */
typedef struct {
    const char *data;
    size_t length;
} bytes;

int enter_scratch(void **state);
int leave_scratch(void **state);

/* The absolute path of `name` in the test's working directory. */
const char *scratch_path(const char *name);
/* The same in a folder beside it, which is HOME and holds what the test itself needs. */
const char *home_path(const char *name);

/* Zeroed memory. */
void *scratch_memory(size_t size);
__attribute__((format(printf, 1, 2))) const char *formatted(const char *format, ...);
const char *repeated(const char *text, size_t times);
bytes bytes_of(const char *text);
bytes copied(const char *data, size_t length);

#endif
