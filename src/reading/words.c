#include "reading/words.h"

#include <stdatomic.h>

enum { UNIX_TIME_DIGITS = 9, MAX_NAME_LETTERS = sizeof "information" - 1 };

static const struct {
    char name[MAX_NAME_LETTERS + 1];
    enum ql_level level;
    bool is_short;
} names[] = {
    {"info", QL_INFO, false},
    {"warning", QL_WARNING, false},
    {"warn", QL_WARNING, false},
    {"error", QL_ERROR, false},
    {"debug", QL_DEBUG, false},
    {"trace", QL_DEBUG, false},
    {"verbose", QL_DEBUG, false},
    {"notice", QL_INFO, false},
    {"information", QL_INFO, false},
    {"severe", QL_ERROR, false},
    {"critical", QL_FATAL, false},
    {"fatal", QL_FATAL, false},
    {"panic", QL_FATAL, true},
    {"emerg", QL_FATAL, false},
    {"crit", QL_FATAL, true},
    {"dbg", QL_DEBUG, true},
    {"trc", QL_DEBUG, true},
    {"vrb", QL_DEBUG, true},
    {"inf", QL_INFO, true},
    {"wrn", QL_WARNING, true},
    {"err", QL_ERROR, true},
    {"eror", QL_ERROR, true},
    {"erro", QL_ERROR, true},
    {"ftl", QL_FATAL, true},
    {"fata", QL_FATAL, true},
    {"debu", QL_DEBUG, true},
    /* No levels, but keys that may give one as a number or a letter. */
    {"level", QL_NO_LEVEL, false},
    {"levelname", QL_NO_LEVEL, false},
};
static const char letters[] = "DVIWEFC";

enum ql_level ql_level_of_letter(char letter)
{
    static const enum ql_level levels[] = {QL_DEBUG, QL_DEBUG, QL_INFO, QL_WARNING, QL_ERROR, QL_FATAL, QL_FATAL};
    const char *found = letter ? strchr(letters, letter) : NULL;
    return found ? levels[found - letters] : QL_NO_LEVEL;
}

static size_t find_name(ql_span word)
{
    size_t i = 0;
    while (i < QL_COUNT(names) &&
           !((word.bytes[0] | 0x20) == names[i].name[0] && ql_span_is_nocase(word, names[i].name)))
        i++;
    return i;
}

enum ql_level ql_level_of_word(ql_span word, bool may_be_short)
{
    size_t i = word.length >= 3 && word.length <= MAX_NAME_LETTERS ? find_name(word) : QL_COUNT(names);
    return i < QL_COUNT(names) && (may_be_short || !names[i].is_short) ? names[i].level : QL_NO_LEVEL;
}

/* A line is read in windows. They overlap, so that a name that starts in one also ends in it. */
enum { WINDOW_BYTES = 64, WINDOW_STEP = WINDOW_BYTES - MAX_NAME_LETTERS - 1, HASH_BITS = 12 };

static atomic_bool are_names_hashed;
static _Atomic uint64_t name_hashes[(1 << HASH_BITS) / 64];

/* Reads 4 bytes, whatever the length. Only one letter alone keeps its case. */
static uint32_t hash_word(const char *bytes, size_t length)
{
    static const uint32_t kept[] = {0, 0xFF, 0xDFDF, 0xDFDFDF, 0xDFDFDFDF};
    uint32_t start;
    memcpy(&start, bytes, sizeof start);
    return ((start & kept[ql_min(length, sizeof start)]) + (uint32_t)length) * 0x9E3779B1U >> (32 - HASH_BITS);
}

static void add_name(uint32_t hash)
{
    atomic_fetch_or(&name_hashes[hash / 64], UINT64_C(1) << hash % 64);
}

/* Only sets bits, so threads and signal handlers may all do it at once. */
__attribute__((cold)) static void hash_names(void)
{
    for (size_t i = 0; i < QL_COUNT(names); i++)
        add_name(hash_word(names[i].name, strlen(names[i].name)));
    for (const char *letter = letters; *letter; letter++)
        add_name(hash_word((char[4]){*letter}, 1));
    atomic_store(&are_names_hashed, true);
}

