/* What run.json learns after it was written: the Python that runs, the CUDA libraries that are loaded, and the end. */
#ifndef QL_FOLDER_AMEND_H
#define QL_FOLDER_AMEND_H

#include <stdint.h>

/* Call it just before the host's main. It does nothing unless the host is Python. */
void ql_run_json_add_python(void);

/* Adds this process's CUDA libraries, if the run has a folder. */
void ql_run_json_add_cuda(void);

enum { QL_UNKNOWN_STATUS = -1 };
/* Of ranks that started apart, the first that failed keeps the last word. Needs a large stack. */
void ql_run_json_add_end(uint64_t ended_ns, int status);

#endif
