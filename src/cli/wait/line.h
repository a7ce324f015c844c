/*
 * `wait --for`. The job does the matching, since only the job sees every line of a flood. The pattern travels with the
 * added rules, and the first match comes back as folder/wait_answers.h describes.
 */
#ifndef QL_CLI_WAIT_LINE_H
#define QL_CLI_WAIT_LINE_H

#include "cause/diagnosis.h"
#include "cli/common/grep.h"
#include "cli/runs/choice.h"

/* Starts zeroed, except for `grep`. */
struct ql_awaited_line {
    struct ql_grep *grep;
    char *request; /* this wait's line among the job's added rules */
    uint64_t id;
    char *answer_path; /* NULL until the run has a folder */
    bool has_polled;
};

/* Sends the pattern to the job. Prints an error and returns false on failure. */
bool ql_line_request(struct ql_awaited_line *awaited, const struct ql_choice *choice);
/* Prints the matching line and returns true, if there has been a match. */
bool ql_line_report(struct ql_awaited_line *awaited, const struct ql_choice *choice,
                    const struct ql_diagnosis *diagnosis, struct ql_arena *arena);
void ql_line_withdraw(struct ql_awaited_line *awaited, const struct ql_choice *choice);

#endif
