/* Periodic housekeeping, done by the processes that print. */
#ifndef QL_FOLDER_HOUSEKEEPING_H
#define QL_FOLDER_HOUSEKEEPING_H

#include <stdbool.h>
#include <stdint.h>

/*
 * Makes the run visible to `quietlog ps`, polls the mailbox, reloads edited rules and saves the counts. Cheap enough
 * for every write, although it opens files when work is due. Returns whether any work was due.
 */
bool ql_housekeeping(void);
/* Saves the records as a main process starts, so that the folder lists the process and has disk space for it. */
void ql_announce_process(void);

/*
 * When the timer should next save the records, or 0 for never. The timer is needed because other machines see only
 * saved records, and a hung rank makes no more writes that would save them.
 */
uint64_t ql_records_due_ms(void);
void ql_save_records_if_due(void);

#endif
