/*
 * Under `run --relay`, a line that the library showed passes the relay as well. The library leaves a receipt for it,
 * and the relay, finding one, does not limit or copy the line again.
 */
#ifndef QL_SHM_RECEIPTS_H
#define QL_SHM_RECEIPTS_H

#include "base/span.h"

void ql_receipt_leave(ql_span line);
bool ql_receipt_take(ql_span line);

/*
 * A line on a stream may be several messages: one went out unfinished, or it showed for the sake of one part. Whoever
 * passes it on (tee, a launcher, the relay) cannot see that, and would hide them all for one. So its first judge leaves
 * a receipt for the line's start. Both take visible text.
 */
void ql_doubt_leave(ql_span start);
bool ql_doubt_take(ql_span text);

#endif
