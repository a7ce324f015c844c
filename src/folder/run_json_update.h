/* Updates run.json with facts that are known only later: the job's Python, its CUDA libraries and its end. */
#ifndef QL_FOLDER_RUN_JSON_UPDATE_H
#define QL_FOLDER_RUN_JSON_UPDATE_H

#include <stdint.h>

/* Call just before the host's main. Does nothing unless the host is Python. */
void ql_run_json_add_python(void);

/* Adds this process's CUDA libraries, if the run has a folder. Called on making the folder and on exit. */
void ql_run_json_add_cuda(void);

enum { QL_UNKNOWN_STATUS = -1 };
/* Sets "ended" and "status". Needs a large stack. */
void ql_run_json_add_end(uint64_t ended_ns, int status);

#endif
