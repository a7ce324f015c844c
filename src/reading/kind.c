#include "reading/kind.h"

#include "reading/token.h"

enum { SENTENCE_WORDS = 4, BYTES_PER_SCRIPT_WORD = 6, STATUS_DIGITS = 3, VERSION_DECIMALS = 2, READ_BYTES = 8192 };

/* What one pass over a line's tokens has found. */
struct evidence {
    unsigned meanings;
    unsigned word_run; /* words since the last mark that ends a clause */
    bool has_pair;     /* two words in a row */
    bool has_words;    /* in the message, not in the prefix */
    bool is_sentence;
    unsigned numbers;
    unsigned named_numbers;
    bool has_fraction;         /* a fraction without a unit, a percentage or a rate */
    bool has_precise_fraction; /* a fraction with more decimals than a version has */
    bool has_amount;           /* a time or a size */
    bool has_ratio;
    bool has_count; /* "epoch 3" */
    bool ends_in_named_number;
    bool has_columns;
    bool has_padding;
};

/* Removes and returns the last run of letters in `text`. Up to three punctuation marks may follow the letters. */
static inline ql_span take_last_word(ql_span *text)
{
    size_t end = text->length;
    while (end && text->length - end < 3 && ql_is_among(text->bytes[end - 1], " =:\"'(["))
        end--;
    text->length = end;
    while (text->length && ql_is_letter(text->bytes[text->length - 1]))
        text->length--;
    return ql_span_from((ql_span){text->bytes, end}, text->length);
}

/* Returns the meanings that capitalization adds, as in "KeyError" and "FAILED". `letters` must not be empty. */
static unsigned meanings_by_capitals(ql_span letters)
{
    size_t hump = letters.length - 1;
    while (hump && !(letters.bytes[hump - 1] & 0x20 && !(letters.bytes[hump] & 0x20)))
        hump--;
    if (!hump)
        return ql_span_is(letters, "ERROR") || ql_span_is(letters, "FAILED") ? QL_CRASHES : 0;
    ql_span tail = ql_span_from(letters, hump);
    return (ql_meanings_of(tail) & (QL_METRIC | QL_CRASHES | QL_STATUS)) | (ql_span_is(tail, "Error") ? QL_CRASHES : 0);
}

/* The meanings of all parts of a word such as val_loss or top1/acc. `last` is the previous part, for phrases. */
static inline unsigned meanings_in(ql_span word, unsigned classes, ql_span *last)
{
    unsigned all = 0;
    bool is_one_part = classes && !(classes & ~(unsigned)(QL_ANY_LETTER | QL_CAPITAL));
    for (size_t start = 0, end = is_one_part ? word.length : 0; start < word.length; start = ++end) {
        while (end < word.length && ql_is_letter(word.bytes[end]))
            end++;
        ql_span part = {word.bytes + start, end - start};
        if (!part.length) {
            last->length = 0;
            continue;
        }
        unsigned meanings = ql_meanings_of(part);
        if (meanings & QL_ENDS_PHRASE && last->length)
            meanings |= ql_meanings_of_phrase(*last, part);
        if (ql_is_digit(ql_span_at(word, end)))
            meanings |= ql_meanings_of((ql_span){part.bytes, part.length + 1});
        *last = ql_span_first(part, meanings & QL_STARTS_PHRASE ? part.length : 0);
        all |= meanings | (classes & QL_CAPITAL ? meanings_by_capitals(part) : 0);
        all |= ql_span_ends(part, "loss") ? QL_METRIC : 0;
    }
    return all;
}