/* A bit for each letter in a window. */
static uint64_t find_letters(const char *window)
{
    typedef unsigned char bytes __attribute__((vector_size(16)));
    uint64_t bits = 0;
#pragma GCC unroll 4
    for (size_t at = 0; at < WINDOW_BYTES; at += sizeof(bytes)) {
        bytes part;
        uint64_t halves[2];
        memcpy(&part, window + at, sizeof part);
        part = (bytes)((part | 0x20) - 'a' < 26) & 1;
        memcpy(halves, &part, sizeof halves);
        /* The product gathers the lowest bit of each byte in the top byte. */
        bits |= (halves[0] * 0x0102040810204080U >> 56 | halves[1] * 0x0102040810204080U >> 56 << 8) << at;
    }
    return bits;
}

static bool is_level_word(ql_span word)
{
    return word.length == 1 ? ql_level_of_letter(word.bytes[0]) != QL_NO_LEVEL : find_name(word) < QL_COUNT(names);
}

ql_span ql_first_level_word(ql_span text)
{
    if (!atomic_load_explicit(&are_names_hashed, memory_order_acquire))
        hash_names();
    char padded[WINDOW_BYTES];
    uint64_t letter_before = 0;
    for (; text.length; text = ql_span_from(text, WINDOW_STEP)) {
        const char *window = text.bytes;
        if (text.length < WINDOW_BYTES)
            window = memcpy(memset(padded, 0, sizeof padded), text.bytes, text.length);
        uint64_t found = find_letters(window);
        uint64_t starts = found & ~(found << 1 | letter_before) & ((UINT64_C(1) << WINDOW_STEP) - 1);
        uint64_t ends = ~found | UINT64_C(1) << 63;
        for (; starts; starts &= starts - 1) {
            size_t at = (size_t)__builtin_ctzll(starts);
            size_t length = (size_t)__builtin_ctzll(ends >> at);
            uint32_t hash = hash_word(window + at, length);
            if (atomic_load_explicit(&name_hashes[hash / 64], memory_order_relaxed) >> hash % 64 & 1 &&
                is_level_word((ql_span){window + at, length}))
                return (ql_span){text.bytes + at, length};
        }
        letter_before = found >> (WINDOW_STEP - 1) & 1;
    }
    return text;
}

static size_t take_digits(ql_span *text)
{
    size_t count = 0;
    while (ql_is_digit(ql_span_at(*text, count)))
        count++;
    *text = ql_span_from(*text, count);
    return count;
}

static ql_span take_letters(ql_span *text)
{
    size_t count = 0;
    while (ql_is_letter(ql_span_at(*text, count)) || ql_span_at(*text, count) == '_')
        count++;
    ql_span taken = ql_span_first(*text, count);
    *text = ql_span_from(*text, count);
    return taken;
}

static bool ends_value(ql_span rest)
{
    rest = ql_span_trim(rest);
    return !rest.length || strchr(",;|%", rest.bytes[0]);
}

/* Two plain words in a row. */
static bool is_prose(ql_span text)
{
    for (int words = 0; words < 2; words++) {
        text = ql_span_trim(text);
        if (!take_letters(&text).length || (text.length && text.bytes[0] != ' '))
            return false;
    }
    return ql_span_at(text, 1) != '=' && !ql_is_digit(ql_span_at(text, 1));
}

bool ql_is_value(ql_span text, bool is_likely)
{
    text = ql_span_trim(text);
    ql_span word = take_letters(&text);
    for (ql_span constants = QL_SPAN("nan inf none null true false"); word.length && constants.length;) {
        ql_span constant = ql_span_split(&constants, ' ');
        if (word.length == constant.length && !strncasecmp(word.bytes, constant.bytes, word.length))
            return ends_value(text);
    }
    /* "tensor(0.1)" and "mean=0.1" are values too. */
    if (word.length && ql_span_at(text, 0) != '(' && ql_span_at(text, 0) != '=')
        return false;
    while (text.length && strchr("=([-+", text.bytes[0]))
        text = ql_span_from(text, 1);
    size_t digits = take_digits(&text);
    char mark = ql_span_at(text, 0);
    ql_span fraction = ql_span_from(text, mark == 'e' ? 2 : 1);
    if (!digits || digits >= UNIX_TIME_DIGITS)
        return false;
    if ((mark != '.' && mark != 'e') || !take_digits(&fraction))
        return ends_value(text) && (text.length || is_likely);
    /* A second dot makes it an address or a date. */
    return !(ql_span_at(fraction, 0) == '.' && ql_is_digit(ql_span_at(fraction, 1))) &&
           (is_likely || !is_prose(ql_span_from(fraction, ql_span_starts(fraction, "] "))));
}
