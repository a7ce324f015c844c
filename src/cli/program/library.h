/* Finds libquietlog.so, and puts it in this process's LD_PRELOAD. */
#ifndef QL_CLI_PROGRAM_LIBRARY_H
#define QL_CLI_PROGRAM_LIBRARY_H

#include <stdbool.h>

/* Keeps other libraries, but replaces any other libquietlog. On failure, prints an error and returns false. */
bool ql_preload_library(void);
/* Removes every libquietlog from LD_PRELOAD. */
void ql_remove_preload(void);

#endif
