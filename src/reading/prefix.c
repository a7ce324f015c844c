#include "reading/prefix.h"

#include "reading/level_record.h"

enum { PREFIX_BYTES = 160, MAX_PREFIX_WORDS = 6, FIRST_KEY_BYTES = 32 };

enum { LETTER = 1, DIGIT = 2, JOINER = 4, SLASH = 8, SEPARATOR = 16, BRACKET = 32, COLON = 64, PERCENT = 128 };

__extension__ static const uint8_t kinds[256] = {
    ['a' ... 'z'] = LETTER,
    ['A' ... 'Z'] = LETTER,
    ['0' ... '9'] = DIGIT,
    ['_'] = JOINER,
    ['.'] = JOINER,
    ['/'] = SLASH,
    ['|'] = SEPARATOR,
    ['\t'] = SEPARATOR,
    ['%'] = PERCENT,
    ['['] = SEPARATOR | BRACKET,
    [']'] = SEPARATOR | BRACKET,
    [':'] = SEPARATOR | COLON,
};

/* A walk over the words of a prefix. */
struct walk {
    ql_span line;
    ql_span gap; /* all between the last word and this one, numbers included */
    ql_span word;
    ql_span rest;
    unsigned gap_kinds;
    size_t plain_words;
    bool is_plain; /* letters only, unlike a path or a host's name */
    bool in_brackets;
    bool after_time;
    bool after_prose; /* a plain word came before, and no separator since */
};

static unsigned kind_of(char c)
{
    return kinds[(unsigned char)c];
}

static char last_of(ql_span text, size_t back)
{
    return ql_span_at(text, text.length - 1 - back);
}

static ql_span without_padding(ql_span text)
{
    while (ql_span_at(text, 0) == ' ')
        text = ql_span_from(text, 1);
    return text;
}

/* A digit on either side: a time, or "file.cpp:1" if `may_follow_name`. */
static bool has_colon_before_digit(ql_span text, bool may_follow_name)
{
    size_t colon = ql_span_find_byte(text, ':');
    return colon != QL_NOT_FOUND && ql_is_digit(ql_span_at(text, colon + 1)) &&
           (may_follow_name || !colon || ql_is_digit(text.bytes[colon - 1]));
}

/* glog's "W0518 11:58", c10's "[W518 11:58" and nothing else: "E501 88" and "F1 0.93" are no prefixes. */
static enum ql_level level_in_glog(ql_span text)
{
    text = ql_span_from(text, ql_span_at(text, 0) == '[');
    size_t end = 1;
    while (ql_is_digit(ql_span_at(text, end)))
        end++;
    bool is_glog = end > 3 && ql_span_at(text, end) == ' ' && ql_span_at(text, end + 3) == ':' &&
                   ql_is_digit(ql_span_at(text, end + 1)) && ql_is_digit(ql_span_at(text, end + 4));
    return is_glog ? ql_level_of_letter(text.bytes[0]) : QL_NO_LEVEL;
}

/* One capital has many meanings, so it needs a time or a place beside it. */
static bool is_level_letter(const struct walk *walk)
{
    ql_span rest = walk->rest;
    char next = ql_span_at(rest, 0);
    if (!walk->in_brackets) {
        /* TensorFlow: "time: W path/file.cc:1]". */
        rest = ql_span_from(rest, 1);
        return walk->after_time && !walk->plain_words && next == ' ' && ql_span_ends(walk->gap, ": ") &&
               ql_span_find_byte(ql_span_split(&rest, ' '), '.') != QL_NOT_FOUND;
    }
    /* TensorRT: "[time] [E] ". Without the time, "[D]" and "[V]" are more often a discriminator and a validation. */
    if (next == ']')
        return last_of(walk->gap, 0) == '[' && !ql_is_value(ql_span_from(rest, 1), true) &&
               (walk->after_time ||
                ((walk->word.bytes[0] == 'W' || walk->word.bytes[0] == 'E') && ql_is_letter(ql_span_at(rest, 2))));
    /* Ray's "[time E pid tid]", c10's "[W file.cpp:1]", NeMo's and Jupyter's "[W time", ONNX Runtime's "[W:". */
    size_t end = ql_span_find_byte(rest, ']');
    if (next == ' ' && end != QL_NOT_FOUND)
        return (walk->after_time && !walk->plain_words && ql_is_digit(last_of(walk->gap, 1))) ||
               has_colon_before_digit(ql_span_first(rest, end), true);
    return ql_span_starts(rest, ":onnxruntime");
}

static bool starts_with_separator(ql_span text)
{
    return ql_span_at(text, 0) == '|' || ql_span_at(text, 0) == '\t' || ql_span_starts(text, "- ");
}

