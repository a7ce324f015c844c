/* Keeps a packed log within its size bound. The caller needs the log's lock and a large stack. */
#ifndef QL_FOLDER_GAP_H
#define QL_FOLDER_GAP_H

#include "folder/packed.h"

/*
 * Merges the oldest part other than part 1 into the gap. The rules with the most text there lose their lines, so that
 * rare messages survive a flood. Returns false if there is no such part, or on failure.
 */
bool ql_gap_extend(struct ql_packed_files *files, uint64_t max_bytes);
/* Removes the files that the gap has replaced, and returns the total size of the remaining parts. */
uint64_t ql_gap_remove_replaced(const struct ql_packed_files *files);

#endif
