/* Programs that make no noise of their own, and only pass on text that others made. */
#ifndef QL_JOB_TOOLS_H
#define QL_JOB_TOOLS_H

#include "base/span.h"

/* tee, cat and their like, which repeat lines as they are. */
bool ql_is_passing_program(ql_span program);
/* Those, and all that print or rework files: sort, sed, git, tar. A script such as zgrep counts by its own name. */
bool ql_is_text_tool(const char *const *arguments);
/* env, timeout, xargs and their like, which only start the command that the user meant. */
bool ql_is_wrapper(ql_span program);

#endif