/* Whether a level's name stands where a logger would put it. The less it looks like one, the more must agree. */
static bool is_level_field(const struct walk *walk, enum ql_level level, bool is_capitals)
{
    ql_span gap = walk->gap;
    ql_span after = without_padding(walk->rest);
    char before = last_of(gap, last_of(gap, 0) == ' ');
    char next = ql_span_at(walk->rest, 0);
    if (walk->in_brackets && ql_span_at(after, 0) == ']' && (before == '[' || before == ':' || before == '|'))
        return true;
    if (walk->after_time && starts_with_separator(after) &&
        (before == '|' || before == '\t' || (before == '-' && last_of(gap, 0) == ' ')))
        return true;
    bool has_colon = ql_span_at(after, 0) == ':';
    if (is_capitals)
        return before != '=' && next != '=' && next != '@' && !ql_span_starts(after, "= ");
    if (!has_colon || ql_is_digit(ql_span_at(after, 1)))
        return false;
    /* Indented, "debug:" is a key in a dump of settings. */
    if (!walk->plain_words)
        return level >= QL_WARNING || ql_span_at(walk->line, 0) != ' ';
    return before == ':' || before == ']';
}

/* "ERROR 0.12", "error: 3", "[error] 0.12" and "ERROR RATE: 1%". */
static bool names_metric(const struct walk *walk)
{
    ql_span after = without_padding(walk->rest);
    if (ql_span_is_nocase(ql_span_first(after, strlen("rate")), "rate"))
        after = without_padding(ql_span_from(after, strlen("rate")));
    if (ql_span_starts(after, "] ") && ql_is_digit(ql_span_at(after, 2)) && ql_span_is(walk->word, "error"))
        return ql_is_value(ql_span_from(after, 1), false);
    if (ql_span_at(after, 0) == ':' || ql_span_at(after, 0) == '|')
        after = ql_span_from(after, 1);
    else if (!ql_is_digit(ql_span_at(after, 0)))
        return false;
    return ql_is_value(after, walk->word.bytes[0] & 0x20);
}

/* Behind a time, capitals and a colon may follow one plain word: "[time] ocr DEBUG: ". */
static bool is_named_level(const struct walk *walk)
{
    return walk->after_time && walk->plain_words == 1 && !(last_of(walk->word, 0) & 0x20) &&
           ql_span_at(walk->rest, 0) == ':';
}

static enum ql_level level_of_field(const struct walk *walk)
{
    ql_span word = walk->word;
    if (word.length == 1) {
        enum ql_level level = ql_level_of_letter(word.bytes[0]);
        return level != QL_NO_LEVEL && is_level_letter(walk) ? level : QL_NO_LEVEL;
    }
    if (walk->after_prose && !is_named_level(walk))
        return QL_NO_LEVEL;
    /* What a Python warning goes on to say is not its level. */
    if (ql_span_at(walk->rest, 0) == ':' && word.length > strlen("Warning") && ql_span_ends(word, "Warning"))
        return QL_WARNING;
    bool is_capitals = !(last_of(word, 0) & 0x20);
    enum ql_level level = ql_level_of_word(word, is_capitals);
    if (level == QL_NO_LEVEL || !is_level_field(walk, level, is_capitals))
        return QL_NO_LEVEL;
    return level != QL_INFO && names_metric(walk) ? QL_NO_LEVEL : level;
}

static bool separates_fields(const struct walk *walk)
{
    if (walk->gap_kinds & SEPARATOR)
        return true;
    for (size_t i = 0; i + 1 < walk->gap.length; i++)
        if (walk->gap.bytes[i] == ' ' &&
            (walk->gap.bytes[i + 1] == ' ' || ql_span_starts(ql_span_from(walk->gap, i), " - ")))
            return true;
    return false;
}

static bool take_word(struct walk *walk)
{
    const char *at = walk->rest.bytes;
    const char *end = walk->line.bytes + ql_min(walk->line.length, PREFIX_BYTES);
    unsigned seen = 0;
    for (; at < end && kind_of(*at) != LETTER; at++)
        seen |= kind_of(*at);
    if (at >= end)
        return false;
    walk->gap = ql_span_first(walk->rest, (size_t)(at - walk->rest.bytes));
    walk->gap_kinds = seen;
    if (seen & BRACKET) {
        const char *bracket = at;
        while (!(kind_of(*--bracket) & BRACKET))
            continue;
        walk->in_brackets = *bracket == '[';
    }
    /* Celery and multiprocessing write "[ERROR/MainProcess]". */
    unsigned inside = LETTER | DIGIT | JOINER | (walk->in_brackets ? 0 : SLASH);
    const char *start = at;
    for (seen = kind_of(last_of(walk->gap, 0)) & (inside | SLASH); at < end && kind_of(*at) & inside; at++)
        seen |= kind_of(*at);
    walk->word = (ql_span){start, (size_t)(at - start)};
    walk->rest = ql_span_from(walk->line, (size_t)(at - walk->line.bytes));
    walk->is_plain = seen == LETTER;
    return true;
}

