/* One log file of a run, read as records. It holds no descriptor between reads, since a run may have thousands. */
#ifndef QL_CLI_SHOW_SOURCE_H
#define QL_CLI_SHOW_SOURCE_H

#include "base/span.h"

enum { QL_STAMP_BYTES = sizeof "2026-01-05T10:11:12.345678Z" - 1 };

/* A field is empty where it is not known. Valid until the source's next record. */
struct ql_record {
    ql_span rank;
    ql_span pid;
    ql_span tid;
    ql_span thread;
    ql_span line; /* without its newline */
    bool is_stamped;
};

struct ql_source {
    char *path;
    ql_span name;      /* the end of `path`, from the run's folder on */
    unsigned copy_set; /* 0 unless `copy` rules write to it */
    uint64_t size;     /* how far to read */
    uint64_t offset;   /* how far it was read */
    bool is_plain;
    bool has_failed;

    struct ql_record record;
    char time[QL_STAMP_BYTES]; /* of the latest record that had one; zeros before that */
    char *buffer;
    size_t capacity;
    ql_span unread;
};

/* False at `size`; the source then holds no memory. Unless `is_final`, an unfinished line is left for later. */
bool ql_source_next(struct ql_source *source, size_t buffer_bytes, bool is_final);
/* What the file's name tells: [rankR.]HOST.PID.TID.log, rankR.log or THREAD.log. */
struct ql_record ql_record_by_name(ql_span name);

#endif
