#ifndef QL_PRELOAD_INPUT_H
#define QL_PRELOAD_INPUT_H

#include "output/input.h"

enum { QL_NO_INPUT = -1 };

/* The descriptor, if it is stdin or a terminal. Others are looked at only while there may be a prompt. */
int ql_input_fd(int fd);

#define QL_WAITING_ON(find_input, real_call)        \
    ({                                              \
        int input = (find_input);                   \
        if (input != QL_NO_INPUT)                   \
            ql_input_wait_begin(input);             \
        __typeof__(real_call) result = (real_call); \
        if (input != QL_NO_INPUT)                   \
            ql_input_wait_end();                    \
        result;                                     \
    })

#endif
