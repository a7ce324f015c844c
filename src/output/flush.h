/* Sends held text before its line is finished. */
#ifndef QL_OUTPUT_FLUSH_H
#define QL_OUTPUT_FLUSH_H

#include "output/writer.h"

enum ql_scope {
    QL_OWN_HANDLER,   /* the current signal handler, and any that ran nested inside it */
    QL_OWN_THREAD,    /* this thread and its signal handlers */
    QL_OWN_AND_TAILS, /* the same, and the tails of all buffers */
    QL_ALL_THREADS,
};

/* Returns 0 or an errno, and leaves `errno` alone. Text that a stream refuses joins the backlog. */
int ql_flush(enum ql_scope scope, int fd, enum ql_urgency urgency);
/* ql_flush for all threads, followed by a wait for the backlog. */
int ql_flush_and_wait(int fd, enum ql_urgency urgency);
/* Shows the last frame of each bar. QL_FLUSH_AT_END includes this. */
void ql_flush_bars(int fd);
/* Shows due frames through a locked writer, whose own partial line stays held. */
void ql_flush_due_frames(struct ql_writer *writer);
/* Flushes a writer that the caller has locked. A failure is left in `deferred_error`. */
void ql_flush_writer(struct ql_writer *writer, enum ql_urgency urgency);
/* ql_flush_writer before another writer's text. A line that stays held gives up its place in the order. */
void ql_end_turn(struct ql_writer *writer, enum ql_urgency urgency);

/* Binds the locked writer for new text, after flushing what it holds of another source or for another log. */
void ql_writer_switch_to(struct ql_writer *writer, struct ql_author *printer, const FILE *file, int fd,
                         ql_fd_class class);

/* Adds a reference. False if the author was released already. */
bool ql_author_retain(struct ql_author *author);
/* Drops a reference. The last one flushes all that the author holds, and frees the author. */
void ql_author_release(struct ql_author *author);

/* Releases the locks that this thread left behind by cancellation, or by a jump, exception or exit from a handler. */
void ql_recover_writers(void);

#endif
