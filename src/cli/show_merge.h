/* All of a run's log files as one stream of records: by time where they have times, else file by file. */
#ifndef QL_CLI_SHOW_MERGE_H
#define QL_CLI_SHOW_MERGE_H

#include "cli/show_copies.h"

struct ql_merge {
    const char *folder;
    struct ql_copies *copies;
    struct ql_source **sources;
    size_t count;
    size_t capacity;
    void *by_path; /* a tree of tsearch's */
    bool has_failed;
};

struct ql_merge ql_merge_of(const char *folder);
void ql_merge_release(struct ql_merge *merge);

/* Hands `take` each source at each record that is new since the last call, until `take` returns false. */
void ql_merge_read(struct ql_merge *merge, bool is_final, bool (*take)(const struct ql_source *source, void *context),
                   void *context);

#endif
