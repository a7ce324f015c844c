#include "cli/common/text.h"

#include <locale.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

#include "base/calendar.h"
#include "cli/common/console.h"

/* Bidirectional controls have no width, but reorder the text around them. */
static bool changes_direction(wchar_t c)
{
    return (c >= 0x202A && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
}

int ql_print_sanitized(FILE *stream, ql_span text, int columns)
{
    static bool has_locale;
    if (!has_locale)
        setlocale(LC_CTYPE, "");
    has_locale = true;
    int used = 0;
    while (text.length) {
        wchar_t character = 0;
        size_t length = mbrtowc(&character, text.bytes, text.length, &(mbstate_t){0});
        bool is_character = length && length <= text.length;
        int width = is_character && !changes_direction(character) ? wcwidth(character) : -1;
        if (used + abs(width) > columns)
            break;
        if (stream)
            ql_print_span(stream, width >= 0 ? ql_span_first(text, length) : ql_span_of(character == '\t' ? " " : "?"));
        used += abs(width);
        text = ql_span_from(text, is_character ? length : 1);
    }
    return used;
}

void ql_print_column(ql_span text, int columns)
{
    printf("%*s", columns - ql_print_sanitized(stdout, text, columns), "");
}

void ql_print_truncated(ql_span text, int columns)
{
    const char *mark = ql_print_sanitized(NULL, text, QL_ANY_WIDTH) > columns ? "..." : "";
    ql_print_sanitized(stdout, text, columns - (int)strlen(mark));
    fputs(mark, stdout);
}

void ql_print_json(ql_span text)
{
    size_t capacity = text.length * QL_JSON_BYTES_PER_BYTE + sizeof "\"\"";
    struct ql_text json = ql_text_in(ql_check_alloc(malloc(capacity)), capacity);
    ql_text_add_json(&json, text);
    fputs(json.bytes, stdout);
    free(json.bytes);
}

void ql_print_json_or_null(ql_span text)
{
    if (text.length)
        ql_print_json(text);
    else
        fputs("null", stdout);
}

void ql_print_text_member(const char *name, ql_span text)
{
    printf(", \"%s\": ", name);
    ql_print_json_or_null(text);
}

void ql_print_number_member(const char *name, uint64_t value, bool is_known)
{
    if (is_known)
        printf(", \"%s\": %lu", name, value);
    else
        printf(", \"%s\": null", name);
}

void ql_print_time_member(const char *name, uint64_t unix_ns)
{
    char buffer[40];
    struct ql_text text = QL_TEXT(buffer);
    if (unix_ns)
        ql_text_add_timestamp(&text, unix_ns);
    ql_print_text_member(name, ql_text_span(&text));
}

struct ql_terminal_size ql_terminal_size(void)
{
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    return (struct ql_terminal_size){size.ws_col, size.ws_row};
}
