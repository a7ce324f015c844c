/* Writes a pattern for the text between two words. */
#include "base/hash.h"
#include "base/utf8.h"
#include "base/vector.h"
#include "cli/suggest/pattern.h"
#include "reading/token.h"

enum { LONGEST_EXACT_RUN = 3, DIGITS_IN_NAME = 2 };

static inline void add(struct ql_text *pattern, const char *syntax)
{
    if (*syntax)
        ql_text_add(pattern, ql_span_of(syntax));
}

void ql_add_escaped(struct ql_text *pattern, ql_span text)
{
    size_t added = 0;
    for (size_t i = 0; i < text.length; i++) {
        if (text.bytes[i] && !ql_is_among(text.bytes[i], "\\^$.|?*+()[]{}\""))
            continue;
        ql_text_add(pattern, (ql_span){text.bytes + added, i - added});
        ql_text_add_char(pattern, '\\');
        added = i;
    }
    ql_text_add(pattern, ql_span_from(text, added));
}

__attribute__((always_inline)) static inline bool has_only(ql_span text, const char *characters)
{
    ql_span_take_any(&text, characters);
    return !text.length;
}

static const char *pattern_of_number(ql_span number, unsigned wildcards)
{
    bool is_whole = ql_skip_digits(number, 0) == number.length;
    if (!(wildcards & QL_ANY_NUMBER) && (is_whole || has_only(number, "0123456789.")))
        return is_whole ? "\\d+" : "[\\d.]+";
    if (has_only(number, "0123456789.-+eE"))
        return "[-+.\\deE]+";
    return (ql_span_at(number, 1) | 0x20) == 'x' ? "0[xX]\\w+" : "[-[:xdigit:]]+";
}

static void add_with_numbers_masked(struct ql_text *pattern, ql_span value, unsigned wildcards)
{
    size_t added = 0;
    for (size_t at = 0, length; at < value.length; at += length ? length : 1) {
        length = ql_number_length(value, at);
        if (!length)
            continue;
        /* Keep a lone 0 and the digits of "fp16": "0 bad samples" means something other than "3 bad samples". */
        bool matters = ql_span_is(value, "0") || (length <= DIGITS_IN_NAME && !ql_is_digit(value.bytes[0]) &&
                                                  ql_is_letter(ql_span_at(value, at - 1)));
        if (matters && !(wildcards & QL_ANY_DIGITS))
            continue;
        ql_add_escaped(pattern, (ql_span){value.bytes + added, at - added});
        add(pattern, pattern_of_number((ql_span){value.bytes + at, length}, wildcards));
        added = at + length;
    }
    ql_add_escaped(pattern, ql_span_from(value, added));
}

/* Masks all digits except those that add_with_numbers_masked may keep: a lone 0, and the first two after a letter. */
uint64_t ql_form_of(ql_span line)
{
    char padded[DIGITS_IN_NAME + QL_WORDS_BYTES + sizeof(ql_vector)];
    char *start = padded + DIGITS_IN_NAME;
    memset(padded, 0, DIGITS_IN_NAME);
    memset(mempcpy(start, line.bytes, line.length), 0, sizeof(ql_vector));
    uint64_t hash = line.length;
    for (const char *at = start; at < start + line.length; at += sizeof(ql_vector)) {
        ql_vector bytes = ql_vector_at(at);
        ql_vector follows_digit = ql_digits_in(ql_vector_at(at - 1));
        ql_vector is_in_name =
            ql_letters_in(ql_vector_at(at - 1)) | (follows_digit & ql_letters_in(ql_vector_at(at - 2)));
        ql_vector is_zero = (ql_vector)(bytes == '0') & ~follows_digit & ~ql_digits_in(ql_vector_at(at + 1));
        ql_vector masked = ql_digits_in(bytes) & ~is_in_name & ~is_zero;
        ql_halves halves = (ql_halves)((bytes & ~masked) | (masked & '1'));
        hash = ql_hash_number(ql_hash_number(hash, halves[0]), halves[1]);
    }
    return hash | 1;
}

static void add_value(struct ql_text *pattern, struct ql_token value, unsigned wildcards)
{
    ql_span text = value.text;
    if (ql_is_day_or_month(text) || ql_unprintable_length(text)) {
        add(pattern, ql_is_letter(text.bytes[0]) ? "\\w{3}" : "[^ -~]+");
    } else if (wildcards & QL_ANY_NAME && (wildcards & QL_ANY_NUMBER || !has_only(text, "0123456789.-"))) {
        /* If only names were seen here, the pattern must not match a plain word such as "failed". */
        add(pattern, value.kind == QL_WORD ? "\\S+" : "\\S*[./\\d]\\S*");
    } else if (wildcards & QL_ANY_FILE && value.kind == QL_NAME && ql_span_directory(text).length) {
        ql_span file = ql_span_base_name(text);
        add_with_numbers_masked(pattern, ql_span_directory(text), wildcards);
        add(pattern, "\\S+");
        add_with_numbers_masked(pattern, ql_span_from(file, ql_span_find_byte(file, '.')), wildcards);
    } else {
        add_with_numbers_masked(pattern, text, wildcards);
    }
}

/* A long run of one mark is a ruler, which may have any length. */
static void add_marks(struct ql_text *pattern, ql_span run)
{
    ql_span mark = ql_span_first(run, ql_utf8_sequence_length(run));
    bool is_ruler = run.length > LONGEST_EXACT_RUN * mark.length;
    add(pattern, is_ruler && mark.length > 1 ? "(?:" : "");
    ql_add_escaped(pattern, is_ruler ? mark : run);
    add(pattern, !is_ruler ? "" : mark.length > 1 ? ")+" : "+");
}

void ql_add_gap_pattern(struct ql_text *pattern, ql_span gap, unsigned wildcards)
{
    add(pattern, wildcards & QL_ANY_TEXT ? ".*" : wildcards & QL_ANY_MARKS ? "\\W*" : "");
    while (gap.length && !(wildcards & QL_ANY_TEXT)) {
        struct ql_token token = ql_take_token(&gap);
        if (token.blanks && !(wildcards & QL_ANY_MARKS)) {
            bool is_plain =
                ql_span_find_byte(ql_blanks_before(token), '\t') == QL_NOT_FOUND && !(wildcards & QL_ANY_BLANKS);
            add(pattern, !is_plain ? "\\s+" : token.blanks > 1 ? " +" : " ");
        }
        if (token.kind > QL_MARK) {
            add_value(pattern, token, wildcards);
            add(pattern, wildcards & QL_ANY_MARKS ? "\\b\\W*" : "");
        } else if (token.kind == QL_MARK && !(wildcards & QL_ANY_MARKS)) {
            add_marks(pattern, token.text);
        }
    }
}
