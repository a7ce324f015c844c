#include "sys/next.h"

#include <dlfcn.h>
#include <link.h>
#include <stddef.h>
#include <sys/auxv.h>

/* Weak, so that a musl program that inherits LD_PRELOAD still starts. */
#pragma weak _r_debug

enum { HIDDEN_VERSION = 0x8000 };

struct symbol_tables {
    const ElfW(Sym) * symbols;
    const char *names;
    const uint32_t *gnu_hash;
    const uint32_t *sysv_hash;
    const ElfW(Half) * versions;
};

static struct symbol_tables tables_of(const struct link_map *object)
{
    struct symbol_tables tables = {0};
    for (const ElfW(Dyn) *entry = object->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
        /* The loader relocates these entries in place, except where the section is read-only. */
        ElfW(Addr) value = entry->d_un.d_ptr;
        const void *address = (const void *)(value < object->l_addr ? value + object->l_addr : value);
        if (entry->d_tag == DT_SYMTAB)
            tables.symbols = address;
        else if (entry->d_tag == DT_STRTAB)
            tables.names = address;
        else if (entry->d_tag == DT_GNU_HASH)
            tables.gnu_hash = address;
        else if (entry->d_tag == DT_HASH)
            tables.sysv_hash = address;
        else if (entry->d_tag == DT_VERSYM)
            tables.versions = address;
    }
    return tables;
}

/* Avoids strcmp, because the look-up may run while a sanitizer is still setting up its own strcmp. */
static bool same_name(const char *a, const char *b)
{
    for (; *a == *b; a++, b++)
        if (!*a)
            return true;
    return false;
}

static bool defines(const struct symbol_tables *tables, uint32_t index, const char *name)
{
    const ElfW(Sym) *symbol = &tables->symbols[index];
    return symbol->st_shndx != SHN_UNDEF && !(tables->versions && (tables->versions[index] & HIDDEN_VERSION)) &&
           same_name(tables->names + symbol->st_name, name);
}

static const ElfW(Sym) * find_symbol(const struct symbol_tables *tables, const char *name)
{
    if (!tables->symbols || !tables->names)
        return NULL;
    if (!tables->gnu_hash) {
        for (uint32_t index = 1; tables->sysv_hash && index < tables->sysv_hash[1]; index++)
            if (defines(tables, index, name))
                return &tables->symbols[index];
        return NULL;
    }
    uint32_t hash = 5381;
    for (const char *c = name; *c; c++)
        hash = hash * 33 + (unsigned char)*c;
    uint32_t bucket_count = tables->gnu_hash[0];
    uint32_t first_hashed = tables->gnu_hash[1];
    const uint32_t *buckets = tables->gnu_hash + 4 + (size_t)tables->gnu_hash[2] * 2;
    for (uint32_t index = buckets[hash % bucket_count]; index; index++) {
        uint32_t chained = buckets[bucket_count + index - first_hashed];
        if ((chained | 1) == (hash | 1) && defines(tables, index, name))
            return &tables->symbols[index];
        if (chained & 1)
            break;
    }
    return NULL;
}

static const struct link_map *after_own_object(void)
{
    const struct link_map *object = _r_debug.r_map;
    while (object && object->l_ld != _DYNAMIC)
        object = object->l_next;
    return object ? object->l_next : NULL;
}

/* Objects loaded after start-up may be unloaded at any moment, so the search ends here. */
static const struct link_map *last_startup_object;

bool ql_precedes_libc(void)
{
    bool has_seen_libc = !&_r_debug;
    for (const struct link_map *object = &_r_debug ? after_own_object() : NULL; object; object = object->l_next) {
        struct symbol_tables tables = has_seen_libc ? (struct symbol_tables){0} : tables_of(object);
        has_seen_libc |= find_symbol(&tables, "gnu_get_libc_version") != NULL;
        last_startup_object = object;
    }
    return has_seen_libc;
}

/* The search continues past libc, because before glibc 2.34 libpthread may follow it. */
static void *find_from(const struct link_map *object, const char *name)
{
    for (; object; object = object == last_startup_object ? NULL : object->l_next) {
        struct symbol_tables tables = tables_of(object);
        const ElfW(Sym) *symbol = find_symbol(&tables, name);
        if (symbol) {
            void *address = (void *)(object->l_addr + symbol->st_value);
            bool is_resolver = ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC;
            return is_resolver ? ((void *(*)(unsigned long))address)(getauxval(AT_HWCAP)) : address;
        }
    }
    return NULL;
}

void *ql_find_next(const char *name)
{
    return &_r_debug ? find_from(after_own_object(), name) : dlsym(RTLD_NEXT, name);
}
