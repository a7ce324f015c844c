/* Appends lines to the files in the run's folder, each with one write. Nothing is buffered, so kill -9 loses none. */
#ifndef QL_FOLDER_APPENDER_H
#define QL_FOLDER_APPENDER_H

#include "cause/record.h"
#include "filter/filter.h"
#include "folder/format.h"

enum { QL_CACHED_FILES = 4 };

struct ql_cached_file {
    const struct ql_live_rule *rule;
    uint64_t name_hash;
    char name[QL_KEPT_NAME_BYTES + 1]; /* empty if it is longer */
};

/* One writer's way to the files. Its first two members are set once, and the rest starts zeroed. */
struct ql_appender {
    const struct ql_context *context;
    const struct ql_filter *filter;
    struct ql_cached_file files[QL_CACHED_FILES];
    struct ql_stamped_head head;
    char record[QL_HELD_BYTES + 1024]; /* a line in a file's format */
};

/* When the rules or the thread's name have changed. */
static inline void ql_appender_forget_files(struct ql_appender *appender)
{
    memset(appender->files, 0, sizeof appender->files);
}

/* False, after saying so once in the run, if the rule's file cannot be written. */
bool ql_file_append(struct ql_appender *appender, const struct ql_live_rule *rule, ql_span bytes);
/* The same for hidden.log, with the rule that hid the text. */
bool ql_file_append_hidden(struct ql_appender *appender, const struct ql_live_rule *rule, ql_span bytes);
/* Of the file that the rule has just appended to; empty if that is not known. */
ql_span ql_file_name(const struct ql_appender *appender, const struct ql_live_rule *rule);
bool ql_is_same_file(const struct ql_rule *a, const struct ql_rule *b);

#endif
