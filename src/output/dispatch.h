/* Feeds one write's fragments to their writers and the loop, sends the text that shows, and holds a partial line. */
#ifndef QL_OUTPUT_DISPATCH_H
#define QL_OUTPUT_DISPATCH_H

#include "output/call.h"

/* Needs the writer locked and bound. Sets `taken` and `error`. With `shows_first_line`, that line is not judged. */
void ql_dispatch_call(struct ql_call *call, bool shows_first_line);

#endif
