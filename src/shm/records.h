/* The records of one machine's processes, and its counts of warnings and errors. They outlive a killed process. */
#ifndef QL_SHM_RECORDS_H
#define QL_SHM_RECORDS_H

#include "cause/record.h"
#include "shm/memory.h"

enum { QL_MAX_RECORDS = 512 };

/* One load. */
bool ql_is_recorded(void);
void ql_record_from_now_on(void);

/* The first `*count` are in use, or have been. */
struct ql_record *ql_records(size_t *count);
/* False where ql_record_find would find none. It makes no system call once the table is mapped. */
bool ql_has_record(int pid);
/* The record of a process that still runs, or that has only just ended; or NULL. It may read /proc. */
struct ql_record *ql_record_find(int pid);
/* An empty one, but for the pid and the start. NULL where there is no room. */
struct ql_record *ql_record_open(int pid);
/* Marks the records of processes that have gone without a word. It reads /proc. */
void ql_records_notice_vanished(void);

/* NULL until a message was counted. */
const struct ql_message_count *ql_message_counts(void);
/* A new wording is left out once its half of the table is full. */
void ql_count_message(uint64_t template_hash, bool is_error, ql_span text);

#endif
