#include "cli/suggest_group.h"

enum { ONE_SPACE = 1, SPACES = 2, TABS = 4 };
enum { WHOLE = 1, SIGNED = 2, DECIMAL = 4, EXPONENT = 8, HEX = 16, ADDRESS = 32, UUID = 64 };
/* A small value is kept as itself plus one. */
enum { UNSEEN = 0, VARIED = 255 };
#define NAME_MARKS "/._'\"-"

static bool is_alphanumeric(char c)
{
    return ql_is_letter(c) || ql_is_digit(c) || (unsigned char)c >= 0x80;
}

unsigned ql_name_marks(ql_span word)
{
    unsigned marks = 0;
    for (size_t i = 0; i + 1 < word.length; i++) {
        const char *mark = word.bytes[i] && !is_alphanumeric(word.bytes[i]) ? strchr(NAME_MARKS, word.bytes[i]) : NULL;
        if (mark)
            marks |= 1U << (strlen(NAME_MARKS) - strlen(mark));
    }
    return marks;
}

static uint8_t form_of_number(ql_span number)
{
    if ((ql_span_at(number, 1) | 0x20) == 'x')
        return number.bytes[1] == 'x' ? ADDRESS : ADDRESS | HEX;
    uint8_t form = WHOLE;
    size_t signs = 0;
    for (size_t i = 0; i < number.length; i++) {
        char c = number.bytes[i];
        signs += c == '-';
        if (c == '.')
            form |= DECIMAL;
        else if (c == '-' || c == '+')
            form |= i ? EXPONENT : SIGNED;
        else if (!ql_is_digit(c))
            form |= HEX;
    }
    if (signs > 2)
        return UUID;
    return form & EXPONENT ? form & (uint8_t)~HEX : form;
}

static void merge_value(uint8_t *kept, uint8_t value)
{
    if (value != UNSEEN)
        *kept = *kept == UNSEEN || *kept == value ? value : VARIED;
}

static void observe_word(struct ql_variety *variety, ql_span line, const struct ql_word *word)
{
    ql_span gap = {line.bytes + word->gap_start, word->start - word->gap_start};
    if (gap.length)
        variety->gap_forms |= gap.length == 1 ? ONE_SPACE : SPACES;
    if (ql_span_find_byte(gap, '\t') != QL_NOT_FOUND)
        variety->gap_forms |= TABS;
    for (size_t offset = word->start, place = 0; offset < word->end;) {
        struct ql_part part = ql_part_at(line, offset);
        ql_span text = {line.bytes + offset, part.length};
        uint64_t value;
        offset += part.length;
        if (part.kind != QL_PART_NUMBER)
            continue;
        bool is_small = text.length <= 2 && ql_span_to_number(text, &value) && (value >= 10 || text.length == 1);
        variety->number_forms[place] |= form_of_number(text);
        merge_value(&variety->small_values[place], is_small ? (uint8_t)(value + 1) : VARIED);
        place += place + 1 < QL_NUMBERS_IN_WORD;
    }
}

/* The free word of the example is the yardstick for what all its variants start and end with. */
static void observe_free_word(struct ql_group *group, ql_span word)
{
    struct ql_words example;
    ql_words_read(&example, ql_group_example(group));
    ql_span first = group->free_word < example.count ? ql_word_text(&example, group->free_word) : QL_SPAN("");
    size_t room = ql_min(word.length, first.length);
    size_t start = 0;
    size_t end = 0;
    while (start < group->common_start && start < room && word.bytes[start] == first.bytes[start])
        start++;
    while (end < group->common_end && end < room &&
           word.bytes[word.length - end - 1] == first.bytes[first.length - end - 1])
        end++;
    group->shortest_variant = ql_min(group->shortest_variant, room);
    group->common_start = start;
    group->common_end = end;
    group->common_marks &= ql_name_marks(word);
}

void ql_group_start(struct ql_group *group, const struct ql_message *message, size_t free_word)
{
    const struct ql_words *words = &message->words;
    ql_span example = ql_span_first(words->line, ql_min(words->words[words->count - 1].end, QL_EXAMPLE_BYTES));
    *group = (struct ql_group){
        .may_explain_exception = true,
        .free_word = free_word,
        .shortest_variant = SIZE_MAX,
        .common_start = SIZE_MAX,
        .common_end = SIZE_MAX,
        .common_marks = ~0U,
        .example_length = example.length,
    };
    memcpy(group->example, example.bytes, example.length);
}

void ql_group_observe(struct ql_group *group, const struct ql_message *message)
{
    const struct ql_words *words = &message->words;
    group->lead.bars |= message->lead.bars;
    group->lead.prefixes |= message->lead.prefixes;
    group->has_trailing_blanks |= message->has_trailing_blanks;
    group->is_warning |= message->is_warning;
    group->may_explain_exception &=
        message->follows_exception &&
        ql_span_equal(ql_span_first(words->line, group->example_length), ql_group_example(group));
    for (size_t i = 0; i < words->count; i++)
        observe_word(&group->varieties[i], words->line, &words->words[i]);
    ql_span word = group->free_word < words->count ? ql_word_text(words, group->free_word) : QL_SPAN("");
    if (word.length)
        observe_free_word(group, word);
}

