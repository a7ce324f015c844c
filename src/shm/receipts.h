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
 * A line that shows only because a part of it may be a wanted message gets a receipt too. Whoever passes it on (tee, a
 * launcher, the relay) cannot see its parts, and would hide it. These take visible text.
 */
void ql_doubt_leave(ql_span text);
bool ql_doubt_take(ql_span text);
bool ql_run_has_doubts(void);

#endif