/* A status follows "HTTP/1.1", or a word such as "code" or "exitCode". A word such as "was" may come in between. */
static bool follows_status_name(ql_span before, bool is_short)
{
    ql_span word = take_last_word(&before);
    if (ql_span_ends(before, "HTTP/1.1") || ql_span_ends(before, "HTTP/1.0") || ql_span_ends(before, "HTTP/2"))
        return is_short;
    if (!word.length)
        return false;
    unsigned meanings = ql_meanings_of(word);
    if (meanings & QL_LINKING_WORD)
        meanings = ql_meanings_of(word = take_last_word(&before));
    else if (meanings & QL_ENDS_PHRASE)
        meanings |= ql_meanings_of_phrase(take_last_word(&before), word);
    if (!is_short)
        return ql_span_is(word, "code");
    return word.length && (meanings | meanings_by_capitals(word)) & QL_STATUS;
}

bool ql_is_status(ql_span text, size_t offset, size_t length)
{
    return offset && !ql_is_letter(text.bytes[offset - 1]) &&
           follows_status_name(ql_span_first(text, offset), length <= STATUS_DIGITS) &&
           !ql_has_fraction(ql_span_from(text, offset));
}

/* The position of the pass over the tokens. */
struct cursor {
    ql_span text;
    ql_span rest;
    struct ql_token token;
    struct ql_token last;
    unsigned name; /* the meanings of the last word */
    ql_span phrase_start;
    bool is_named; /* a word and "=" or ":" come before the token */
    bool in_message;
};

static void read_word(struct evidence *seen, struct cursor *at)
{
    ql_span word = at->token.text;
    bool is_file = word.bytes[0] == '/' || (at->token.kind == QL_NAME && at->token.classes & QL_DOT);
    at->name = is_file ? 0 : meanings_in(word, at->token.classes, &at->phrase_start);
    seen->meanings |= at->in_message ? at->name : at->name & (QL_METRIC | QL_CRASHES);
    /* The word table has no metric names in other scripts, so any short non-ASCII text may name a metric. */
    seen->has_words |= at->in_message && !(word.bytes[0] & 0x80);
    if (!at->in_message || at->token.kind != QL_WORD)
        return;
    seen->word_run += word.bytes[0] & 0x80 ? (unsigned)word.length / BYTES_PER_SCRIPT_WORD : word.length > 1;
    seen->has_pair |= seen->word_run > 1 && (at->last.kind == QL_WORD || word.bytes[0] & 0x80);
    seen->is_sentence |= seen->word_run >= SENTENCE_WORDS && seen->has_pair;
}

static bool has_many_decimals(ql_span number)
{
    size_t point = ql_skip_digits(number, 1);
    return ql_skip_digits(number, point + 1) > point + 1 + VERSION_DECIMALS;
}

static void read_number(struct evidence *seen, const struct cursor *at)
{
    ql_span number = at->token.text;
    size_t offset = (size_t)(number.bytes - at->text.bytes);
    char before = ql_span_at(at->text, offset - 1);
    if ((before == ':' && ql_is_digit(ql_span_at(at->text, offset - 2))) || before == '@')
        return; /* The number is part of a time or an address. */
    bool is_whole = at->token.classes == QL_DIGIT;
    bool has_fraction = !is_whole && ql_has_fraction(number);
    bool is_precise = has_fraction && has_many_decimals(number);
    bool follows_word = at->is_named || at->last.kind == QL_WORD || before == '[';
    size_t length = is_whole ? number.length : ql_number_length(number, 0);
    if ((follows_word && at->name & QL_VERSION_NAME && !is_precise) ||
        (!has_fraction && ql_is_status(at->text, offset, length)))
        return;
    ql_span rest = at->rest;
    struct ql_token next = ql_take_token(&rest);
    ql_span suffix = ql_span_from(number, length);
    ql_span unit = suffix.length ? suffix : next.text;
    bool has_unit = ql_meanings_of(unit) & QL_UNIT;
    bool is_fraction =
        has_fraction || (before == '.' && at->last.text.length == 1 && (at->last.blanks || at->is_named));
    seen->has_fraction |= (is_fraction && !has_unit) || ql_span_is(unit, "%") || ql_span_ends(unit, "/s");
    seen->has_precise_fraction |= is_precise && !has_unit;
    seen->has_count |= follows_word && at->name & QL_COUNTER;
    seen->numbers += at->in_message || at->name & QL_METRIC;
    if (!at->in_message)
        return;
    seen->has_ratio |= (ql_span_at(suffix, 0) == '/' && ql_skip_digits(suffix, 1) == suffix.length) ||
                       (ql_span_is(next.text, "of") && ql_first_token(rest).kind == QL_NUMBER);
    seen->has_amount |= has_unit;
    seen->named_numbers += at->is_named && !suffix.length;
    seen->has_columns |= ql_span_is(at->last.text, ",") && (next.kind == QL_END || ql_span_is(next.text, ","));
    seen->ends_in_named_number = !suffix.length && (at->is_named || (follows_word && at->name & QL_LINKING_WORD));
}

