/* Recognises programs that only forward or transform other programs' text. */
#ifndef QL_JOB_TOOLS_H
#define QL_JOB_TOOLS_H

#include "base/span.h"

/* tee, cat and similar programs, which repeat lines unchanged. */
bool ql_is_forwarding_program(ql_span program);
/* The forwarding programs, and tools such as sort, sed, git and tar. A script such as zgrep counts by its name. */
bool ql_is_text_tool(const char *const *arguments);
/* env, timeout, xargs and similar programs, which only start another command. */
bool ql_is_wrapper(ql_span program);

#endif
