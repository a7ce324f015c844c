/* The CUDA libraries that a process has loaded, read from the text of its /proc/PID/maps. */
#ifndef QL_FOLDER_CUDA_H
#define QL_FOLDER_CUDA_H

#include "base/span.h"

struct ql_cuda_library {
    ql_span path;
    ql_span name;    /* such as libcudart */
    ql_span version; /* what follows ".so." in the file's name; may be empty */
};

/* Consumes `maps` up to the next mapping of a CUDA library. Each library has several mappings, so expect repeats. */
bool ql_next_cuda_library(ql_span *maps, struct ql_cuda_library *library);

#endif
