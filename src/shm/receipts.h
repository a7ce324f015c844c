/*
 * Receipts let one process mark a line for another process that reads it later. Under `run --relay`, the library leaves
 * a receipt for each line that it shows, so that the relay does not limit or copy the line again.
 */
#ifndef QL_SHM_RECEIPTS_H
#define QL_SHM_RECEIPTS_H

#include "base/span.h"

void ql_receipt_leave(ql_span line);
bool ql_receipt_take(ql_span line);

/*
 * A line on a stream may hold several messages, if a partial line was flushed or the line has a seam. A forwarder (tee,
 * a launcher, the relay) cannot see that, and would hide all the messages for one match. So the first process to judge
 * the line leaves a receipt for its start. Both functions take visible text.
 */
void ql_seam_receipt_leave(ql_span start);
bool ql_seam_receipt_take(ql_span text);

#endif
