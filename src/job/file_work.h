#ifndef QL_JOB_FILE_WORK_H
#define QL_JOB_FILE_WORK_H

/*
 * ql_exclusively for work that opens files and keeps none open. In a host with several threads it gets descriptors of
 * its own, so that the others' open and dup2 cannot meet them.
 */
void ql_do_file_work(void (*work)(void *), void *argument);

#endif
