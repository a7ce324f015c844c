/*
 * Each machine's copy of its records in the folder. A record is overwritten in place, which costs a large job little
 * and still works once the disk is full. Inside exclusive work, unless it says otherwise.
 */
#ifndef QL_FOLDER_RECORDS_H
#define QL_FOLDER_RECORDS_H

#include "base/arena.h"
#include "cause/record.h"

/* Writes what has changed. The run must have a folder. `state` is QL_IS_OVER, QL_IS_IDLE or 0. */
void ql_records_save(unsigned state);
/* The same, unless another process is at work in the folder: a running host must not wait for that. */
void ql_records_save_in_passing(void);
/* Callable anywhere. */
bool ql_record_is_saved(const struct ql_record *record);
/* Until the next save: a young run's records are saved often, and an old one's seldom. Callable anywhere. */
uint64_t ql_records_interval_ms(void);

/* This machine's, from the shared memory. NULL when memory runs out. */
struct ql_machine *ql_machine_here(bool is_over, struct ql_arena *arena);
/* `here`, which may be NULL, and behind it the other machines that have saved their records in `folder`. */
struct ql_machine *ql_machines_in(const char *folder, struct ql_machine *here, struct ql_arena *arena);

#endif
