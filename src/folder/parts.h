/*
 * A log with a size bound is a row of files. LOG.part000001 is its start and stays. LOG is the newest, and becomes
 * the next part when it is full. The oldest of the others then make way, and one small file stands for them all:
 * LOG.part000007.removed-5120 says that the parts up to 7, which held 5120 lines, are gone.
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

/* False for any other name. */
bool ql_part_read_name(ql_span name, struct ql_log_part *part);
/* Takes `word` and the number behind it off the end of a name. */
bool ql_take_number_after(ql_span *name, const char *word, size_t least_digits, uint64_t *number);
void ql_part_add_path(struct ql_text *path, const char *log, struct ql_log_part part);
void ql_part_describe_gap(struct ql_text *text, uint64_t removed_lines);

/* The size at which a log with this bound is full. A part is never smaller, so a writer that has one open can tell. */
uint64_t ql_part_bytes(uint64_t max_bytes);

enum ql_rotation {
    QL_APPEND_NOW,   /* to the full file, before ql_log_unlock: it is in mid-line, or cannot be renamed */
    QL_OPEN_ANEW,    /* this or another process has made it a part */
    QL_LOG_IS_STUCK, /* another process has been at it for too long */
};

/* For a full log, open for reading and appending, that `next` is to go to. Needs a large stack. */
enum ql_rotation ql_log_rotate(const char *path, int fd, uint64_t max_bytes, ql_span next);
void ql_log_unlock(int fd);

#endif
