#include "run/environment.h"

#include <unistd.h>

#include "base/text.h"

static size_t count_entries(const char *const *strings)
{
    size_t count = 0;
    while (strings && strings[count])
        count++;
    return count;
}

const char **ql_copy_strings(const char *const *strings, struct ql_arena *arena)
{
    size_t count = count_entries(strings);
    const char **copy = QL_NEW(arena, const char *, count + QL_SPARE_ENTRIES + 1);
    for (size_t i = 0; copy && i < count; i++)
        if (!(copy[i] = ql_arena_copy(arena, ql_span_of(strings[i]))))
            return NULL;
    return copy;
}

/* The entry with this "NAME=", or the NULL at the end. */
static const char **place_of(const char **entries, ql_span name_and_sign)
{
    while (*entries && strncmp(*entries, name_and_sign.bytes, name_and_sign.length) != 0)
        entries++;
    return entries;
}

void ql_publish(const char **copy, const char *name, ql_span value, struct ql_arena *arena)
{
    ql_span prefix = ql_span_of(ql_arena_join(arena, ql_span_of(name), QL_SPAN("=")));
    char *entry = prefix.length ? ql_arena_join(arena, prefix, value) : NULL;
    char *hosts_entry = entry ? ql_arena_copy(arena, ql_span_of(entry)) : NULL;
    if (!hosts_entry)
        return;
    *place_of(copy, prefix) = entry;

    /* In place where possible: Go and others read the original array, not `environ`. */
    const char **place = environ ? place_of((const char **)environ, prefix) : NULL;
    if (place && *place) {
        *place = hosts_entry;
        return;
    }
    size_t count = count_entries((const char *const *)environ);
    char **longer = QL_NEW(arena, char *, count + 2);
    if (!longer)
        return;
    for (size_t i = 0; environ && i < count; i++)
        longer[i] = environ[i];
    longer[count] = hosts_entry;
    environ = longer;
}

static bool is_separator(char c, const char *separators)
{
    while (*separators && *separators != c)
        separators++;
    return *separators != '\0';
}

/* Not strcspn: its tables would cost every starting process a page fault. */
static size_t entry_length(const char *text, const char *separators)
{
    size_t length = 0;
    while (text[length] && !is_separator(text[length], separators))
        length++;
    return length;
}

void ql_publish_absolute(const char **copy, const char *name, const char *separators, bool bare_names_stay,
                         const char *directory, struct ql_arena *arena)
{
    const char *rest = ql_env_find(copy, ql_span_of(name));
    /* A directory with a separator in its name would be read as two entries. */
    if (!rest || directory[0] != '/' || directory[entry_length(directory, separators)])
        return;
    size_t entry_count = 1;
    for (const char *c = rest; *c; c++)
        entry_count += is_separator(*c, separators);
    size_t capacity = strlen(rest) + entry_count * (strlen(directory) + 1) + 1;
    char *buffer = ql_arena_take(arena, capacity);
    if (!buffer)
        return;
    struct ql_text value = ql_text_in(buffer, capacity);
    bool changed = false;
    while (*rest) {
        ql_span entry = {rest, entry_length(rest, separators)};
        bool is_for_loader = bare_names_stay && (*rest == '$' || ql_span_find_byte(entry, '/') == QL_NOT_FOUND);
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
