/*
 * Saves each machine's records to a file in the folder, and loads them. Records are overwritten in place, which is
 * cheap for a large job and still works on a full disk. Inside exclusive work, unless stated otherwise.
 */
#ifndef QL_FOLDER_RECORDS_H
#define QL_FOLDER_RECORDS_H

#include "base/arena.h"
#include "cause/record.h"

/* Writes the records that have changed. The run must have a folder. `state` is QL_IS_OVER, QL_IS_IDLE or 0. */
void ql_records_save(unsigned state);
/* Like ql_records_save, but gives up if the run's lock is taken: a running host must not wait for that lock. */
void ql_records_try_save(void);
/* Whether the record is unchanged since its last save. Callable anywhere. */
bool ql_record_is_saved(const struct ql_record *record);
/* The time between saves, which grows with the run's age. Callable anywhere. */
uint64_t ql_records_interval_ms(void);
/* Adds `prefix` and this machine's id. Without shared memory, each process counts as a machine. Callable anywhere. */
void ql_add_machine_file_name(struct ql_text *text, const char *prefix);

/* A snapshot of this machine's records, from shared memory. NULL when memory runs out. */
struct ql_machine *ql_local_machine(bool is_over, struct ql_arena *arena);
/* Returns a list of `here`, which may be NULL, and the other machines that have saved their records in `folder`. */
struct ql_machine *ql_load_machines(const char *folder, struct ql_machine *here, struct ql_arena *arena);

#endif
