#include "cli/suggest/words.h"

#include "base/hash.h"
#include "base/utf8.h"
#include "reading/shape.h"

enum { SHORTEST_HASH = 8, UNIX_TIME_DIGITS = 9 };

static bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

static bool is_alphanumeric(char c)
{
    return ql_is_letter(c) || ql_is_digit(c) || c == '_';
}

static size_t printable_length(ql_span text)
{
    unsigned char c = (unsigned char)text.bytes[0];
    return c < 0x80 ? (c >= ' ' && c != 0x7F) || c == '\t' : ql_utf8_sequence_length(text);
}

/* `list` has a blank before and behind each entry. */
static bool is_among(ql_span text, const char *list)
{
    ql_span rest = ql_span_of(list);
    for (size_t at; (at = ql_span_find(rest, text)) != QL_NOT_FOUND; rest = ql_span_from(rest, at + 1))
        if (at && rest.bytes[at - 1] == ' ' && ql_span_at(rest, at + text.length) == ' ')
            return true;
    return false;
}

bool ql_is_day_or_month(ql_span text)
{
    return text.length == 3 && text.bytes[0] <= 'Z' &&
           is_among(text, " Mon Tue Wed Thu Fri Sat Sun Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec ");
}

bool ql_is_unit(ql_span text)
{
    return text.length && text.length <= strlen("seconds") &&
           is_among(text, " ns us ms s sec secs seconds min B kB KB MB GB TB KiB MiB GiB TiB ");
}

static bool announces_status(ql_span before)
{
    static const char *const words[] = {"code",   "status", "rc",       "ret",        "returned", "errno",
                                        "signal", "exit",   "exitcode", "returncode", "retcode"};
    size_t end = before.length;
    while (end && before.length - end < 3 && strchr(" =:\"", before.bytes[end - 1]))
        end--;
    size_t start = end;
    while (start && ql_is_letter(before.bytes[start - 1]))
        start--;
    for (size_t i = 0; start < end && i < QL_COUNT(words); i++)
        if (ql_span_is_nocase((ql_span){before.bytes + start, end - start}, words[i]))
            return true;
    return ql_span_ends(before, "HTTP/1.1\" ") || ql_span_ends(before, "HTTP/1.0\" ");
}

/* Letters and digits, with the marks that join them in a number, a path or a dotted name. */
static size_t name_length(ql_span text)
{
    bool has_sign = ql_span_at(text, 0) == '-' && ql_is_digit(ql_span_at(text, 1));
    size_t length = 0;
    if (!is_alphanumeric(text.bytes[0]) && text.bytes[0] != '/' && !has_sign)
        return 0;
    for (size_t at = 0; at < text.length; at++) {
        if (is_alphanumeric(text.bytes[at]))
            length = at + 1;
        else if (!text.bytes[at] || !strchr("./-+$%~", text.bytes[at]))
            break;
    }
    return length;
}

/* Letters of other scripts. Box drawing and other symbols start with 0xE2. */
static size_t script_length(ql_span text)
{
    size_t length = 0;
    for (size_t next; length < text.length && (unsigned char)text.bytes[length] >= 0x80 &&
                      text.bytes[length] != '\xE2' && (next = ql_utf8_sequence_length(ql_span_from(text, length)));)
        length += next;
    return length;
}

static bool is_value(ql_span name)
{
    size_t slashes = 0;
    size_t hex_digits = 0;
    for (size_t i = 0; i < name.length; i++) {
        if (ql_is_digit(name.bytes[i]) ||
            (name.bytes[i] == '.' && name.bytes[i - 1] != '.' && name.bytes[i + 1] != '.'))
            return true;
        slashes += name.bytes[i] == '/';
        hex_digits += ql_hex_value(name.bytes[i]) >= 0;
    }
    return name.bytes[0] == '/' || slashes > 1 || (hex_digits == name.length && hex_digits >= SHORTEST_HASH) ||
           ql_is_day_or_month(name);
}

