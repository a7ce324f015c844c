/* What the processes that print see to now and then. */
#ifndef QL_FOLDER_UPKEEP_H
#define QL_FOLDER_UPKEEP_H

#include <stdbool.h>
#include <stdint.h>

/*
 * Makes the run known to `quietlog ps`, keeps the rules up to date, and saves the counts. It may open
 * files, but is cheap enough for every write. Returns whether anything was due.
 */
bool ql_upkeep(void);
/* Saves the records as a main process starts, so that the folder knows it and has room for it. */
void ql_upkeep_announce(void);

/*
 * For the timer. Other machines see only what was saved, and a rank that hangs writes no more. The time is 0 where
 * the timer is not needed.
 */
uint64_t ql_records_due_ms(void);
void ql_save_records_if_due(void);

#endif
