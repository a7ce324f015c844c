/*
 * The files of a packed log, as hidden.log is. In the order of their lines:
 *
 *     LOG.part000001.gz                the start, which stays
 *     LOG.part000007.removed-5120.gz   the gap: what a size bound has spared of the parts 2 to 7
 *     LOG.part000008.gz, ...           each a row of gzip members
 *     LOG.packing-9-70312-0            the piece: LOG as it was when it filled
 *     LOG                              the newest lines
 *
 * The piece's name says that part 9 counts only up to byte 70312, and that the piece counts from its byte 0 on. So
 * one rename or removal of the piece commits a member, and a kill at any moment leaves each line there once.
 *
 * Writers may still have the piece open. It ends at its seal, and whoever has appended behind that appends again.
 */
#ifndef QL_FOLDER_PACKED_H
#define QL_FOLDER_PACKED_H

#include <limits.h>

#include "folder/parts.h"

/* Alone on a line, this is the seal. Behind a torn record it only ends that. */
#define QL_SEAL "\x18"

struct ql_piece {
    uint64_t part; /* 0 if there is no piece */
    uint64_t part_bytes;
    uint64_t packed_bytes;
};

struct ql_packed_files {
    const char *log;
    uint64_t newest; /* 0 if there is no part */
    struct ql_log_part gap;
    struct ql_piece piece;
};

int ql_packed_look(struct ql_packed_files *files, const char *log);
typedef void ql_visit_packed(struct ql_log_part part, struct ql_piece piece, void *context);
int ql_packed_each_file(const char *log, ql_visit_packed *visit, void *context);
/* Whether it names a part, a gap or a piece, and of which log. */
bool ql_packed_read_name(ql_span name, struct ql_log_part *part, struct ql_piece *piece);

/* These return `path`. */
const char *ql_packed_part_path(char path[PATH_MAX], const char *log, struct ql_log_part part);
const char *ql_packed_piece_path(char path[PATH_MAX], const char *log, struct ql_piece piece);
/*
 * Whoever packs the log locks this file. It is there before the log is, and so tells a packed log from others. It is
 * empty while all lines in the log are hidden ones, which spares `show` a search through millions.
 */
const char *ql_packed_lock_path(char path[PATH_MAX], const char *log);

/* The length of a piece up to its seal, or -errno: -ENODATA if it has no seal yet. Any stack will do. */
long ql_sealed_length(int fd);
/* Whether this record, just appended, came too late for the seal. Returns 1, 0 or -errno. Any stack will do. */
int ql_is_behind_seal(int fd, ql_span record);

#endif