static enum ql_term_kind kind_of_name(ql_span line, ql_span name, const struct ql_term *last)
{
    uint64_t number;
    if (name.length <= 3 && ql_span_to_number(ql_span_from(name, name.bytes[0] == '-'), &number))
        return announces_status(ql_span_first(line, (size_t)(name.bytes - line.bytes))) ? QL_TERM_WORD : QL_TERM_VALUE;
    return is_value(name) || (last->kind == QL_TERM_VALUE && ql_is_unit(name)) ? QL_TERM_VALUE : QL_TERM_WORD;
}

struct ql_term ql_next_term(ql_span line, const struct ql_term *last)
{
    ql_span rest =
        last->text.bytes ? ql_span_from(line, (size_t)(last->text.bytes - line.bytes) + last->text.length) : line;
    size_t length = 0;
    while (is_blank(ql_span_at(rest, length)))
        length++;
    ql_span blanks = ql_span_first(rest, length);
    rest = ql_span_from(rest, length);
    if (!rest.length)
        return (struct ql_term){QL_TERM_END, blanks, rest};
    if ((length = name_length(rest)))
        return (struct ql_term){kind_of_name(line, ql_span_first(rest, length), last), blanks,
                                ql_span_first(rest, length)};
    if ((length = script_length(rest)))
        return (struct ql_term){QL_TERM_WORD, blanks, ql_span_first(rest, length)};
    if ((length = ql_unprintable_length(rest)))
        return (struct ql_term){QL_TERM_VALUE, blanks, ql_span_first(rest, length)};
    /* A run of one mark is one term, so that rulers of any length are alike. */
    size_t mark = printable_length(rest);
    for (length = mark; ql_span_equal(ql_span_first(ql_span_from(rest, length), mark), ql_span_first(rest, mark));)
        length += mark;
    return (struct ql_term){QL_TERM_MARK, blanks, ql_span_first(rest, length)};
}

/* A number that stands alone and has a fraction, such as a loss. Not the seconds of a time, a duration or a size. */
static bool is_measurement(ql_span line, const struct ql_term *term)
{
    ql_span text = term->text;
    size_t start = (size_t)(text.bytes - line.bytes);
    ql_span number = ql_span_split(&text, '/');
    size_t dot = ql_span_find_byte(number, '.');
    bool has_fraction = dot < UNIX_TIME_DIGITS || ql_span_find(number, QL_SPAN("e-")) != QL_NOT_FOUND;
    if (!has_fraction || ql_number_length(number, 0) != number.length)
        return false;
    struct ql_term next = ql_next_term(line, term);
    bool ends_time = start > 1 && line.bytes[start - 1] == ':' && ql_is_digit(line.bytes[start - 2]);
    bool is_uptime =
        line.bytes[0] == '[' && ql_span_trim(ql_span_first(line, start)).length == 1 && ql_span_is(next.text, "]");
    return !ends_time && !is_uptime && !ql_is_unit(next.text);
}

void ql_words_read(struct ql_words *words, ql_span line)
{
    words->line = line;
    words->is_cut = false;
    words->has_names = false;
    words->count = 0;
    words->gaps_with_values = 0;
    words->measurements = 0;
    for (struct ql_term term = {0}; (term = ql_next_term(line, &term)).kind != QL_TERM_END;) {
        if (term.text.bytes + term.text.length > line.bytes + QL_MAX_LINE_BYTES ||
            (term.kind == QL_TERM_WORD && words->count == QL_MAX_WORDS)) {
            const ql_span *last = words->count ? &words->words[words->count - 1] : NULL;
            words->line.length = last ? (size_t)(last->bytes - line.bytes) + last->length : 0;
            words->is_cut = true;
            return;
        }
        if (term.kind == QL_TERM_WORD)
            words->words[words->count++] = term.text;
        if (term.kind != QL_TERM_VALUE)
            continue;
        words->gaps_with_values |= UINT64_C(1) << words->count;
        words->has_names |= !ql_number_length(term.text, 0) && !ql_is_unit(term.text);
        if (is_measurement(line, &term))
            words->measurements = ql_hash_span(words->measurements, term.text);
    }
}

ql_span ql_gap_at(const struct ql_words *words, size_t index)
{
    const char *start = index ? words->words[index - 1].bytes + words->words[index - 1].length : words->line.bytes;
    const char *end = index < words->count ? words->words[index].bytes : words->line.bytes + words->line.length;
    return (ql_span){start, (size_t)(end - start)};
}
