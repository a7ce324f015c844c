/*
 * Loggers share no format, so the parser walks field by field until prose begins. A time, a level, a source location or
 * a bracket is certainly the logger's, and the prefix reaches at least that far. A bare word or number is part of the
 * prefix only before such a field, or alone between two separators. In doubt the prefix is too short, which hides less.
 */
#include "reading/prefix.h"

#include "match/digits.h"
#include "reading/level_structured.h"
#include "reading/time.h"
#include "reading/token.h"

enum { PREFIX_BYTES = 200, MAX_LOCATION_BYTES = 1000, MAX_PLAIN_WORDS = 6, MAX_LOOSE_NAMES = 4, PID_DIGITS = 5 };

const struct ql_prefix ql_no_prefix = {.level = QL_NO_LEVEL};

struct walk {
    ql_span line;
    ql_span rest; /* the text behind `token` */
    struct ql_token token;
    struct ql_token last;
    struct ql_prefix prefix;
    size_t warning_end;
    unsigned timestamps_found; /* includes timestamps that a level or a location has yet to confirm */
    unsigned loose_tokens;     /* tokens outside brackets since the prefix's end */
    unsigned plain_words;
    bool in_brackets;
    bool after_prose; /* a plain word was seen, and no separator since */
    bool after_time;
    bool has_looked_ahead; /* the result depends on the message's text, so it must not be cached */
};

static size_t offset_of(const struct walk *walk, ql_span part)
{
    return (size_t)(part.bytes - walk->line.bytes);
}

static ql_span from_token(const struct walk *walk)
{
    return (ql_span){walk->token.text.bytes, walk->line.length - offset_of(walk, walk->token.text)};
}

__attribute__((always_inline)) static inline bool is_mark(struct ql_token token, const char *marks)
{
    return ql_is_among(token.mark, marks);
}

static inline bool is_separator(struct ql_token token)
{
    return is_mark(token, "|") || (token.blanks && (is_mark(token, "-") || ql_span_is(token.text, ">>")));
}

static bool has_tab(struct ql_token token)
{
    return ql_span_at(ql_blanks_before(token), 0) == '\t';
}

static bool is_capitals(ql_span word)
{
    return !(word.bytes[word.length - 1] & 0x20);
}

/* Extends the prefix to the current position. Inside brackets, the closing bracket does so instead. */
static void extend(struct walk *walk)
{
    walk->prefix.follows_text |= walk->loose_tokens >= (walk->prefix.length ? MAX_LOOSE_NAMES : 1);
    walk->after_prose = false;
    if (walk->in_brackets)
        return;
    walk->loose_tokens = 0;
    walk->prefix.length = (uint16_t)ql_skip_blanks(walk->line, offset_of(walk, walk->rest));
}

static void confirm(struct walk *walk, enum ql_level level)
{
    extend(walk);
    walk->prefix.timestamp_count = (uint8_t)walk->timestamps_found;
    if (walk->prefix.level == QL_NO_LEVEL)
        walk->prefix.level = (uint8_t)level;
}

static void add_timestamp(struct walk *walk, size_t start, size_t end)
{
    if (walk->timestamps_found < QL_MAX_TIMESTAMPS)
        walk->prefix.timestamps[walk->timestamps_found++] = (struct ql_timestamp_range){(uint16_t)start, (uint16_t)end};
    walk->rest = ql_span_from(walk->line, end);
}

/* glog puts the level's letter before the date, and a thread id behind the time. Kineto puts "pid:tid" there. */
static bool take_time(struct walk *walk)
{
    ql_span text = from_token(walk);
    /* Both "Mar 1" and glog's "W0301" have a capital, and no letter in fourth place. */
    bool may_be_name = walk->token.classes & QL_CAPITAL && !ql_is_letter(ql_span_at(text, 3));
    if (walk->token.kind != QL_NUMBER && !may_be_name)
        return false;
    enum ql_level glog = ql_is_digit(ql_span_at(text, 3)) ? ql_level_of_letter(text.bytes[0]) : QL_NO_LEVEL;
    size_t start = offset_of(walk, text) + (glog != QL_NO_LEVEL);
    size_t end = start + ql_time_of(ql_span_from(walk->line, start)).length;
    if (end == start)
        return false;
    /* A time behind a word, as in "took 01:09:59", or behind another time may be a value. */
    bool is_sure = glog != QL_NO_LEVEL || (!walk->after_prose && !walk->after_time && !walk->loose_tokens &&
                                           (walk->in_brackets || !walk->plain_words));
    size_t id = ql_skip_blanks(walk->line, end);
    size_t id_end = ql_skip_digits(walk->line, id);
    if (glog != QL_NO_LEVEL && id_end > id)
        end = id_end;
    else if (id_end > id + 2 && ql_span_at(walk->line, id_end) == ':' &&
             ql_span_at(walk->line, ql_skip_digits(walk->line, id_end + 1)) == ' ')
        end = ql_skip_digits(walk->line, id_end + 1);
    add_timestamp(walk, start, end);
    walk->after_time = true;
    walk->after_prose = false;
    walk->token.kind = QL_NUMBER;
    if (is_sure)
        confirm(walk, glog);
    else
        walk->loose_tokens += !walk->in_brackets;
    return true;
}