/* A percentage, a list or a word's fraction shows that the message has begun: "loss: 0.3". */
static bool is_in_message(const struct walk *walk)
{
    ql_span gap = walk->gap;
    if (walk->gap_kinds & PERCENT)
        return true;
    if (!walk->plain_words || walk->in_brackets)
        return false;
    if (walk->after_prose && walk->is_plain)
        return !(walk->after_time && (walk->word.length == 1 || is_named_level(walk)));
    return (walk->gap_kinds & JOINER && gap.length > 3 && (gap.bytes[2] == '.' || gap.bytes[3] == '.') &&
            ql_is_digit(gap.bytes[gap.bytes[2] == '.' ? 1 : 2]) && !(walk->gap_kinds & BRACKET)) ||
           ql_span_ends(gap, ", ");
}

/* Plain words that a level may follow with only a space between. */
static bool is_name(const struct walk *walk)
{
    ql_span word = walk->word;
    /* One word behind the time is a logger's name. */
    if (walk->after_time && !walk->plain_words && last_of(walk->gap, 0) == ' ' &&
        (walk->gap.length == 1 || ql_is_digit(last_of(walk->gap, 1))))
        return true;
    return ql_span_is(word, "NCCL") || ql_span_is(word, "UCX") || ql_span_is(word, "npm");
}

static bool is_part_of_date(ql_span word)
{
    static const char names[] = "JanFebMarAprMayJunJulAugSepOctNovDecMonTueWedThuFriSatSun";
    if (word.length == 2)
        return (word.bytes[0] == 'A' || word.bytes[0] == 'P') && word.bytes[1] == 'M';
    return word.length == 3 && !(word.bytes[0] & 0x20) && ql_span_find(QL_SPAN(names), word) != QL_NOT_FOUND;
}

/* "MainProcess" or "MainThread" is a field of a prefix, not prose. */
static bool is_camel_case(ql_span word)
{
    for (size_t i = 1; i < word.length; i++)
        if (word.bytes[i - 1] & 0x20 && !(word.bytes[i] & 0x20))
            return true;
    return false;
}

/* The search ends where prose begins, so that "retrying after ERROR" names no level. */
static enum ql_level level_among_fields(ql_span text)
{
    struct walk walk = {.line = text, .rest = text};
    while (walk.plain_words < MAX_PREFIX_WORDS && take_word(&walk)) {
        walk.after_prose = walk.after_prose && !separates_fields(&walk);
        if (is_in_message(&walk))
            break;
        if (!walk.after_time && walk.gap_kinds & COLON)
            walk.after_time = has_colon_before_digit(walk.gap, false) && walk.gap.length > strlen(":00:0");
        enum ql_level level = QL_NO_LEVEL;
        if (ql_span_at(walk.rest, 0) == '=' && !walk.plain_words && !walk.in_brackets)
            level = ql_level_in_logfmt(ql_span_from(text, (size_t)(walk.word.bytes - text.bytes)));
        else if (walk.is_plain)
            level = level_of_field(&walk);
        if (level != QL_NO_LEVEL)
            return level;
        if (walk.is_plain && !is_part_of_date(walk.word) && !(walk.after_time && is_camel_case(walk.word))) {
            walk.after_prose |= !is_name(&walk);
            walk.plain_words++;
        }
    }
    return QL_NO_LEVEL;
}

enum ql_level ql_level_in_prefix(ql_span text)
{
    /* Python prints a dict with single quotes. */
    char quote = ql_span_at(text, 0) == '{' ? ql_span_at(without_padding(ql_span_from(text, 1)), 0) : (char)0;
    if (quote == '"' || quote == '\'')
        return ql_level_in_json(text);
    enum ql_level level = level_in_glog(text);
    return level != QL_NO_LEVEL ? level : level_among_fields(text);
}

bool ql_prefix_may_matter(ql_span text)
{
    /* A structured line may name its level last, behind a message that has "INFO" in it. */
    if (ql_span_at(text, 0) == '{' || ql_span_find_byte(ql_span_first(text, FIRST_KEY_BYTES), '=') != QL_NOT_FOUND)
        return ql_first_level_word(text).length;
    /* An "INFO" either is the level, or stands in prose. */
    ql_span word = ql_first_level_word(ql_span_first(text, PREFIX_BYTES));
    return word.length && !ql_span_is(word, "INFO") && !(word.bytes == text.bytes && ql_span_is(word, "I"));
}
