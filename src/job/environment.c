#include "job/environment.h"

#include <unistd.h>

#include "base/text.h"

const char **ql_copy_strings(const char *const *strings, struct ql_arena *arena)
{
    size_t count = 0;
    while (strings && strings[count])
        count++;
    const char **copy = QL_NEW(arena, const char *, count + 1);
    for (size_t i = 0; copy && i < count; i++)
        if (!(copy[i] = ql_arena_copy(arena, ql_span_of(strings[i]))))
            return NULL;
    return copy;
}

/* Sets the entry, and returns the array, which is a new one if the name is new. Does nothing without memory. */
static const char **with_entry(const char **entries, ql_span name_and_sign, ql_span value, struct ql_arena *arena)
{
    const char *entry = ql_arena_join(arena, name_and_sign, value);
    size_t count = 0;
    for (; entry && entries && entries[count]; count++) {
        /* Replace in place, because Go and others read the original array and not `environ`. */
        if (strncmp(entries[count], name_and_sign.bytes, name_and_sign.length) == 0) {
            entries[count] = entry;
            return entries;
        }
    }
    const char **longer = entry ? QL_NEW(arena, const char *, count + 2) : NULL;
    if (!longer)
        return entries;
    for (size_t i = 0; i < count; i++)
        longer[i] = entries[i];
    longer[count] = entry;
    return longer;
}

void ql_publish(const char ***copy, const char *name, ql_span value, struct ql_arena *arena)
{
    ql_span prefix = ql_span_of(ql_arena_join(arena, ql_span_of(name), QL_SPAN("=")));
    if (!prefix.length)
        return;
    *copy = with_entry(*copy, prefix, value, arena);
    environ = (char **)with_entry((const char **)environ, prefix, value, arena);
}

static bool is_separator(char c, const char *separators)
{
    while (*separators && *separators != c)
        separators++;
    return *separators != '\0';
}

/* Avoids strcspn, whose tables would cost every starting process a page fault. */
static size_t entry_length(const char *text, const char *separators)
{
    size_t length = 0;
    while (text[length] && !is_separator(text[length], separators))
        length++;
    return length;
}

void ql_publish_absolute(const char ***copy, const char *name, const char *separators, bool keeps_bare_names,
                         const char *directory, struct ql_arena *arena)
{
    const char *rest = ql_env_find(*copy, ql_span_of(name));
    /* A directory with a separator in its name would be read as two entries. */
    if (!rest || directory[0] != '/' || directory[entry_length(directory, separators)])
        return;
    size_t entry_count = 1;
    for (const char *c = rest; *c; c++)
        entry_count += is_separator(*c, separators);
    size_t capacity = strlen(rest) + entry_count * (strlen(directory) + 1) + 1;
    char *buffer = ql_arena_alloc(arena, capacity);
    if (!buffer)
        return;
    struct ql_text value = ql_text_in(buffer, capacity);
    bool changed = false;
    while (*rest) {
        ql_span entry = {rest, entry_length(rest, separators)};
        bool is_for_loader = keeps_bare_names && (*rest == '$' || ql_span_find_byte(entry, '/') == QL_NOT_FOUND);
        rest += entry.length;
        if (entry.length && entry.bytes[0] != '/' && !is_for_loader) {
            ql_text_format(&value, "%s%s", directory, directory[1] ? "/" : "");
            entry = ql_span_from(entry, ql_span_starts(entry, "./") ? 2 : 0);
            changed = true;
        }
        ql_text_add(&value, entry);
        if (*rest)
            ql_text_add_char(&value, *rest++);
    }
    if (changed)
        ql_publish(copy, name, ql_text_span(&value), arena);
}