size_t ql_warning_location_end(ql_span text)
{
    size_t end = ql_span_find(ql_span_first(text, MAX_LOCATION_BYTES), QL_SPAN("Warning:"));
    if (end == QL_NOT_FOUND)
        return 0;
    size_t start = end;
    while (start && (ql_is_letter(text.bytes[start - 1]) || ql_is_digit(text.bytes[start - 1])))
        start--;
    bool has_location =
        start > 3 && ql_span_ends(ql_span_first(text, start), ": ") && ql_is_digit(text.bytes[start - 3]);
    return has_location ? end + strlen("Warning:") : 0;
}

/* The file in a Python warning may be any path, or a name such as "<frozen runpy>". */
static bool take_warning_location(struct walk *walk)
{
    ql_span location = ql_span_from(ql_span_first(walk->line, walk->warning_end), offset_of(walk, walk->token.text));
    if (!location.length || walk->token.kind == QL_NUMBER ||
        (walk->token.kind == QL_WORD && !ql_span_starts(location, "sys:")))
        return false;
    size_t blank = ql_span_find_byte(location, ' ');
    bool is_one_name = ql_span_find_byte(ql_span_from(location, blank + 1), ' ') == QL_NOT_FOUND;
    if (is_one_name ? is_mark(walk->token, ":]")
                    : !ql_is_among(location.bytes[0], "/<") || ql_span_contains(location, " /"))
        return false;
    walk->rest = ql_span_from(walk->line, walk->warning_end);
    walk->prefix.has_location = walk->prefix.is_warning_location = true;
    confirm(walk, QL_WARNING);
    return true;
}

/* Parses "pool.cc:74", "pool.cc(74)", loguru's "app:main:4 - ", NCCL's "host:81:95" and Open MPI's "[host:00081]". */
static bool take_location(struct walk *walk)
{
    ql_span rest = walk->rest;
    if (ql_span_at(rest, 0) != ':' && ql_span_at(rest, 0) != '(')
        return false;
    ql_span digits = {0};
    unsigned fields = 0;
    bool is_file = walk->token.classes & QL_DOT;
    for (ql_span ahead = rest; ql_span_take(&ahead, ":") || (is_file && !fields && ql_span_take(&ahead, "("));) {
        struct ql_token field = ql_take_token(&ahead);
        if (field.blanks || field.kind <= QL_MARK || (digits.length && field.kind != QL_NUMBER))
            break;
        fields++;
        if (ql_skip_digits(field.text, 0) == field.text.length) {
            digits = field.text;
            rest = ahead;
        }
    }
    bool is_pid = walk->in_brackets && fields == 1 && digits.length >= PID_DIGITS && ql_span_at(rest, 0) == ']';
    bool is_field =
        fields > 1 && (walk->token.kind == QL_NAME || !ql_span_at(rest, 1) || ql_is_among(rest.bytes[1], "-["));
    if (!digits.length || !(is_file || is_pid || is_field))
        return false;
    if (is_pid)
        add_timestamp(walk, offset_of(walk, digits), offset_of(walk, rest));
    ql_span_take(&rest, ")");
    walk->rest = rest;
    walk->prefix.has_location |= is_file;
    confirm(walk, QL_NO_LEVEL);
    return true;
}

bool ql_is_value(ql_span text, bool is_likely)
{
    struct ql_token token = ql_take_token(&text);
    bool is_constant = token.kind == QL_WORD && ql_meanings_of(token.text) & QL_CONSTANT;
    /* "tensor(0.1)" and "mean=0.1" are values too. */
    if (token.kind == QL_WORD && (ql_span_at(text, 0) == '(' || ql_span_at(text, 0) == '='))
        token = ql_take_token(&text);
    while (is_mark(token, "=([-+"))
        token = ql_take_token(&text);
    struct ql_token next = ql_take_token(&text);
    bool is_last = next.kind == QL_END || is_mark(next, ",;|%");
    if (is_constant || token.kind != QL_NUMBER)
        return is_constant && is_last;
    if (!ql_has_fraction(token.text))
        return ql_skip_digits(token.text, 1) == token.text.length && is_last && (next.kind != QL_END || is_likely);
    next = is_mark(next, "]") ? ql_take_token(&text) : next;
    bool is_prose = next.kind == QL_WORD && ql_take_token(&text).kind == QL_WORD &&
                    ql_first_token(text).kind != QL_NUMBER && !is_mark(ql_first_token(text), "=:");
    return is_likely || !is_prose;
}

