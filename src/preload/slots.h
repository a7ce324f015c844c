/* Patches the slots of stdio's two function tables, because glibc's stdio never calls the `write` symbol. */
#ifndef QL_PRELOAD_SLOTS_H
#define QL_PRELOAD_SLOTS_H

#include <stdbool.h>
#include <stdio.h>

struct ql_stdio_slots {
    ssize_t (*read)(FILE *file, void *buffer, ssize_t length);
    ssize_t (*write)(FILE *file, const void *bytes, ssize_t length);
    off_t (*seek)(FILE *file, off_t offset, int whence);
    int (*close)(FILE *file);
    int (*sync)(FILE *file);
    int (*wide_sync)(FILE *file);
};

/* Patches all slots or none, and restores the page's protection. `originals` is filled before any slot changes. */
bool ql_patch_stdio(const struct ql_stdio_slots *replacements, struct ql_stdio_slots *originals);
/* Whether the FILE is an ordinary byte stream, and not, say, one from fopencookie. */
bool ql_uses_patched_table(FILE *file);

#endif
