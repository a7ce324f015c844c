#include "sys/caller.h"

#include <link.h>
#include <unwind.h>

#include "base/span.h"
#include "sys/next.h"

enum { MAX_FRAMES = 64 };

/* The layout of glibc 2.35's struct dl_find_object. */
struct found_object {
    unsigned long long flags;
    void *start;
    void *end;
    struct link_map *map;
    void *unwind_table;
    unsigned long long reserved[7];
};

struct search {
    uintptr_t address;
    struct found_object *found;
    const char *path;
};

static int search_object(struct dl_phdr_info *object, size_t size, void *context)
{
    struct search *search = context;
    bool holds_address = false;
    (void)size;
    search->found->unwind_table = NULL;
    for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum; segment++) {
        uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        holds_address |= segment->p_type == PT_LOAD && search->address - start < segment->p_memsz;
        if (segment->p_type == PT_GNU_EH_FRAME)
            search->found->unwind_table = (void *)start;
    }
    search->path = holds_address ? object->dlpi_name : NULL;
    return holds_address;
}

/* Returns the object's path, or NULL. _dl_find_object takes no lock, but glibc before 2.35 lacks it. */
static const char *find_object(void *address, struct found_object *found)
{
    static atomic_bool is_missing;
    int (*native)(void *, struct found_object *) =
        is_missing ? NULL : QL_NEXT_AS(__typeof__(native), "_dl_find_object");
    if (native)
        return native(address, found) == 0 ? found->map->l_name : NULL;
    is_missing = true;
    struct search search = {(uintptr_t)address, found, NULL};
    dl_iterate_phdr(search_object, &search);
    return search.path;
}

/* The static unwinder calls this symbol. Linking to glibc's would stop the library from loading before 2.35. */
int ql_find_object_for_unwinder(void *address, struct found_object *found) __asm__("_dl_find_object");
__attribute__((used)) int ql_find_object_for_unwinder(void *address, struct found_object *found)
{
    return find_object(address, found) ? 0 : -1;
}

static bool is_runtime_library(const char *path)
{
    static const char prefixes[][14] = {
        "libc.so", "libc-2.", "libpthread", "libstdc++", "libc++.so", "libc++abi", "libgcc_s", "libquietlog",
    };
    ql_span name = ql_span_base_name(ql_span_of(path));
    for (size_t i = 0; i < QL_COUNT(prefixes); i++)
        if (ql_span_starts(name, prefixes[i]))
            return true;
    return false;
}

struct walk {
    const char *own_path;
    const char *caller;
    unsigned frames;
};

static _Unwind_Reason_Code visit_frame(struct _Unwind_Context *frame, void *context)
{
    struct walk *walk = context;
    struct found_object found;
    const char *path = find_object((void *)(_Unwind_GetIP(frame) - 1), &found);
    if (!walk->frames++)
        walk->own_path = path;
    if (path && (path == walk->own_path || is_runtime_library(path)) && walk->frames < MAX_FRAMES)
        return _URC_NO_REASON;
    walk->caller = walk->frames < MAX_FRAMES ? path : NULL;
    return _URC_END_OF_STACK;
}

const char *ql_calling_object(void)
{
    struct walk walk = {0};
    _Unwind_Backtrace(visit_frame, &walk);
    return walk.caller;
}
