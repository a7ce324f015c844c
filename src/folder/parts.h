/*
 * Rotates a log that has a size bound. LOG holds the newest lines, and is renamed to the next part when full.
 * LOG.part000001 is never removed. The oldest of the other parts are replaced by one small file, the gap:
 * LOG.part000007.removed-5120 says that parts 2 to 7, which held 5120 lines, are gone.
 */
#ifndef QL_FOLDER_PARTS_H
#define QL_FOLDER_PARTS_H

#include "base/text.h"

struct ql_log_part {
    ql_span log;
    uint64_t number; /* from 1 */
    bool is_gap;
    uint64_t removed_lines;
};

/* Parses the file name of a part or a gap. False for any other name. */
bool ql_part_parse_name(ql_span name, struct ql_log_part *part);
/* Removes `word` and the number that follows it from the end of `name`. */
bool ql_take_number_after(ql_span *name, const char *word, size_t min_digits, uint64_t *number);
void ql_part_add_path(struct ql_text *path, const char *log, struct ql_log_part part);
void ql_part_describe_gap(struct ql_text *text, uint64_t removed_lines);

/* The size at which a log is full. No part is smaller, so a writer can notice that its open file was rotated. */
uint64_t ql_part_bytes(uint64_t max_bytes);

enum ql_rotation {
    QL_APPEND_NOW,   /* append to the full file, then unlock: the log is in mid-line or cannot be renamed */
    QL_REOPEN,       /* this or another process has renamed the log to a part */
    QL_LOG_IS_STUCK, /* another process has held the lock for too long */
};

/* Locks and rotates a full log. `fd` must be readable, and `next` is the text to append. Needs a large stack. */
enum ql_rotation ql_log_rotate(const char *path, int fd, uint64_t max_bytes, ql_span next);
void ql_log_unlock(int fd);

#endif
