#include "cli/top/shape.h"

#include <stdlib.h>

#include "base/hash.h"
#include "base/utf8.h"
#include "cli/common/console.h"
#include "reading/token.h"

/* A long line is known by its start. */
enum { MAX_PARTS = 160, LAST_BIT = 63 };

enum kind { TEXT, BLANKS, NUMBER, DAY_OR_MONTH, BAR };

struct part {
    enum kind kind;
    ql_span text;
};

static size_t run_of(ql_span text, const char *characters)
{
    size_t length = 0;
    while (ql_span_at(text, length) && strchr(characters, text.bytes[length]))
        length++;
    return length;
}

static struct part part_at(ql_span line, size_t offset)
{
    ql_span rest = ql_span_from(line, offset);
    ql_span before = ql_span_first(line, offset);
    size_t length;
    /* tqdm's bar, and Keras's. */
    if (ql_span_ends(before, "%|") && (length = ql_span_find_byte(rest, '|')) != QL_NOT_FOUND && length)
        return (struct part){BAR, ql_span_first(rest, length)};
    if (ql_span_ends(before, "[") && (length = run_of(rest, "=>.")) > 3 && ql_span_at(rest, length) == ']')
        return (struct part){BAR, ql_span_first(rest, length)};
    if ((length = ql_number_length(line, offset)))
        return (struct part){NUMBER, ql_span_first(rest, length)};
    if ((length = run_of(rest, " ")))
        return (struct part){BLANKS, ql_span_first(rest, length)};
    if (ql_span_at(rest, 3) == ' ' && (!offset || !ql_is_letter(line.bytes[offset - 1])) &&
        ql_span_in_list(ql_span_first(rest, 3),
                        QL_SPAN("Mon,Tue,Wed,Thu,Fri,Sat,Sun,Jan,Feb,Mar,Apr,May,Jun,Jul,Aug,Sep,Oct,Nov,Dec"), ','))
        return (struct part){DAY_OR_MONTH, ql_span_first(rest, 3)};
    length = ql_utf8_sequence_length(rest);
    return (struct part){TEXT, ql_span_first(rest, length ? length : 1)};
}

struct reader {
    ql_span line;
    size_t offset;
    size_t count;
    size_t numbers;
    ql_part_set bit; /* of the latest number */
};

/* Blanks at either end are left out, since numbers and bars are padded with them. */
static struct reader reader_of(ql_span line)
{
    line = ql_span_from(line, run_of(line, " "));
    while (ql_span_ends(line, " "))
        line.length--;
    return (struct reader){.line = line};
}

static bool next_part(struct reader *reader, struct part *part)
{
    if (reader->offset == reader->line.length || reader->count++ == MAX_PARTS)
        return false;
    *part = part_at(reader->line, reader->offset);
    reader->offset += part->text.length;
    if (part->kind == NUMBER)
        reader->bit = 1UL << ql_min(reader->numbers++, LAST_BIT);
    return true;
}

uint64_t ql_row_key(ql_span text, ql_part_set *loose)
{
    uint64_t key = 0;
    struct reader reader = reader_of(text);
    for (struct part part; next_part(&reader, &part);) {
        key = part.kind == TEXT ? ql_hash_span(key, part.text) : ql_hash_number(key, part.kind);
        if (part.kind == NUMBER && run_of(part.text, "0123456789") < part.text.length)
            *loose |= reader.bit;
    }
    return key;
}

static void print_escaped(FILE *out, ql_span character)
{
    unsigned char first = (unsigned char)character.bytes[0];
    bool is_control = character.length == 1 ? first < ' ' || first >= 0x7F : first == 0xC2 || first == 0xE2;
    for (size_t i = 0; is_control && i < character.length; i++)
        fprintf(out, "\\x%02x", (unsigned char)character.bytes[i]);
    if (!is_control)
        fprintf(out, "%s%.*s", strchr("\\^$.|?*+()[]{}\"", first) ? "\\" : "", QL_SPAN_ARGS(character));
}

char *ql_muting_rule(ql_span text, bool is_cut, ql_part_set loose)
{
    char *rule = NULL;
    size_t length;
    FILE *out = ql_must_have(open_memstream(&rule, &length));
    struct reader reader = reader_of(text);
    bool is_padded = reader.line.length < text.length || ql_span_find(text, QL_SPAN("%|")) != QL_NOT_FOUND;
    fputs(is_padded || ql_number_length(text, 0) ? "drop \"^ *" : "drop \"^", out);
    for (struct part part; next_part(&reader, &part);) {
        if (part.kind == TEXT)
            print_escaped(out, part.text);
        else if (part.kind == BLANKS)
            fputs(part.text.length > 1 || ql_number_length(reader.line, reader.offset) ? " +" : " ", out);
        else if (part.kind == NUMBER)
            fputs(loose & reader.bit ? "[-+.x[:xdigit:]]+" : "\\d+", out);
        else
            fputs(part.kind == BAR ? "[^]|]+" : "[A-Z][a-z]{2}", out);
    }
    if (!is_cut && reader.offset == reader.line.length)
        fputs(is_padded ? " *$" : "$", out);
    fputs("\" unprefixed", out);
    fclose(out);
    return ql_must_have(rule);
}
