#include "support/expect.h"

#include <regex.h>
#include <stdio.h>
#include <string.h>

enum { QUOTED_END_BYTES = 700, CONTEXT_BYTES = 60 };

static const char *escaped(const char *data, size_t length)
{
    char *text = scratch_memory(4 * length + 1);
    char *end = text;
    for (size_t i = 0; i < length; i++) {
        unsigned char byte = (unsigned char)data[i];
        if (byte == '\n' || byte == '\r')
            end = stpcpy(end, byte == '\n' ? "\\n" : "\\r");
        else
            end += snprintf(end, 5, byte < ' ' || byte > '~' ? "\\x%02x" : "%c", byte);
    }
    return text;
}

const char *quoted(bytes content)
{
    if (content.length <= (size_t)2 * QUOTED_END_BYTES)
        return formatted("\"%s\"", escaped(content.data, content.length));
    return formatted("\"%s\" ... \"%s\" (%zu bytes)", escaped(content.data, QUOTED_END_BYTES),
                     escaped(content.data + content.length - QUOTED_END_BYTES, QUOTED_END_BYTES), content.length);
}

size_t count_of(bytes content, const char *text)
{
    size_t count = 0;
    size_t length = strlen(text);
    const char *end = content.data + content.length;
    assert_true(length > 0);
    for (const char *at = content.data; (at = memmem(at, (size_t)(end - at), text, length)); at += length)
        count++;
    return count;
}

static bool search(bytes content, const char *pattern, regmatch_t groups[2])
{
    regex_t compiled;
    if (regcomp(&compiled, pattern, REG_EXTENDED | REG_NEWLINE))
        FAIL("not a pattern: %s", pattern);
    groups[0] = (regmatch_t){0, (regoff_t)content.length};
    bool found = !regexec(&compiled, content.data, 2, groups, REG_STARTEND);
    regfree(&compiled);
    return found;
}

bool matches(bytes content, const char *pattern)
{
    regmatch_t groups[2];
    return search(content, pattern, groups);
}

const char *captured(bytes content, const char *pattern)
{
    regmatch_t groups[2];
    if (!search(content, pattern, groups) || groups[1].rm_so < 0)
        FAIL("%s captures nothing in %s", pattern, quoted(content));
    return copied(content.data + groups[1].rm_so, (size_t)(groups[1].rm_eo - groups[1].rm_so)).data;
}

bool next_line(bytes *rest, bytes *line)
{
    const char *newline = memchr(rest->data, '\n', rest->length);
    *line = (bytes){rest->data, newline ? (size_t)(newline + 1 - rest->data) : rest->length};
    rest->data += line->length;
    rest->length -= line->length;
    return line->length > 0;
}

static bytes lines_by_author(bytes content, bool quietlogs)
{
    static const char prefix[] = "quietlog: ";
    char *chosen = scratch_memory(content.length + 1);
    char *end = chosen;
    for (bytes line; next_line(&content, &line);)
        if ((strncmp(line.data, prefix, sizeof prefix - 1) == 0) == quietlogs)
            end = mempcpy(end, line.data, line.length);
    return (bytes){chosen, (size_t)(end - chosen)};
}

bytes notes_in(bytes content)
{
    return lines_by_author(content, true);
}

bytes without_notes(bytes content)
{
    return lines_by_author(content, false);
}

void check_bytes(test_place place, bytes actual, bytes expected)
{
    size_t same = 0;
    while (same < actual.length && same < expected.length && actual.data[same] == expected.data[same])
        same++;
    if (same == actual.length && same == expected.length)
        return;
    size_t from = same > QUOTED_END_BYTES ? same - CONTEXT_BYTES : 0;
    fail_at(place.file, place.line, "%s differs at byte %zu; from byte %zu:\n  expected %s\n  found    %s",
            place.subject, same, from, quoted((bytes){expected.data + from, expected.length - from}),
            quoted((bytes){actual.data + from, actual.length - from}));
}

void check_count(test_place place, bytes actual, const char *text, size_t least, size_t most)
{
    size_t count = count_of(actual, text);
    if (count < least || count > most)
        fail_at(place.file, place.line, "%s holds %s %zu times, not %zu%s:\n  %s", place.subject,
                quoted(bytes_of(text)), count, least, most > least ? " or more" : "", quoted(actual));
}

void check_match(test_place place, bytes actual, const char *pattern)
{
    if (!matches(actual, pattern))
        fail_at(place.file, place.line, "%s does not match %s:\n  %s", place.subject, pattern, quoted(actual));
}
