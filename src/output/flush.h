/* Held text going out before its line is finished. */
#ifndef QL_OUTPUT_FLUSH_H
#define QL_OUTPUT_FLUSH_H

#include "output/writer.h"

enum ql_scope {
    QL_OWN_HANDLER,     /* the signal handler that this thread is in, and those that it was in before */
    QL_OWN_THREAD,      /* with its handlers */
    QL_RESTING_THREADS, /* the same, the tails, and each thread that is not about to finish its line */
    QL_ALL_THREADS,
};

/* Returns 0 or an errno, and leaves `errno` alone. Only a flush of all threads waits for a stream that refuses text. */
int ql_flush(enum ql_scope scope, int fd, enum ql_urgency urgency);
/* Shows how far each bar got. A flush at the end includes it. */
void ql_flush_bars(int fd);
/* One writer, which the caller has locked. A failure is left in it. */
void ql_flush_writer(struct ql_writer *writer, enum ql_urgency urgency);

/* Aims the locked writer at a descriptor. What it holds for another destination goes there first. */
void ql_turn_to(struct ql_writer *writer, int fd, ql_fd_class class);

/* The last user's call flushes all that the author holds, and frees it. */
void ql_author_release(struct ql_author *author);

/* Whether its thread waits for a processor, or for its turn at a FILE. It opens a file in /proc. */
bool ql_is_held_up(int tid);
/* Notes where the FILEs' locks are. The host may later point `stdout` at a FILE, and free that. */
void ql_flush_begin(void);

/* Frees what this thread left locked by cancellation, or by a jump, an exception or exit from a handler. */
void ql_recover_writers(void);

#endif
