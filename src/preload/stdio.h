#ifndef QL_PRELOAD_STDIO_H
#define QL_PRELOAD_STDIO_H

#include <stdbool.h>
#include <stdio.h>

/* False if stdio cannot be reached; the symbol hooks still work. */
bool ql_stdio_begin(void);
/* Whether it is stdout, with its own buffer switched off by the library. */
bool ql_stdio_is_batched(const FILE *file);

#endif