/* A single capital has many meanings, so a level's letter needs a time or a source location beside it. */
static bool is_level_letter(const struct walk *walk)
{
    ql_span rest = walk->rest;
    struct ql_token next = ql_take_token(&rest);
    /* TensorFlow: "time: W path/file.cc:1]". */
    if (!walk->in_brackets)
        return walk->after_time && !walk->plain_words && is_mark(walk->last, ":") &&
               (next.kind == QL_NAME || is_mark(next, "."));
    /* TensorRT: "[time] [E] ". Without the time, "[D]" and "[V]" are more often a discriminator and a validation. */
    if (is_mark(next, "]"))
        return is_mark(walk->last, "[") && !ql_is_value(rest, true) &&
               (walk->after_time ||
                (ql_is_among(walk->token.text.bytes[0], "WE") && ql_is_letter(ql_span_at(rest, 1))));
    /* Ray's "[time E pid tid]", c10's "[W file.cpp:1]", NeMo's and Jupyter's "[W time", ONNX Runtime's "[W:". */
    return (walk->after_time && walk->last.kind == QL_NUMBER) || (next.kind == QL_NAME && ql_span_at(rest, 0) == ':') ||
           ql_time_of(ql_span_from(walk->rest, 1)).length || ql_span_starts(walk->rest, ":onnxruntime");
}

/* Whether a level's name is placed as a logger would place it. A lower-case name needs more evidence than capitals. */
static bool is_level_field(const struct walk *walk, enum ql_level level, ql_span after)
{
    struct ql_token next = ql_take_token(&after);
    bool has_colon = is_mark(next, ":");
    /* One word may name the logger: "time root WARNING", "[time] ocr DEBUG:" and "[0] NCCL INFO". */
    if (walk->after_prose &&
        !(is_capitals(walk->token.text) && walk->prefix.length && walk->loose_tokens <= MAX_LOOSE_NAMES &&
          (is_capitals(walk->last.text) || is_mark(walk->last, "(") || has_colon ||
           (walk->after_time && ql_span_at(walk->line, walk->prefix.length - 2U) != ']'))))
        return false;
    if (walk->in_brackets && is_mark(next, "]") && is_mark(walk->last, "[:|"))
        return true;
    if (walk->after_time && (is_separator(walk->last) || has_tab(walk->token)) && (is_separator(next) || has_tab(next)))
        return true;
    if (is_capitals(walk->token.text))
        return !is_mark(walk->last, "=") && !(is_mark(next, "=@") && next.text.length == 1);
    /* An indented "debug:" is a key in a dump of settings. */
    return has_colon && !ql_is_digit(ql_span_at(after, 0)) &&
           (walk->plain_words ? is_mark(walk->last, ":]") : level >= QL_WARNING || walk->line.bytes[0] != ' ');
}

/* Whether a level's name is a metric's name instead: "ERROR 0.12", "error: 3", "[error] 0.12" or "ERROR RATE: 1%". */
static bool names_metric(ql_span word, ql_span after)
{
    ql_span rest = after;
    struct ql_token next = ql_take_token(&rest);
    if (next.kind == QL_WORD)
        return is_capitals(next.text) && ql_span_at(rest, 0) == ':' &&
               ql_meanings_of(next.text) & (QL_METRIC | QL_HEADING);
    if (is_mark(next, "]"))
        return ql_span_is(word, "error") && ql_first_token(rest).kind == QL_NUMBER && ql_is_value(rest, false);
    return (is_mark(next, ":|") || next.kind == QL_NUMBER) &&
           ql_is_value(next.kind == QL_MARK ? rest : after, word.bytes[0] & 0x20);
}