/* CSV has no blank behind its commas, and tables have several between columns. A logger may pad one field. */
static void read_columns(struct evidence *seen, const struct cursor *at, bool is_inside_message)
{
    char mark = at->token.mark;
    bool is_tight = ql_span_at(at->rest, 0) != ' ' && at->rest.length;
    bool is_padded = at->token.blanks > 1 && at->last.kind && !ql_span_is(at->last.text, ".");
    seen->has_columns |= ((mark == ',' || mark == ';') && is_tight) ||
                         (mark == '|' && (is_tight || is_inside_message)) ||
                         (is_padded && (is_inside_message || seen->has_padding || at->last.kind == QL_NUMBER)) ||
                         ql_span_at(ql_blanks_before(at->token), 0) == '\t';
    seen->has_padding |= is_padded;
}

/* Whether the next token is a named value, as in "size=3", "'size': 3" and "size: tensor([3])". */
static bool names_next(const struct cursor *at)
{
    char first = at->token.text.bytes[0];
    if (at->token.kind != QL_MARK)
        return at->is_named && ql_span_at(at->rest, 0) == '(';
    if (first == '=' || first == ':')
        return at->in_message && at->last.kind != QL_NUMBER && !ql_span_is_nocase(at->last.text, "pid") &&
               (at->last.kind != QL_NAME || !(at->last.classes & QL_DOT));
    return at->is_named && ql_is_among(first, "([+.");
}

static struct evidence gather_evidence(ql_span text, const struct ql_prefix *prefix)
{
    struct evidence seen = {0};
    struct cursor at = {text, .rest = ql_span_first(text, READ_BYTES)};
    const struct ql_timestamp_range *timestamp = prefix->timestamps;
    for (; ql_next_token(&at.rest, &at.token); at.last = at.token) {
        size_t offset = (size_t)(at.token.text.bytes - text.bytes);
        if (timestamp < prefix->timestamps + prefix->timestamp_count &&
            offset + at.token.text.length > timestamp->start) {
            at.rest = ql_span_from(ql_span_first(text, READ_BYTES), timestamp++->end);
            continue;
        }
        read_columns(&seen, &at, offset > prefix->length);
        at.in_message = offset >= prefix->length;
        if (seen.ends_in_named_number && at.token.kind != QL_MARK)
            seen.ends_in_named_number = ql_meanings_of(at.token.text) & QL_UNIT;
        if (at.token.kind == QL_MARK)
            seen.word_run = ql_is_among(at.token.mark, ",'`\"()") ? seen.word_run : 0;
        else if (at.token.kind == QL_NUMBER)
            read_number(&seen, &at);
        else
            read_word(&seen, &at);
        at.is_named = names_next(&at);
    }
    return seen;
}

/*
 * Hiding a result is the worst mistake, so any sign of a measurement is enough: a NaN, a fraction, a percentage, a
 * ratio, a number beside a metric's name, a named number or a row of numbers. Only a warning's words cancel the weaker
 * signs, such as a time or a count of tries beside "slow" or "retrying".
 */
