/* Keeps hidden.log small, by packing it whenever it has filled. folder/packed.h describes its files. */
#ifndef QL_FOLDER_HIDDEN_H
#define QL_FOLDER_HIDDEN_H

#include "base/text.h"
#include "process/private_fds.h"

/* How many lines a size bound has removed from this machine's hidden.log. Inside exclusive work. */
uint64_t ql_hidden_removed_lines(void);

/* This machine's hidden.log, in a run that has a folder. Needs a large stack. */
void ql_hidden_path(struct ql_text *path);
/* Opens it for ql_log_append. The descriptor is -errno on failure. Inside exclusive work. */
struct ql_open_log ql_hidden_open(const char *path);
/* Before a line that is not hidden goes there. Returns 0 or -errno. Inside exclusive work. */
int ql_hidden_admit_others(const char *path);
/* After an append that gave QL_LOG_HAS_FILLED. Outside exclusive work; any stack will do. */
void ql_hidden_pack(size_t line_length);
/* Whether it has reached the size at which it takes no more lines. */
bool ql_hidden_is_full(void);

#endif
