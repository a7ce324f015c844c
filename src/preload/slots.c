#include "preload/slots.h"

#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "base/span.h"
#include "sys/kernel.h"
#include "sys/next.h"

enum { SLOT_COUNT = 21 /* in struct _IO_jump_t, unchanged since glibc 2.1 */, REPLACED_PER_TABLE = 5 };

static void **byte_table;

struct patch {
    void **slots[2 * REPLACED_PER_TABLE];
    void *values[2 * REPLACED_PER_TABLE];
    size_t count;
    uintptr_t start;
    uintptr_t end;
    bool is_read_only;
};

/* A slot is found by its value, so no layout is assumed. */
static bool plan(struct patch *patch, void **table, void *original, void *replacement)
{
    for (size_t i = 0; table && original && i < SLOT_COUNT; i++) {
        if (table[i] != original)
            continue;
        uintptr_t address = (uintptr_t)&table[i];
        patch->start = patch->count && patch->start < address ? patch->start : address;
        patch->end = patch->end > address ? patch->end : address + sizeof(void *);
        patch->slots[patch->count] = &table[i];
        patch->values[patch->count++] = replacement;
        return true;
    }
    return false;
}

static int find_protection(struct dl_phdr_info *object, size_t size, void *context)
{
    struct patch *patch = context;
    uintptr_t page_mask = getauxval(AT_PAGESZ) - 1;
    (void)size;
    for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum; segment++) {
        uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        uintptr_t end = (start + segment->p_memsz) & ~page_mask; /* The loader protects only whole pages. */
        if (segment->p_type == PT_GNU_RELRO && patch->start >= start && patch->start < end) {
            patch->start &= ~page_mask;
            patch->end = ql_min(patch->end, end);
            patch->is_read_only = true;
        }
    }
    return patch->is_read_only;
}

bool ql_patch_stdio(const struct ql_stdio_slots *replacements, struct ql_stdio_slots *originals)
{
    *originals = (struct ql_stdio_slots){
        ql_find_next("_IO_file_read"),  ql_find_next("_IO_file_write"), ql_find_next("_IO_file_seek"),
        ql_find_next("_IO_file_close"), ql_find_next("_IO_file_sync"),  ql_find_next("_IO_wfile_sync"),
    };
    void **tables[] = {ql_find_next("_IO_file_jumps"), ql_find_next("_IO_wfile_jumps")};
    struct patch patch = {0};
    bool is_complete = plan(&patch, tables[0], originals->sync, replacements->sync) &&
                       plan(&patch, tables[1], originals->wide_sync, replacements->wide_sync);
    for (size_t i = 0; i < QL_COUNT(tables); i++)
        is_complete = is_complete && plan(&patch, tables[i], originals->read, replacements->read) &&
                      plan(&patch, tables[i], originals->write, replacements->write) &&
                      plan(&patch, tables[i], originals->seek, replacements->seek) &&
                      plan(&patch, tables[i], originals->close, replacements->close);
    if (!is_complete)
        return false;
    dl_iterate_phdr(find_protection, &patch);
    if (patch.is_read_only && QL_SYSCALL(mprotect, patch.start, patch.end - patch.start, PROT_READ | PROT_WRITE) < 0)
        return false;
    for (size_t i = 0; i < patch.count; i++)
        *patch.slots[i] = patch.values[i];
    if (patch.is_read_only)
        QL_SYSCALL(mprotect, patch.start, patch.end - patch.start, PROT_READ);
    byte_table = tables[0];
    return true;
}

bool ql_uses_patched_table(FILE *file)
{
    /* The table's address follows the FILE. */
    return byte_table && *(void ***)(file + 1) == byte_table;
}
