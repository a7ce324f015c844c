/*
 * The files of a packed (compressed) log, such as hidden.log. In the order of their lines:
 *
 *     LOG.part000001.gz                the first part, which is never removed
 *     LOG.part000007.removed-5120.gz   the gap: the lines of parts 2 to 7 that a size bound has kept
 *     LOG.part000008.gz, ...           later parts, each a sequence of gzip members
 *     LOG.packing-9-70312-0            the segment: LOG as it was when it filled
 *     LOG                              the newest lines
 *
 * The segment's name says that part 9 is valid only up to byte 70312, and that packing resumes at the segment's byte 0.
 * Readers stop at the valid length, and the next packer truncates to it. So renaming or removing the segment commits a
 * member atomically, and each line exists exactly once after a kill or a full disk.
 *
 * A writer may still have the segment open, and may be stopped for hours. So the packer does not wait: it appends a
 * seal and packs only the text before the seal. A writer whose record landed after the seal appends the record again.
 */
#ifndef QL_FOLDER_PACKED_H
#define QL_FOLDER_PACKED_H

#include <limits.h>

#include "folder/parts.h"

/* The seal is this byte alone on a line. After a torn record, the byte only terminates that record. */
#define QL_SEAL "\x18"

struct ql_segment {
    uint64_t part; /* 0 if there is no segment */
    uint64_t part_bytes;
    uint64_t packed_bytes;
};

struct ql_packed_files {
    const char *log;
    uint64_t newest; /* 0 if there is no part */
    struct ql_log_part gap;
    struct ql_segment segment;
};

int ql_packed_scan(struct ql_packed_files *files, const char *log);
typedef void ql_visit_packed(struct ql_log_part part, struct ql_segment segment, void *context);
int ql_packed_each_file(const char *log, ql_visit_packed *visit, void *context);
/* Parses the file name of a part, a gap or a segment. False for any other name. */
bool ql_packed_parse_name(ql_span name, struct ql_log_part *part, struct ql_segment *segment);

/* These return `path`. */
const char *ql_packed_part_path(char path[PATH_MAX], const char *log, struct ql_log_part part);
const char *ql_packed_segment_path(char path[PATH_MAX], const char *log, struct ql_segment segment);
/*
 * The file that a packer locks. It is created before the log, so its presence marks a log as packed. It stays empty
 * while the log holds only hidden lines, which saves plain `show` a search through millions of lines.
 */
const char *ql_packed_lock_path(char path[PATH_MAX], const char *log);

/* A segment's length before its seal, -ENODATA if there is no seal yet, or another -errno. Any stack will do. */
long ql_sealed_length(int fd);
/* Whether `record`, just appended, landed after the seal. Returns 1, 0 or -errno. Any stack will do. */
int ql_is_after_seal(int fd, ql_span record);

#endif
