/* No silent death: where `*` or a split moved a process's last stderr lines to a file, a note repeats them. */
#ifndef QL_FOLDER_LAST_LINES_H
#define QL_FOLDER_LAST_LINES_H

#include "folder/appender.h"

/* Why a process ends. Both are 0 for success. */
struct ql_cause {
    int status;
    int signal;
};

/* For each line that showed or was moved, whole or up to a cut. `text` is what did, and `moved_by` may be NULL. */
void ql_remember_line(struct ql_appender *appender, const struct ql_line *line, ql_span text,
                      const struct ql_live_rule *moved_by);
/* For the relay, where one stream brings both the program's stdout and its stderr. */
void ql_remember_stdout_too(void);
/* Whether a death now might bring a note. */
bool ql_has_last_lines(void);

/* The program that this process becomes takes the lines over. */
void ql_last_lines_before_exec(void);
void ql_last_lines_after_failed_exec(void);

/* At most once in a process. */
void ql_note_death(struct ql_cause cause);
/* For the relay, which has moved its program's lines. */
void ql_note_death_of(int pid, struct ql_cause cause);

#endif
