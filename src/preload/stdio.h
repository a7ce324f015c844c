#ifndef QL_PRELOAD_STDIO_H
#define QL_PRELOAD_STDIO_H

#include <stdbool.h>

/* False if stdio cannot be reached; the symbol hooks still work. */
bool ql_stdio_begin(void);

#endif