static bool take_level(struct walk *walk)
{
    /* A lower-case level needs a mark or a tab behind it. This check saves a table lookup for each word of prose. */
    if (!(walk->token.classes & ~QL_ANY_LETTER) && ql_span_at(walk->rest, 0) == ' ' &&
        ql_is_letter(ql_span_at(walk->rest, 1)))
        return false;
    /* Celery and multiprocessing write "[ERROR/MainProcess]". */
    ql_span word = walk->in_brackets ? ql_before_slash(walk->token) : walk->token.text;
    enum ql_level level =
        word.length == 1 ? ql_level_of_letter(word.bytes[0]) : ql_level_of_word(word, is_capitals(word));
    bool is_category = word.length > strlen("Warning") && ql_span_ends(word, "Warning") &&
                       ql_span_at(walk->rest, 0) == ':' && !walk->after_prose;
    walk->has_looked_ahead |= level != QL_NO_LEVEL && (level != QL_INFO || word.length == 1);
    bool is_level = level != QL_NO_LEVEL && (level == QL_INFO || word.length == 1 || !names_metric(word, walk->rest));
    if (is_level && word.length == walk->token.text.length)
        is_level = word.length == 1 ? is_level_letter(walk) : is_level_field(walk, level, walk->rest);
    if (is_level || is_category)
        confirm(walk, is_level ? level : QL_WARNING);
    return is_level || is_category;
}

/* "MainProcess" or "my_app" is a field of a prefix, not prose. */
static bool is_plain_word(const struct walk *walk)
{
    ql_span word = walk->token.text;
    if (walk->token.kind != QL_WORD || walk->token.classes & QL_SLASH)
        return false;
    if (walk->token.classes && !(walk->token.classes & (QL_UNDERSCORE | QL_CAPITAL)))
        return true;
    for (size_t i = 1; i < word.length; i++)
        if (word.bytes[i] == '_' || (walk->after_time && word.bytes[i - 1] & 0x20 && !(word.bytes[i] & 0x20)))
            return false;
    return true;
}

/* Returns false where the message has certainly begun: at a second word in a row, or at a value as in "loss: 0.3". */
static bool take_other_field(struct walk *walk)
{
    bool is_plain = is_plain_word(walk);
    bool is_value = walk->token.kind == QL_NUMBER && walk->plain_words && ql_has_fraction(walk->token.text);
    if (!walk->in_brackets && (is_value || (is_plain && walk->after_prose)))
        return false;
    walk->after_prose |= is_plain;
    walk->plain_words += is_plain;
    walk->loose_tokens += !walk->in_brackets;
    return walk->plain_words < MAX_PLAIN_WORDS;
}

/* Whether this separator ends a logger's name. A colon before a blank or digit may be the message's: "loss: 3". */
static bool ends_loggers_name(const struct walk *walk)
{
    char next = ql_span_at(walk->rest, 0);
    ql_span before = ql_span_first(walk->line, walk->prefix.length);
    if (walk->loose_tokens != 1 || walk->last.kind == QL_NUMBER || walk->last.kind == QL_MARK)
        return false;
    if (!is_mark(walk->token, ":") || (next != ' ' && !ql_is_digit(next)))
        return true;
    /* The exceptions are "INFO:root:3 files", "INFO app.data: 3 files" and Kineto's "STAGE:2026-03-01". */
    return (ql_span_ends(before, ":") && ql_span_at(before, before.length - 2) < 'a') ||
           (before.length && walk->last.kind == QL_NAME) ||
           (is_capitals(walk->last.text) && ql_time_of(walk->rest).length);
}

/* Returns false at a percent sign or a list's comma, which belong to the message. */
static bool take_mark(struct walk *walk)
{
    struct ql_token mark = walk->token;
    char next = ql_span_at(walk->rest, 0);
    if (is_mark(mark, "%") || (is_mark(mark, ",") && next == ' ' && walk->plain_words > 1 && !walk->in_brackets))
        return false;
    walk->in_brackets = is_mark(mark, "[") || (walk->in_brackets && !is_mark(mark, "]"));
    bool separates = is_separator(mark) || is_mark(mark, ":");
    bool ends_name = separates && ends_loggers_name(walk);
    if (ends_name && !walk->in_brackets)
        walk->loose_tokens = 0;
    if (is_mark(mark, "]") ? !walk->loose_tokens
                           : walk->prefix.length && !walk->loose_tokens && (separates || is_mark(mark, ")")))
        extend(walk);
    walk->after_prose &= !separates && !is_mark(mark, "[]");
    return true;
}

