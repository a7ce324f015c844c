/* The lines of one gzip file, or of a packed log, each once, while its writers go on packing it. */
#ifndef QL_CLI_SHOW_UNPACK_H
#define QL_CLI_SHOW_UNPACK_H

#include "base/span.h"

struct ql_unpacked {
    ql_span line;          /* without its newline; valid until the next call */
    uint64_t missed_lines; /* unless this is 0, it stands in place of a line: so many were removed unread */
};

struct ql_unpacker *ql_unpacker_new(const char *path, bool is_packed_log);

/* False at the end; a later call goes on with what is new. `is_final` says that no such call will come. */
bool ql_unpack(struct ql_unpacker *unpacker, bool is_final, struct ql_unpacked *next);
/* Whether some file could not be read, which the user was told. */
bool ql_unpacker_has_failed(const struct ql_unpacker *unpacker);

#endif
