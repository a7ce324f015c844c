/*
 * Stands in for stdout's own buffer once that is switched off, which is the only way to learn which thread printed
 * what. It holds whole, judged lines, and is emptied when stdio would have emptied its buffer.
 */
#ifndef QL_RUNTIME_BATCH_H
#define QL_RUNTIME_BATCH_H

#include "runtime/backlog.h"

/* A ql_way_out's `take`. */
ssize_t ql_batch_take(ql_span first, ql_span second, enum ql_occasion occasion);
/* The host's fflush. Returns 0 or an errno. */
int ql_batch_flush(void);
/* Where stdio itself would not write, as before a fork or an abort, so it must not get stuck. 0 or an errno. */
int ql_batch_finish(void);
/* Grows with each ql_batch_flush. */
unsigned ql_batch_flush_count(void);
/* Whether each call's lines leave at once, as from a line-buffered stream. */
void ql_batch_set_eager(bool is_eager);

/* After this thread left a write by longjmp or cancellation. */
void ql_batch_recover(void);
void ql_batch_after_fork(void);

#endif