/* In a structured line, the first time under a key such as "time" or "ts" is the logger's timestamp. */
static struct ql_prefix prefix_of_structured(ql_span text, enum ql_level level)
{
    struct walk walk = {text, ql_span_first(text, MAX_LOCATION_BYTES), .prefix.level = (uint8_t)level,
                        .prefix.has_warning_location = ql_warning_location_end(text)};
    while (level != QL_NO_LEVEL && !walk.timestamps_found && ql_next_token(&walk.rest, &walk.token)) {
        size_t start = offset_of(&walk, walk.token.text);
        size_t length = walk.token.kind == QL_NUMBER ? ql_time_of(from_token(&walk)).length : 0;
        ql_span key = ql_span_from(ql_span_first(text, start), start - ql_min(start, strlen("timestamp\": \"")));
        if (length && (ql_span_contains(key, "time") || ql_span_contains(key, "ts\":") || ql_span_contains(key, "ts=")))
            add_timestamp(&walk, start, start + length);
    }
    walk.prefix.timestamp_count = (uint8_t)walk.timestamps_found;
    return walk.prefix;
}

/* Whether two words come before anything but numbers and single blanks. No prefix reaches beyond two such words. */
static bool starts_with_prose(ql_span text)
{
    unsigned words = 0;
    unsigned classes = 0;
    for (size_t i = 0; i < text.length; i++) {
        unsigned class = ql_class_of(text.bytes[i]);
        if (class && !(class & ~(unsigned)QL_ALPHANUMERIC)) {
            classes |= class;
            continue;
        }
        if (text.bytes[i] != ' ' || !classes)
            return false;
        if ((classes & (QL_LETTER | QL_DIGIT)) == QL_LETTER && ++words == 2)
            return true;
        classes = 0;
    }
    return false;
}

static bool is_before_prose(const struct walk *walk)
{
    return !walk->in_brackets && !walk->warning_end && !walk->loose_tokens &&
           starts_with_prose(ql_span_from(walk->rest, ql_skip_blanks(walk->rest, 0)));
}

/* Caches a prefix that prose follows, unless the message affected the parse, or a final time could absorb a number. */
static void cache_prefix(struct ql_prefix_cache *last, const struct walk *walk)
{
    ql_span head = ql_span_first(walk->line, walk->prefix.length);
    if (last && ql_span_ends(head, " ") && head.length >= offset_of(walk, walk->rest) && !walk->has_looked_ahead &&
        walk->last.kind != QL_NUMBER)
        *last = (struct ql_prefix_cache){ql_digitless_hash(head), walk->prefix};
}

__attribute__((noinline)) static struct ql_prefix parse_prefix(ql_span text, size_t warning_end,
                                                               struct ql_prefix_cache *last)
{
    struct walk walk = {text, text, .prefix.level = QL_NO_LEVEL, .warning_end = warning_end};
    walk.prefix.has_warning_location = warning_end;
    for (bool keep_walking = true; keep_walking && offset_of(&walk, walk.rest) < PREFIX_BYTES + walk.warning_end;
         walk.last = walk.token) {
        if (walk.prefix.length && is_before_prose(&walk)) {
            cache_prefix(last, &walk);
            break;
        }
        if (!ql_next_token(&walk.rest, &walk.token))
            break;
        walk.after_prose &= walk.token.blanks < 2 && !has_tab(walk.token);
        if (ql_span_at(walk.rest, 0) == '=' && !walk.plain_words && !walk.in_brackets &&
            walk.prefix.level == QL_NO_LEVEL) {
            enum ql_level level = ql_level_in_logfmt(from_token(&walk));
            if (level != QL_NO_LEVEL && !walk.prefix.length)
                return prefix_of_structured(text, level);
            walk.prefix.level = (uint8_t)level;
            walk.has_looked_ahead = true;
        }
        if (walk.warning_end && !walk.in_brackets && !is_mark(walk.token, "[") && take_warning_location(&walk))
            continue;
        if (walk.token.kind == QL_MARK)
            keep_walking = take_mark(&walk);
        else if (!take_time(&walk) && !(walk.token.kind == QL_WORD && take_level(&walk)) &&
                 !(walk.token.kind != QL_NUMBER && take_location(&walk)))
            keep_walking = take_other_field(&walk);
    }
    return walk.prefix;
}

struct ql_prefix ql_prefix_cached(struct ql_prefix_cache *last, ql_span text)
{
    /* Python prints a dict with single quotes. */
    if (ql_span_at(text, 0) == '{' && is_mark(ql_first_token(ql_span_from(text, 1)), "\"'"))
        return prefix_of_structured(text, ql_level_in_json(text));
    text = ql_span_first(text, UINT16_MAX);
    size_t warning_end = ql_warning_location_end(text);
    if (warning_end)
        return parse_prefix(text, warning_end, NULL);
    size_t length = last ? last->prefix.length : 0;
    if (length && ql_digitless_hash(ql_span_first(text, length)) == last->key &&
        starts_with_prose(ql_span_from(text, length)))
        return last->prefix;
    return starts_with_prose(text) ? ql_no_prefix : parse_prefix(text, 0, last);
}
