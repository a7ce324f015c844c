/*
 * An author is a thread, a signal handler on one, or a buffer. Authors are never unmapped; one that is no longer
 * used goes to the next new thread. A writer is listed from the time that it may hold text until it is found idle, so
 * flushes and the timer pay nothing for the threads that hold none.
 */
#ifndef QL_OUTPUT_AUTHOR_H
#define QL_OUTPUT_AUTHOR_H

#include "output/writer.h"

/* `on_thread_end` runs as each thread that has an author ends. */
void ql_authors_begin(void (*on_thread_end)(void *));
/* One that belongs to no thread. NULL when memory runs out. */
struct ql_author *ql_author_new(void);
/* After its last user has gone, and its text is flushed. */
void ql_author_free(struct ql_author *author);
struct ql_author *ql_own_author_slow(enum ql_stream stream);

/* The calling thread's or handler's, whose writer for this stream it has not locked. NULL if it can have none. */
static inline struct ql_author *ql_own_author(enum ql_stream stream)
{
    struct ql_author *author = ql_thread.authors[0];
    bool is_available = author && !ql_thread.handler_depth && !ql_lock_is_ours(&author->writers[stream].lock);
    return is_available ? author : ql_own_author_slow(stream);
}

/* In the child of a fork. If it caught another thread changing the rules, the old ones are not let go of. */
void ql_authors_after_fork(bool config_was_abandoned);

/* These two with the writer locked. */
void ql_writer_list(struct ql_writer *writer);
void ql_writer_unlist_if_idle(struct ql_writer *writer);

/* The one after `previous`, or the first for NULL. It needs no lock. */
struct ql_writer *ql_next_writer(const struct ql_writer *previous, bool is_listed);

#define QL_EACH_LISTED_WRITER(writer) \
    for (struct ql_writer * (writer) = NULL; ((writer) = ql_next_writer(writer, true));)

/* In place of the kernel's name for the calling thread; empty or NULL goes back to that. */
void ql_name_thread(const char *name);

#endif