static bool is_measurement(const struct evidence *seen)
{
    unsigned meanings = seen->meanings;
    if (meanings & QL_NOT_A_NUMBER || seen->has_precise_fraction)
        return true;
    if (meanings & QL_DEPRECATES)
        return meanings & QL_METRIC && seen->named_numbers;
    bool is_row = seen->has_words ? !seen->has_pair && seen->numbers > 1 : !seen->is_sentence;
    bool warns = meanings & (QL_DELAYS | QL_NEGATES | QL_FAILS | QL_COMPLAINS);
    return seen->has_fraction || (seen->numbers && (meanings & QL_METRIC || (is_row && !warns))) ||
           ((seen->ends_in_named_number || seen->has_ratio) && !(meanings & QL_DELAYS)) ||
           (!warns && (seen->has_amount || seen->named_numbers > seen->is_sentence));
}

static bool is_caption(const struct evidence *seen, ql_span text)
{
    bool has_heading = seen->meanings & QL_HEADING;
    if (ql_span_ends(ql_span_trim(text), ":"))
        return seen->numbers || has_heading;
    return !(seen->meanings & (QL_DELAYS | QL_NEGATES | QL_FAILS | QL_COMPLAINS)) &&
           (seen->has_count || (has_heading && (seen->numbers || !seen->is_sentence)));
}

/* Whether the text starts like JSON, XML, a YAML item, a quoted field or a table row. */
static bool starts_like_record(ql_span text)
{
    text = ql_span_trim(text);
    char first = ql_span_at(text, 0);
    char second = ql_span_at(text, 1);
    return ql_is_among(first, "{}]\"|") || (first == '[' && (!second || ql_is_among(second, "{[\""))) ||
           (first == '-' && second == ' ') || (first == '<' && ql_span_ends(text, ">"));
}

unsigned ql_kinds_in(ql_span text, const struct ql_prefix *prefix)
{
    struct evidence seen = gather_evidence(text, prefix);
    /* Text before a Python warning's location is the program's own partial line, which a result may yet complete. */
    bool precedes_warning = prefix->is_warning_location ? prefix->follows_text : prefix->has_warning_location;
    bool is_record = seen.has_columns || starts_like_record(text);
    /* A lower-case level at the start of a line may be a YAML key. */
    bool is_logged = prefix->level != QL_NO_LEVEL && prefix->length && !prefix->follows_text &&
                     ql_span_at(text, 0) != ' ' &&
                     (prefix->has_location || prefix->timestamp_count || !(ql_span_at(text, 1) & 0x20) ||
                      ql_span_at(text, 0) == '[');
    bool is_measured = is_measurement(&seen);
    bool has_caption = precedes_warning || is_caption(&seen, text);
    bool is_milestone = (seen.meanings & (QL_MILESTONE | QL_DEPRECATES)) == QL_MILESTONE;
    return (is_measured || has_caption || is_milestone ? 1U << QL_KIND_RESULT : 0) |
           (has_caption && !is_measured ? QL_IS_CAPTION : 0) | (seen.meanings & QL_NOT_A_NUMBER ? QL_HAS_NAN : 0) |
           (seen.has_count ? QL_HAS_COUNT : 0) | (seen.named_numbers ? 1U << QL_KIND_FIGURE : 0) |
           (is_record ? 1U << QL_KIND_RECORD : 0) | (seen.meanings & QL_CRASHES ? 1U << QL_KIND_TROUBLE : 0) |
           (seen.meanings & QL_FAILS ? 1U << QL_KIND_FAILURE : 0) |
           (seen.meanings & QL_COMPLAINS ? 1U << QL_KIND_COMPLAINT : 0) |
           (seen.is_sentence ? 1U << QL_KIND_SENTENCE : 0) |
           (is_logged && seen.has_pair && !is_record ? QL_IS_LOGGED : 0);
}
