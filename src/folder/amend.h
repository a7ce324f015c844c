/* What run.json learns after it was written: the Python that runs, and the CUDA libraries that are loaded. */
#ifndef QL_FOLDER_AMEND_H
#define QL_FOLDER_AMEND_H

/* Call it just before the host's main. It does nothing unless the host is Python. */
void ql_run_json_add_python(void);

/* Adds this process's CUDA libraries, if the run has a folder. */
void ql_run_json_add_cuda(void);

#endif
