/*
 * Under `run --relay`, a line that the library showed passes the relay as well. The library leaves a receipt for it,
 * and the relay, finding one, does not limit or copy the line again.
 */
#ifndef QL_SHM_RECEIPTS_H
#define QL_SHM_RECEIPTS_H

#include "base/span.h"

void ql_receipt_leave(ql_span line);
bool ql_receipt_take(ql_span line);

#endif
