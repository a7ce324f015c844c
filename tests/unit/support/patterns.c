#include "unit/support/patterns.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "unit/support/dice.h"

enum { MAX_DEPTH = 3 };

/* Syntax, and text that it matches. */
static const char *const atoms[][2] = {
    {".", "~"},
    {"\\d", "7"},
    {"\\w", "_"},
    {"\\s", " "},
    {"\\S", "@"},
    {"\\.", "."},
    {"\\(", "("},
    {"\\|", "|"},
    {"\\\\", "\\"},
    {"\\t", "\t"},
    {"\\x41", "A"},
    {"\\x{42}", "B"},
    {"\\x9z", "\tz"},
    {"\\101", "A"},
    {"\\o{103}", "C"},
    {"\\cI", "\t"},
    {"\\e", "\x1b"},
    {"\\N", "n"},
    {"\\pL", "q"},
    {"\\p{Lu}", "Q"},
    {"[abcd]", "c"},
    {"[^abcd]", "x"},
    {"[]abcd]", "]"},
    {"[^]abcd]", "x"},
    {"[a\\]bcde]", "]"},
    {"[(|)]", "|"},
    {"[[:alpha:]bcde]", "k"},
    {"[[:^digit:]]", "k"},
    {"[[a]", "["},
    {"[\\Q]\\Eabcd]", "]"},
    {"\\Qa.b|cd\\E", "a.b|cd"},
    {"\\Q\\E", ""},
    {"]", "]"},
    {"}", "}"},
    {"{", "{"},
    {"{abcd}", "{abcd}"},
    {"\xc3\xa9", "\xc3\xa9"},
    {"\\xe9", "\xe9"},
    {"(?#note)", ""},
    {"(?i)", ""},
    {"(?-i)", ""},
    {"(?s)", ""},
    {"\\K", ""},
    {"(?x: a b c d )", "abcd"},
    {"(?i:WORD)", "word"},
    {"(echo)\\g{-1}", "echoecho"},
    {"(?(?=a)abcd|efgh)", "efgh"},
    {"(?:(*ACCEPT)abcd)", ""},
    {"(?(DEFINE)(abcd))", ""},
    {"(*F)|", ""},
    {"(?!abcd)", ""},
    {"(?<!abcd)", ""},
    {"(?=abcd|)", ""},
    {"(*nla:abcd)", ""},
    {".*", " any "},
    {"\\d+", "42"},
    {"@", "@"},
    {"_", "_"},
    {" ", " "},
};

static const struct {
    const char *syntax;
    size_t least, most;
} quantifiers[] = {
    {"?", 0, 1},    {"*", 0, 2},    {"+", 1, 3},    {"??", 0, 1},    {"*?", 0, 2},    {"+?", 1, 2},
    {"?+", 0, 1},   {"{2}", 2, 2},  {"{0}", 0, 0},  {"{0,2}", 0, 2}, {"{1,3}", 1, 3}, {"{2,}", 2, 3},
    {"{00}", 0, 0}, {"{,2}", 0, 2}, {"{1}?", 1, 1}, {"\\E?", 0, 1},  {"(?#)?", 0, 1},
};

static void roll_alternatives(struct buffer *pattern, struct buffer *line, int depth);

static void roll_word(struct buffer *pattern, struct buffer *line)
{
    char word[12];
    ql_span text = roll_text(word, sizeof word - 1, roll(2) ? "abcde" : "aeinorstLM01 :-");
    buffer_add(pattern, text);
    buffer_add(line, text);
}

static void roll_item(struct buffer *pattern, struct buffer *line, int depth)
{
    static const char *const openers[] = {"(", "(", "(?:", "(?:", "(?i:", "(?>", "(?|", "(?<n>", "(?P<p>", "(?'q'"};
    struct buffer once = {0};
    size_t kind = roll(10);
    if (kind < 2 && depth < MAX_DEPTH) {
        buffer_repeat(pattern, PICK(openers), 1);
        roll_alternatives(pattern, &once, depth + 1);
        buffer_repeat(pattern, ")", 1);
    } else if (kind < 5) {
        const char *const *atom = PICK(atoms);
        buffer_repeat(pattern, atom[0], 1);
        buffer_repeat(&once, atom[1], 1);
    } else {
        roll_word(pattern, line);
        buffer_repeat(pattern, "z", 1);
        buffer_repeat(&once, "z", 1);
    }
    size_t times = 1;
    if (roll(4) == 0) {
        size_t index = roll(QL_COUNT(quantifiers));
        buffer_repeat(pattern, quantifiers[index].syntax, 1);
        times = quantifiers[index].least + roll(quantifiers[index].most - quantifiers[index].least + 1);
    }
    buffer_repeat(line, buffer_string(&once), times);
    buffer_release(&once);
}

static void roll_alternatives(struct buffer *pattern, struct buffer *line, int depth)
{
    size_t branches = roll(depth ? 2 : 6) ? 1 : 2 + roll(2);
    size_t taken = roll(branches);
    struct buffer unused = {0};
    for (size_t branch = 0; branch < branches; branch++) {
        buffer_repeat(pattern, "|", branch > 0);
        for (size_t items = depth ? roll(4) : 2 + roll(3); items; items--)
            roll_item(pattern, branch == taken ? line : &unused, depth);
    }
    buffer_release(&unused);
}

bool sample_compile(struct sample *sample)
{
    int error;
    size_t offset;
    uint32_t options = (sample->source.nocase ? PCRE2_CASELESS : 0) | (sample->source.literal ? PCRE2_LITERAL : 0);
    ql_span text = sample->source.text = sample->source.as_typed = buffer_span(&sample->pattern);
    sample->code = pcre2_compile((PCRE2_SPTR)text.bytes, text.length, options, &error, &offset, NULL);
    return sample->code && text.length;
}

void sample_roll(struct sample *sample)
{
    do {
        sample_release(sample);
        roll_alternatives(&sample->pattern, &sample->line, 0);
        sample->source.nocase = roll(5) == 0;
        sample->source.literal = roll(20) == 0;
    } while (!sample_compile(sample));
    if (sample->source.literal) {
        sample->line.length = 0;
        buffer_add(&sample->line, sample->source.text);
    }
    for (size_t i = 0; sample->source.nocase && i < sample->line.length; i++)
        if (ql_is_letter(sample->line.bytes[i]) && roll(2))
            sample->line.bytes[i] ^= 0x20;
}

size_t sample_find(const struct sample *sample, ql_span line, bool is_truncated)
{
    static pcre2_match_data *data;
    if (!data)
        data = pcre2_match_data_create(1, NULL);
    int result =
        pcre2_match(sample->code, (PCRE2_SPTR)line.bytes, line.length, 0, is_truncated ? PCRE2_NOTEOL : 0, data, NULL);
    return result >= 0 ? pcre2_get_ovector_pointer(data)[0] : QL_NOT_FOUND;
}

void sample_release(struct sample *sample)
{
    pcre2_code_free(sample->code);
    buffer_release(&sample->pattern);
    buffer_release(&sample->line);
    *sample = (struct sample){0};
}
