/* quietlog's own lines. They go to stderr, and only where that is a log: never into captured data. */
#ifndef QL_PROCESS_NOTES_H
#define QL_PROCESS_NOTES_H

#include <stdatomic.h>

#include "job/log.h"

#define QL_NOTE_PREFIX "quietlog: "

enum ql_note_kind { QL_REMARK /* silenced by QUIETLOG_NOTES=0 */, QL_COMPLAINT };

/* Adds the prefix and the newline. Inside exclusive work it only queues: stderr may block. */
void ql_note(enum ql_note_kind kind, const char *format, ...) __attribute__((format(printf, 2, 3)));

extern atomic_bool ql_notes_are_queued;
/* It leaves them to another thread that is already writing some, such as the timer. */
void ql_notes_flush(void);
/* Before that thread would go, by exec or the process's end: waits a moment for it. */
void ql_notes_finish(void);

/* Set by the command while its progress line is on stderr. The next note erases that line and clears this. */
extern atomic_bool ql_progress_is_shown;

bool ql_notes_have_a_place(void);
bool ql_notes_go_to_terminal(void);
/* The id of the log that they go to, or last went to. */
ql_log ql_notes_log(void);
/* coreutils and others close stderr on their way out, before the closing notes. This keeps a copy of it. */
void ql_notes_keep_stderr(void);
/*
 * Before stderr is closed or replaced in mid-life. This keeps a way back to it that, unlike a copy, does not keep a
 * reader from seeing its end. It is a private descriptor, and gives way like the others.
 */
void ql_notes_mark_stderr(void);
void ql_notes_give_way(unsigned first, unsigned last);
/* For a dying process: takes that way, if notes have no other place. Inside exclusive work. */
void ql_notes_regain_stderr(void);
/* This thread has left a flush for good, by a jump. Its notes may come twice. */
void ql_notes_recover(void);
void ql_notes_after_fork(void);

#endif
