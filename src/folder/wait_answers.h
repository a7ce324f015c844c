/*
 * Sends a matching line to `quietlog wait`: through shared memory, and to other machines through a .wait-ID file. The
 * waiter creates that file and the job writes at most one line to it, so a killed waiter cannot fill the disk.
 */
#ifndef QL_FOLDER_WAIT_ANSWERS_H
#define QL_FOLDER_WAIT_ANSWERS_H

#include "config/waits.h"

/* A format that takes the folder and the wait's id. */
#define QL_ANSWER_PATH "%s/.wait-%016lx"

void ql_answer_waits(struct ql_wait *waits, struct ql_subject line, struct ql_match_scratch *scratch);

#endif
