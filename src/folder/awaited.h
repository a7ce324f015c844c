/*
 * Tells `quietlog wait` of its line: in the shared memory, and for a waiter on another machine in a file of the folder.
 * The waiter makes that file, and the job writes one line into it at most, so a waiter that is killed costs no disk.
 */
#ifndef QL_FOLDER_AWAITED_H
#define QL_FOLDER_AWAITED_H

#include "config/waits.h"

/* Of the folder and the wait's id. */
#define QL_ANSWER_PATH "%s/.wait-%016lx"

void ql_answer_waits(struct ql_wait *waits, struct ql_subject line, struct ql_match_scratch *scratch);

#endif
