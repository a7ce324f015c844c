/* Takes one write's pieces through their writers and the loop, sends what shows, and holds what is unfinished. */
#ifndef QL_OUTPUT_PASS_H
#define QL_OUTPUT_PASS_H

#include "output/call.h"

/* With the call's writer locked and aimed. Sets `taken` and `error`. A first line that shows is not judged. */
void ql_dispatch_call(struct ql_call *call, bool shows_first_line);

#endif
