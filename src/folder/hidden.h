/*
 * Keeps hidden.log small by compressing ("packing") it whenever it fills. folder/packed.h describes the files.
 *
 * Appending takes no lock. The writer that fills the log locks .lock-hidden.log, renames the log to a segment,
 * compresses the segment, and appends the result to the newest part as one gzip member.
 */
#ifndef QL_FOLDER_HIDDEN_H
#define QL_FOLDER_HIDDEN_H

#include "base/text.h"
#include "process/private_fds.h"

/* How many lines a size bound has removed from this machine's hidden.log. Inside exclusive work. */
uint64_t ql_hidden_removed_lines(void);

/* Adds the path of this machine's hidden.log. The run must have a folder. Needs a large stack. */
void ql_hidden_path(struct ql_text *path);
/* Opens hidden.log for ql_log_append. The descriptor is -errno on failure. Inside exclusive work. */
struct ql_open_log ql_hidden_open(const char *path);
/* Call before appending a line that is not hidden. Returns 0 or -errno. Inside exclusive work. */
int ql_hidden_mark_mixed(const char *path);
/* Call after an append that returned QL_LOG_HAS_FILLED. Outside exclusive work; any stack will do. */
void ql_hidden_pack(size_t line_length);
/* Whether hidden.log has reached its hard limit. It then takes no more lines, so those lines are shown. */
bool ql_hidden_is_full(void);

#endif
