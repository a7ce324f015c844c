/* Reads a gzip file, or a packed log (folder/packed.h). Each line comes once, even while writers are packing. */
#ifndef QL_CLI_SHOW_UNPACK_H
#define QL_CLI_SHOW_UNPACK_H

#include "base/span.h"

struct ql_unpacked {
    ql_span line;          /* without its newline; valid until the next call */
    uint64_t missed_lines; /* if not 0, there is no line: this many were removed unread */
};

struct ql_unpacker *ql_unpacker_new(const char *path, bool is_packed_log);

/* Returns false at the end. A later call continues with new lines; `is_final` says that there will be none. */
bool ql_unpack(struct ql_unpacker *unpacker, bool is_final, struct ql_unpacked *next);
/* Whether a file could not be read. The error has been printed. */
bool ql_unpacker_has_failed(const struct ql_unpacker *unpacker);

#endif
