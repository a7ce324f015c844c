/* What thin, fold and merge need from the process, and their notes. */
#ifndef QL_PROCESS_AUTO_H
#define QL_PROCESS_AUTO_H

#include "filter/filter.h"
#include "process/streams.h"
#include "process/thread.h"

/* A log's bars. They outlive the thread that drew them, so this also says where their last frames go. */
struct ql_log_screen {
    ql_fd_class class;
    int fd;
    struct ql_lock write_lock; /* see ql_auto_take_turn */
    struct ql_screen screen;
};

/* Completes a context whose `passes_on` is set, for text to this descriptor. */
void ql_auto_aim(struct ql_context *context, int fd, ql_fd_class class);
/*
 * For a context that has bars. The kernel keeps a write in one piece, and so must the screen, or one thread's text is
 * joined to another's frame. Returns the lock to release, or NULL where its holder may be stuck.
 */
struct ql_lock *ql_auto_take_turn(const struct ql_context *context, int fd);
/* When the first frame of any log is due; 0 if none waits. */
uint64_t ql_auto_due_ms(void);
/* After a jump out of a write. */
void ql_auto_recover(void);
/* For a line that is sure to be hidden. Counts a folded message, and returns whether ql_auto_note is due. */
bool ql_auto_owes_note(const struct ql_line *line, const struct ql_verdict *verdict, ql_log log);
void ql_auto_note(const struct ql_line *line, const struct ql_verdict *verdict, ql_log log);

#endif
