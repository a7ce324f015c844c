/* quietlog's own lines. They go to stderr, and only where that is a log: never into captured data. */
#ifndef QL_RUN_NOTES_H
#define QL_RUN_NOTES_H

#include <stdatomic.h>
#include <stdbool.h>

enum ql_note_kind { QL_REMARK /* silenced by QUIETLOG_NOTES=0 */, QL_COMPLAINT };

/* Adds "quietlog: " and the newline. Inside exclusive work it only queues: stderr may block. */
void ql_note(enum ql_note_kind kind, const char *format, ...) __attribute__((format(printf, 2, 3)));

extern atomic_bool ql_notes_are_queued;
void ql_notes_flush(void);

/* The destination whose last line this process left unfinished, plus 1, or 0. A note there starts a new line first. */
extern atomic_uint ql_unfinished_destination;

bool ql_notes_have_a_place(void);
bool ql_notes_go_to_terminal(void);
/* coreutils and others close stderr on their way out, before the closing notes. This keeps a copy of it. */
void ql_notes_keep_stderr(void);
void ql_notes_after_fork(void);

#endif
