/* The one way in: a write to a log goes through its writer and the loop, and what shows is sent in its place. */
#ifndef QL_OUTPUT_WRITE_H
#define QL_OUTPUT_WRITE_H

#include <sys/types.h>

#include "output/call.h"

/* The write is none of quietlog's business: make the real call. */
#define QL_PASS ((ssize_t)-2)

/* As writev: a count, or -1 and errno, which is otherwise left alone. Or QL_PASS. */
ssize_t ql_write(const struct ql_write *write, ql_fd_class class);

#endif
