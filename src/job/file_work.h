/* Exclusive work that opens files. */
#ifndef QL_JOB_FILE_WORK_H
#define QL_JOB_FILE_WORK_H

/*
 * Like ql_exclusively, for work that closes every file it opens. In a multithreaded host the work gets a private
 * descriptor table, so that it cannot race with the host's open and dup2.
 */
void ql_do_file_work(void (*work)(void *), void *argument);

#endif