void ql_group_absorb(struct ql_group *group, const struct ql_group *part, const struct ql_words *words)
{
    ql_group_observe(group,
                     &(struct ql_message){*words, part->lead, part->has_trailing_blanks, part->is_warning, false});
    for (size_t i = 0; i < words->count; i++) {
        group->varieties[i].gap_forms |= part->varieties[i].gap_forms;
        for (size_t place = 0; place < QL_NUMBERS_IN_WORD; place++) {
            group->varieties[i].number_forms[place] |= part->varieties[i].number_forms[place];
            merge_value(&group->varieties[i].small_values[place], part->varieties[i].small_values[place]);
        }
    }
    if (!group->source_length) {
        group->source_length = part->source_length;
        memcpy(group->source, part->source, part->source_length);
    }
}

static void add_escaped(struct ql_text *pattern, ql_span text)
{
    for (size_t i = 0; i < text.length; i++) {
        if (strchr("\\^$.|?*+()[]{}\"", text.bytes[i]))
            ql_text_add_char(pattern, '\\');
        ql_text_add_char(pattern, text.bytes[i]);
    }
}

static const char *pattern_of_numbers(unsigned forms)
{
    if (forms == ADDRESS)
        return "0x\\w+";
    if (forms == UUID)
        return "[-[:xdigit:]]{36}";
    if (forms & (ADDRESS | HEX | UUID))
        return forms & ~(unsigned)(WHOLE | HEX) ? "[-+.xX[:xdigit:]]+" : "[[:xdigit:]]+";
    if (forms & EXPONENT)
        return "[-+.\\deE]+";
    if (forms & DECIMAL)
        return forms & SIGNED ? "-?[\\d.]+" : "[\\d.]+";
    return forms & SIGNED ? "-?\\d+" : "\\d+";
}

/* As in c10d, f32 or x86; not the hour of 2026-01-05T10. */
static bool belongs_to_name(ql_span line, size_t offset)
{
    return offset && ql_is_letter(line.bytes[offset - 1]) && (offset < 2 || !ql_is_digit(line.bytes[offset - 2]));
}

static void add_word(struct ql_text *pattern, ql_span line, const struct ql_word *word,
                     const struct ql_variety *variety)
{
    for (size_t offset = word->start, place = 0; offset < word->end;) {
        struct ql_part part = ql_part_at(line, offset);
        bool is_number = part.kind == QL_PART_NUMBER;
        if (part.kind == QL_PART_TEXT ||
            (is_number && variety->small_values[place] != VARIED && belongs_to_name(line, offset)))
            add_escaped(pattern, (ql_span){line.bytes + offset, part.length});
        else if (is_number)
            ql_text_format(pattern, "%s", pattern_of_numbers(variety->number_forms[place]));
        else
            ql_text_format(pattern, "%s", part.kind == QL_PART_DAY_OR_MONTH ? "\\w{3}" : "[^ -~]+");
        place += is_number && place + 1 < QL_NUMBERS_IN_WORD;
        offset += part.length;
    }
}

static bool is_plain(char c)
{
    return c > ' ' && c <= '~' && !ql_is_digit(c);
}

/* What the variants share stays, up to a punctuation mark and short of any number. */
static void add_free_word(struct ql_text *pattern, const struct ql_group *group, ql_span word)
{
    size_t start = 0;
    size_t end = 0;
    for (size_t i = 0; i < group->common_start && i + 1 < group->shortest_variant && is_plain(word.bytes[i]); i++)
        start = ql_is_letter(word.bytes[i]) ? start : i + 1;
    for (size_t i = 1;
         i <= group->common_end && start + i < group->shortest_variant && is_plain(word.bytes[word.length - i]); i++)
        end = ql_is_letter(word.bytes[word.length - i]) ? end : i;
    add_escaped(pattern, ql_span_first(word, start));
    if (!start && !end && group->common_marks) {
        ql_text_add(pattern, QL_SPAN("\\S*"));
        add_escaped(pattern, (ql_span){&NAME_MARKS[__builtin_ctz(group->common_marks)], 1});
    }
    ql_text_add(pattern, QL_SPAN("\\S+"));
    add_escaped(pattern, ql_span_from(word, word.length - end));
}

static void add_words(struct ql_text *pattern, const struct ql_group *group)
{
    struct ql_words words;
    ql_words_read(&words, ql_group_example(group));
    for (size_t i = 0; i < words.count; i++) {
        unsigned gaps = group->varieties[i].gap_forms;
        if (gaps & TABS)
            ql_text_add(pattern, QL_SPAN("\\s+"));
        else if (gaps)
            ql_text_format(pattern, "%s", gaps == ONE_SPACE ? " " : " +");
        if (i == group->free_word)
            add_free_word(pattern, group, ql_word_text(&words, i));
        else
            add_word(pattern, words.line, &words.words[i], &group->varieties[i]);
    }
    if (!words.is_open)
        ql_text_format(pattern, "%s$", group->has_trailing_blanks ? "\\s*" : "");
}

void ql_group_add_pattern(const struct ql_group *group, struct ql_text *pattern)
{
    ql_add_lead_pattern(pattern, group->lead);
    add_words(pattern, group);
}

void ql_group_add_source_pattern(const struct ql_group *group, struct ql_text *pattern)
{
    struct ql_message message = {.lead.prefixes = group->lead.prefixes};
    struct ql_group source;
    ql_words_read(&message.words, (ql_span){group->source, group->source_length});
    ql_group_start(&source, &message, QL_NO_WORD);
    ql_group_observe(&source, &message);
    ql_group_add_pattern(&source, pattern);
}
