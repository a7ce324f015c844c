/* Prints notes, which are quietlog's own lines. They go to stderr, and only if it is a log and not captured data. */
#ifndef QL_PROCESS_NOTES_H
#define QL_PROCESS_NOTES_H

#include <stdatomic.h>

#include "job/log.h"
#include "line/line.h"

enum ql_note_kind { QL_NOTE_INFO /* silenced by QUIETLOG_NOTES=0 */, QL_NOTE_ERROR };

/* Adds the prefix and the newline. Inside exclusive work the note is only queued, because stderr may block. */
void ql_note(enum ql_note_kind kind, const char *format, ...) __attribute__((format(printf, 2, 3)));

extern atomic_bool ql_notes_are_queued;
/* Returns at once if another thread, such as the timer, is already flushing. */
void ql_notes_flush(void);
/* Call before exec or exit. Flushes, and waits briefly for any other thread that is flushing. */
void ql_notes_finish(void);

/* Set by the command while its progress line is on stderr. The next note erases that line and clears this. */
extern atomic_bool ql_progress_is_shown;

bool ql_notes_can_print(void);
bool ql_notes_go_to_terminal(void);
/* The id of the log that notes go to, or last went to. */
ql_log ql_notes_log(void);
/* Keeps a copy of stderr, because coreutils and others close it at exit, before the closing notes. */
void ql_notes_keep_stderr(void);
/*
 * Call before the host closes or replaces stderr. Saves a handle for reopening it that, unlike a copy, does not keep a
 * pipe's reader from seeing end of file. The handle is a private descriptor; see private_fds.h.
 */
void ql_notes_save_stderr_handle(void);
void ql_notes_release_fds(unsigned first, unsigned last);
/* For a dying process: reopens the saved stderr if notes have nowhere else to go. Call inside exclusive work. */
void ql_notes_reopen_stderr(void);
/* Call after a jump out of a flush. The queued notes may be printed twice. */
void ql_notes_recover(void);
void ql_notes_after_fork(void);

#endif
