#include "base/text.h"

#include "base/utf8.h"

struct ql_text ql_text_in(char *buffer, size_t capacity)
{
    buffer[0] = '\0';
    return (struct ql_text){.bytes = buffer, .capacity = capacity};
}

void ql_text_add(struct ql_text *text, ql_span span)
{
    size_t fitting = ql_min(span.length, text->capacity - 1 - text->length);
    if (fitting)
        memcpy(text->bytes + text->length, span.bytes, fitting);
    text->length += fitting;
    text->bytes[text->length] = '\0';
    text->overflowed |= fitting < span.length;
}

void ql_text_add_char(struct ql_text *text, char c)
{
    ql_text_add(text, (ql_span){&c, 1});
}

void ql_text_truncate(struct ql_text *text, size_t length)
{
    text->length = ql_min(length, text->length);
    text->bytes[text->length] = '\0';
    text->overflowed = false;
}

struct number_style {
    size_t width;
    char padding;
    unsigned base;
    bool is_negative;
};

static void add_number(struct ql_text *text, uint64_t value, struct number_style style)
{
    char digits[24];
    size_t start = sizeof digits;
    do {
        digits[--start] = "0123456789abcdef"[value % style.base];
        value /= style.base;
    } while (value);
    while (style.padding == '0' && start > 1 && sizeof digits - start + style.is_negative < style.width)
        digits[--start] = '0';
    if (style.is_negative)
        digits[--start] = '-';
    while (start && sizeof digits - start < style.width)
        digits[--start] = ' ';
    ql_text_add(text, (ql_span){digits + start, sizeof digits - start});
}

/* `spec` points just behind the percent sign. Returns the rest of the format. */
static const char *add_conversion(struct ql_text *text, const char *spec, va_list *args)
{
    struct number_style style = {.padding = *spec == '0' ? '0' : ' ', .base = 10};
    for (; ql_is_digit(*spec); spec++)
        style.width = style.width * 10 + (size_t)(*spec - '0');
    bool is_long = *spec == 'l' || *spec == 'z';
    spec += is_long;

    if (*spec == '.') {
        size_t length = (size_t)va_arg(*args, int);
        ql_text_add(text, (ql_span){va_arg(*args, const char *), length});
        return spec + strlen(".*s");
    }
    if (*spec == 's') {
        ql_text_add(text, ql_span_of(va_arg(*args, const char *)));
    } else if (*spec == 'c') {
        ql_text_add_char(text, (char)va_arg(*args, int));
    } else if (*spec == 'd') {
        long value = is_long ? va_arg(*args, long) : (long)va_arg(*args, int);
        style.is_negative = value < 0;
        add_number(text, value < 0 ? 0 - (uint64_t)value : (uint64_t)value, style);
    } else if (*spec == 'u' || *spec == 'x') {
        style.base = *spec == 'x' ? 16 : 10;
        add_number(text, is_long ? va_arg(*args, unsigned long) : (unsigned long)va_arg(*args, unsigned), style);
    } else {
        ql_text_add_char(text, *spec);
    }
    return spec + 1;
}

void ql_text_vformat(struct ql_text *text, const char *format, va_list args)
{
    va_list own;
    va_copy(own, args);
    while (*format) {
        const char *percent = strchrnul(format, '%');
        ql_text_add(text, (ql_span){format, (size_t)(percent - format)});
        format = *percent ? add_conversion(text, percent + 1, &own) : percent;
    }
    va_end(own);
}

void ql_text_format(struct ql_text *text, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    ql_text_vformat(text, format, args);
    va_end(args);
}

static void add_json_escape(struct ql_text *text, unsigned char c)
{
    static const char plain[] = "\"\\\n\r\t";
    const char *known = c ? strchr(plain, c) : NULL;
    if (known)
        ql_text_format(text, "\\%c", "\"\\nrt"[known - plain]);
    else if (c < 0x80)
        ql_text_format(text, "\\u%04x", c);
    else
        ql_text_add(text, QL_SPAN("\xEF\xBF\xBD"));
}

void ql_text_add_json(struct ql_text *text, ql_span span)
{
    size_t plain = 0;
    ql_text_add_char(text, '"');
    while (plain < span.length) {
        unsigned char c = (unsigned char)span.bytes[plain];
        size_t length = c < 0x80 ? 1 : ql_utf8_sequence_length(ql_span_from(span, plain));
        if (length && c >= 0x20 && c != '"' && c != '\\') {
            plain += length;
            continue;
        }
        ql_text_add(text, ql_span_first(span, plain));
        add_json_escape(text, c);
        span = ql_span_from(span, plain + 1);
        plain = 0;
    }
    ql_text_add(text, span);
    ql_text_add_char(text, '"');
}

void ql_text_add_file_name(struct ql_text *text, ql_span span)
{
    for (size_t i = 0; i < span.length; i++) {
        char c = span.bytes[i];
        if (c == '/' || (unsigned char)c < 0x20 || c == 0x7f || (i == 0 && c == '.'))
            c = '_';
        ql_text_add_char(text, c);
    }
}
