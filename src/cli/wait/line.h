/* Waiting for a line. The job makes the match, since only it sees every line of a flood. */
#ifndef QL_CLI_WAIT_LINE_H
#define QL_CLI_WAIT_LINE_H

#include "cause/diagnosis.h"
#include "cli/common/grep.h"
#include "cli/runs/choice.h"

/* Starts zeroed but for `grep`. */
struct ql_awaited_line {
    struct ql_grep *grep;
    char *request; /* its line among the job's waits */
    uint64_t id;
    char *answer_path; /* NULL until the run has a folder */
    bool has_polled;
};

/* Asks the job to look out for it. False after telling the user why that cannot be done. */
bool ql_line_request(struct ql_awaited_line *awaited, const struct ql_choice *choice);
/* Prints the line, if it has come. */
bool ql_line_report(struct ql_awaited_line *awaited, const struct ql_choice *choice,
                    const struct ql_diagnosis *diagnosis, struct ql_arena *arena);
void ql_line_withdraw(struct ql_awaited_line *awaited, const struct ql_choice *choice);

#endif
