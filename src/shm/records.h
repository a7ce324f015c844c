/* The records of this machine's processes, and the counts of warnings and errors. Both outlive a killed process. */
#ifndef QL_SHM_RECORDS_H
#define QL_SHM_RECORDS_H

#include "cause/record.h"
#include "shm/memory.h"

enum { QL_MAX_RECORDS = 512 };

bool ql_is_recorded(void);
void ql_record_from_now_on(void);

/* Returns the table, whose first `*count` records have been used. */
struct ql_record *ql_records(size_t *count);
/* A cheap filter before ql_record_find, which makes no system call once the table is mapped. */
bool ql_has_record(int pid);
/* The record of a running or just ended process, or NULL. May read /proc. */
struct ql_record *ql_record_find(int pid);
/* Returns a record with only the pid and start time set, or NULL if there is no room. */
struct ql_record *ql_record_open(int pid);
/* Marks the records of processes that died without recording their end. Reads /proc. */
void ql_records_mark_vanished(void);

/* NULL until a message was counted. */
const struct ql_message_count *ql_message_counts(void);
/* Errors and warnings each have a part of the table. A new template is ignored once its part is full. */
void ql_count_message(uint64_t template_hash, bool is_error, ql_span text);

#endif
