/* Holds a packed log to a size bound. The caller has the log's lock and a large stack. */
#ifndef QL_FOLDER_GAP_H
#define QL_FOLDER_GAP_H

#include "folder/packed.h"

/*
 * Merges the oldest part behind the start into the gap. The rules with the most text there lose their lines, and
 * the others keep all of theirs. False if there is no such part, or on failure.
 */
bool ql_widen_gap(struct ql_packed_files *files, uint64_t max_bytes);
/* Removes the files that the gap has replaced, and returns the size of the others. */
uint64_t ql_tidy_parts(const struct ql_packed_files *files);

#endif
