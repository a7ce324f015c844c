/*
 * An author owns the writers of a thread, of a signal handler, of a FILE's buffer or of torchrun's forwarding threads.
 * Authors are never unmapped, but reused. A writer is "listed" from when it may hold text until it is found idle, so
 * flushes and the timer pay nothing for threads that hold no text.
 */
#ifndef QL_OUTPUT_AUTHOR_H
#define QL_OUTPUT_AUTHOR_H

#include "output/writer.h"

/* `on_thread_end` runs as each thread that has an author ends. */
void ql_authors_begin(void (*on_thread_end)(void *));
/* Returns an author that is not in any thread's TLS, or NULL when memory runs out. */
struct ql_author *ql_author_new(void);
/* Call once the author's last user has gone and its text is flushed. */
void ql_author_free(struct ql_author *author);
struct ql_author *ql_own_author_slow(enum ql_stream stream);

/* The author of the calling thread or signal handler, whose writer for `stream` is free to lock. NULL if none is. */
static inline struct ql_author *ql_own_author(enum ql_stream stream)
{
    struct ql_author *author = ql_thread.authors[0];
    bool is_available = author && !ql_thread.handler_depth && !ql_lock_is_ours(&author->writers[stream].lock);
    return is_available ? author : ql_own_author_slow(stream);
}

/* In the child of a fork. If the fork caught another thread changing the rules, the old rules are leaked. */
void ql_authors_after_fork(bool config_was_abandoned);

/* These two need the writer's lock. */
void ql_writer_list(struct ql_writer *writer);
void ql_writer_unlist_if_idle(struct ql_writer *writer);

/* The writer after `previous`, or the first for NULL; with `is_listed`, only listed writers. Needs no lock. */
struct ql_writer *ql_next_writer(const struct ql_writer *previous, bool is_listed);

#define QL_EACH_LISTED_WRITER(writer) \
    for (struct ql_writer * (writer) = NULL; ((writer) = ql_next_writer(writer, true));)

/* Overrides the kernel's name for the calling thread. An empty name or NULL ends the override. */
void ql_name_thread(const char *name);

#endif
