/* Appends lines to files in the run's folder, one write per line. Nothing is buffered, so kill -9 loses no line. */
#ifndef QL_FOLDER_APPENDER_H
#define QL_FOLDER_APPENDER_H

#include "cause/record.h"
#include "filter/filter.h"
#include "folder/format.h"

enum { QL_CACHED_FILES = 4 };

struct ql_cached_file {
    const struct ql_live_rule *rule;
    uint64_t name_hash;
    char name[QL_KEPT_NAME_BYTES + 1]; /* empty if the name does not fit */
};

/* One writer's state for appending. The first two members are set once, and the rest starts zeroed. */
struct ql_appender {
    const struct ql_context *context;
    const struct ql_filter *filter;
    struct ql_cached_file files[QL_CACHED_FILES];
    struct ql_stamped_head head;
    char record[QL_HELD_BYTES + 1024]; /* scratch space for one formatted line */
};

/* Call when the rules or the thread's name have changed, as file names depend on both. */
static inline void ql_appender_forget_files(struct ql_appender *appender)
{
    memset(appender->files, 0, sizeof appender->files);
}

/* Returns false if the rule's file cannot be written. The first such failure in a run prints a note. */
bool ql_file_append(struct ql_appender *appender, const struct ql_live_rule *rule, ql_span bytes);
/* Like ql_file_append, but to hidden.log. `rule` is the rule that hid the text. */
bool ql_file_append_hidden(struct ql_appender *appender, const struct ql_live_rule *rule, ql_span bytes);
/* The name of the file that `rule` has just appended to; empty if the name is not cached. */
ql_span ql_file_name(const struct ql_appender *appender, const struct ql_live_rule *rule);
bool ql_is_same_file(const struct ql_rule *a, const struct ql_rule *b);

#endif
