/* What the processes that print see to now and then. */
#ifndef QL_FOLDER_UPKEEP_H
#define QL_FOLDER_UPKEEP_H

/*
 * Makes the run known to `quietlog ps`, keeps the rules up to date, and saves the counts. It may open files, but is
 * cheap enough for every write.
 */
void ql_upkeep(void);

#endif
