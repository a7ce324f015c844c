/* Installs quietlog's slots in stdio. */
#ifndef QL_PRELOAD_STDIO_H
#define QL_PRELOAD_STDIO_H

#include <stdbool.h>

/* False if stdio cannot be patched. The symbol hooks still work then. */
bool ql_stdio_begin(void);

#endif
