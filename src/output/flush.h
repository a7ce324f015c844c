/* Held text going out before its line is finished. */
#ifndef QL_OUTPUT_FLUSH_H
#define QL_OUTPUT_FLUSH_H

#include "output/writer.h"

enum ql_scope {
    QL_OWN_HANDLER,   /* the signal handler that this thread is in, and those that it was in before */
    QL_OWN_THREAD,    /* with its handlers */
    QL_OWN_AND_TAILS, /* the same, and the tails of all buffers */
    QL_ALL_THREADS,
};

/* Returns 0 or an errno, and leaves `errno` alone. What a stream refuses is left in the backlog. */
int ql_flush(enum ql_scope scope, int fd, enum ql_urgency urgency);
/* The same for all threads, and then waits for the backlog. */
int ql_flush_and_wait(int fd, enum ql_urgency urgency);
/* Shows how far each bar got. A flush at the end includes it. */
void ql_flush_bars(int fd);
/* Through a locked writer, whose own unfinished line stays as it is. */
void ql_flush_due_frames(struct ql_writer *writer);
/* One writer, which the caller has locked. A failure is left in it. */
void ql_flush_writer(struct ql_writer *writer, enum ql_urgency urgency);
/* The same, as another writer's text is to follow. A line that stays held gives up its place. */
void ql_end_turn(struct ql_writer *writer, enum ql_urgency urgency);

/* Aims the locked writer at new text. What it holds of another source, or for another log, goes out first. */
void ql_writer_switch_to(struct ql_writer *writer, struct ql_author *printer, const FILE *file, int fd,
                         ql_fd_class class);

/* Adds a user. False if it has none any more. */
bool ql_author_retain(struct ql_author *author);
/* The last user's call flushes all that the author holds, and frees it. */
void ql_author_release(struct ql_author *author);

/* Frees what this thread left locked by cancellation, or by a jump, an exception or exit from a handler. */
void ql_recover_writers(void);

#endif
