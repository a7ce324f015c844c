/* Splits a line's tokens into words and values. */
#include "base/hash.h"
#include "cli/suggest/pattern.h"
#include "reading/token.h"

bool ql_is_day_or_month(ql_span word)
{
    return word.length == 3 && word.bytes[0] <= 'Z' && ql_meanings_of(word) & (QL_MONTH | QL_WEEKDAY);
}

static bool is_word(ql_span line, struct ql_token token, enum ql_token_kind last)
{
    if (token.kind == QL_NUMBER)
        return ql_is_status(line, (size_t)(token.text.bytes - line.bytes), token.text.length) &&
               ql_number_length(token.text, 0) == token.text.length;
    return token.kind == QL_WORD && !ql_is_day_or_month(token.text) &&
           !(last == QL_NUMBER && ql_meanings_of(token.text) & QL_UNIT);
}

static unsigned meanings_of_parts(struct ql_token word)
{
    if (!(word.classes & QL_UNDERSCORE))
        return ql_meanings_of(word.text);
    unsigned meanings = 0;
    while (word.text.length)
        meanings |= ql_meanings_of(ql_span_split(&word.text, '_'));
    return meanings;
}

void ql_words_read(struct ql_words *words, ql_span line, size_t message_start, bool is_cut)
{
    memset(words, 0, offsetof(struct ql_words, texts));
    words->line = ql_span_first(line, QL_WORDS_BYTES);
    words->is_cut = is_cut || line.length > QL_WORDS_BYTES;
    ql_span rest = words->line;
    enum ql_token_kind last = QL_END;
    for (struct ql_token token; ql_next_token(&rest, &token); last = token.kind) {
        size_t offset = (size_t)(token.text.bytes - line.bytes);
        /* The last token of a truncated line may be incomplete. */
        if (words->count == QL_MAX_WORDS || (words->is_cut && !rest.length && last)) {
            words->line.length = offset - token.blanks;
            words->is_cut = true;
            break;
        }
        if (is_word(line, token, last)) {
            uint64_t hash = ql_hash_span(0, token.text) << 1 | (token.kind == QL_NUMBER ? QL_STATUS_BIT : 0);
            words->has_status |= token.kind == QL_NUMBER;
            words->texts[words->count] = token.text;
            words->hashes[words->count++] = hash;
            words->key = ql_hash_number(words->key, hash);
            words->meanings |= offset >= message_start ? meanings_of_parts(token) : 0;
        } else if (token.kind != QL_MARK) {
            words->has_value = offset >= message_start;
            words->meanings |=
                words->has_value && token.classes != QL_DIGIT && ql_has_fraction(token.text) ? QL_METRIC : 0;
        }
    }
    /* Rulers, rows of numbers and bare paths all have no words. */
    if (!words->count) {
        struct ql_token first = ql_first_token(line);
        words->key = ql_hash_span(first.kind, ql_span_first(first.text, first.kind == QL_MARK));
    }
    words->key += words->is_cut;
}
