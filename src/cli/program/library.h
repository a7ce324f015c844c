/* Finding libquietlog.so, and putting it in this process's LD_PRELOAD. */
#ifndef QL_CLI_PROGRAM_LIBRARY_H
#define QL_CLI_PROGRAM_LIBRARY_H

#include <stdbool.h>

/* Other libraries stay in the list; another copy of this one goes. False after saying why it cannot be done. */
bool ql_preload_library(void);
/* For a program that could not load it. */
void ql_remove_preload(void);

#endif
