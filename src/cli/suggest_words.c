#include "cli/suggest_words.h"

#include "base/hash.h"
#include "base/utf8.h"
#include "engine/shape.h"

/* A long line is read up to the end of a word, if one comes soon enough. */
enum { ENOUGH_PARTS = 200, MAX_PARTS = 280 };

static bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

static size_t printable_length(ql_span text)
{
    unsigned char c = (unsigned char)text.bytes[0];
    if (c < 0x80)
        return (c >= ' ' && c != 0x7F) || c == '\t';
    return ql_utf8_sequence_length(text);
}

static bool announces_status(ql_span before)
{
    static const char *const words[] = {"code",   "status", "rc",       "ret",        "returned", "errno",
                                        "signal", "exit",   "exitcode", "returncode", "retcode"};
    size_t end = before.length;
    while (end && before.length - end < 3 && strchr(" =:\"", before.bytes[end - 1]))
        end--;
    if (end == before.length)
        return false;
    size_t start = end;
    while (start && ql_is_letter(before.bytes[start - 1]))
        start--;
    for (size_t i = 0; start < end && i < QL_COUNT(words); i++)
        if (ql_span_is_nocase((ql_span){before.bytes + start, end - start}, words[i]))
            return true;
    return ql_span_ends(before, "HTTP/1.1\" ") || ql_span_ends(before, "HTTP/1.0\" ");
}

static bool is_day_or_month(ql_span line, size_t offset)
{
    if (line.bytes[offset] < 'A' || line.bytes[offset] > 'W' || ql_is_letter(ql_span_at(line, offset + 3)) ||
        (offset && ql_is_letter(line.bytes[offset - 1])))
        return false;
    return ql_span_in_list(ql_span_first(ql_span_from(line, offset), 3),
                           QL_SPAN("Mon,Tue,Wed,Thu,Fri,Sat,Sun,Jan,Feb,Mar,Apr,May,Jun,Jul,Aug,Sep,Oct,Nov,Dec"), ',');
}

struct ql_part ql_part_at(ql_span line, size_t offset)
{
    char first = line.bytes[offset];
    size_t length = ql_hex_value(first) >= 0 || first == '-' ? ql_number_length(line, offset) : 0;
    if (length)
        return (struct ql_part){announces_status(ql_span_first(line, offset)) ? QL_PART_TEXT : QL_PART_NUMBER, length};
    if (is_day_or_month(line, offset))
        return (struct ql_part){QL_PART_DAY_OR_MONTH, 3};
    length = printable_length(ql_span_from(line, offset));
    if (length)
        return (struct ql_part){QL_PART_TEXT, length};
    while (offset + length < line.length && !printable_length(ql_span_from(line, offset + length)))
        length++;
    return (struct ql_part){QL_PART_UNPRINTABLE, length};
}

static struct ql_word read_word(ql_span line, size_t offset, size_t *parts)
{
    struct ql_word word = {.gap_start = offset};
    while (is_blank(line.bytes[offset]))
        offset++;
    word.start = offset;
    for (; offset < line.length && !is_blank(line.bytes[offset]) && *parts < MAX_PARTS; ++*parts) {
        struct ql_part part = ql_part_at(line, offset);
        bool is_text = part.kind == QL_PART_TEXT;
        for (size_t i = 0; i < (is_text ? part.length : 1); i++)
            word.hash =
                (word.hash + (is_text ? (unsigned char)line.bytes[offset + i] : 256 + part.kind)) * 0x100000001B3U;
        word.has_status |= is_text && ql_is_digit(line.bytes[offset + part.length - 1]);
        offset += part.length;
    }
    word.end = offset;
    return word;
}

/* A shape is a sum over its words, so that one word can be taken out again. */
static uint64_t term_of(size_t index, uint64_t hash)
{
    return ql_hash_number(ql_hash_number(0, index), hash);
}

void ql_words_read(struct ql_words *words, ql_span line)
{
    while (line.length && is_blank(line.bytes[line.length - 1]))
        line.length--;
    words->line = line;
    words->shape = is_blank(ql_span_at(line, 0));
    words->count = 0;
    words->is_open = false;
    for (size_t offset = 0, parts = 0; offset < line.length && !words->is_open; words->count++) {
        struct ql_word *word = &words->words[words->count];
        *word = read_word(line, offset, &parts);
        offset = word->end;
        words->shape += term_of(words->count, word->hash);
        words->is_open = parts >= ENOUGH_PARTS || words->count + 1 == QL_MAX_WORDS;
    }
}

uint64_t ql_shape_without(const struct ql_words *words, size_t index)
{
    return words->shape - term_of(index, words->words[index].hash) + term_of(index, 0);
}
