/* Connects thin, fold and merge to this process's state, and prints their notes. */
#ifndef QL_PROCESS_AUTO_H
#define QL_PROCESS_AUTO_H

#include "filter/filter.h"
#include "process/streams.h"
#include "process/thread.h"

/* A log's progress bars. They outlive the thread that drew them, so `fd` says where their last frames go. */
struct ql_log_screen {
    ql_fd_class class;
    int fd;
    struct ql_lock write_lock; /* see ql_auto_lock_screen */
    struct ql_screen screen;
};

/* Sets up a context for text to this descriptor. The caller must have set whether the context is forwarded. */
void ql_auto_bind(struct ql_context *context, int fd, ql_fd_class class);
/*
 * For a context with a screen. A write must be as atomic on the screen as in the kernel, or one thread's text would be
 * joined to another's frame. Returns the lock to release, or NULL if its holder may be stuck.
 */
struct ql_lock *ql_auto_lock_screen(const struct ql_context *context, int fd);
/* When the first frame of any log is due; 0 if none waits. */
uint64_t ql_auto_due_ms(void);
/* Releases the screens' locks after a jump out of a write. */
void ql_auto_recover(void);
/* For a line that is certain to be hidden. Counts a folded message, and returns whether ql_auto_note is due. */
bool ql_auto_needs_note(const struct ql_line *line, const struct ql_verdict *verdict, ql_log log);
void ql_auto_note(const struct ql_line *line, const struct ql_verdict *verdict, ql_log log);

#endif
