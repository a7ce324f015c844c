#include "reading/shape.h"

#include "base/hash.h"
#include "base/vector.h"
#include "reading/kind.h"
#include "reading/token.h"

/* Returns the text from `*offset` to the timestamp with this index, or to the end. Advances `*offset`. */
static ql_span take_before_timestamp(ql_span text, const struct ql_prefix *prefix, unsigned index, size_t *offset)
{
    bool is_last = index == prefix->timestamp_count;
    ql_span part = ql_span_from(is_last ? text : ql_span_first(text, prefix->timestamps[index].start), *offset);
    *offset = is_last ? text.length : prefix->timestamps[index].end;
    return part;
}

static uint64_t add_byte(uint64_t hash, unsigned byte)
{
    return (hash + byte + 1) * 0x100000001B3U;
}

/* `text` is the part of the whole text that starts at offset `base`. */
static void add_number(struct ql_shape *shape, ql_span text, size_t base, size_t offset, size_t length)
{
    enum { NUMBER = 256 };
    bool is_status = ql_is_status(text, offset, length);
    if (is_status) {
        shape->hash = ql_hash_span(shape->hash, (ql_span){text.bytes + offset, length});
    } else {
        if (shape->number_count < QL_SHAPE_NUMBERS)
            shape->numbers[shape->number_count++].start = (uint32_t)(base + offset);
        shape->numbers[shape->number_count - 1].end = (uint32_t)(base + offset + length);
    }
    /* Digits matter in a status, before an "x" (only 0x starts an address), and in HTTP's version. */
    shape->depends_on_digits |=
        is_status || (ql_span_at(text, offset + 1) | 0x20) == 'x' || ql_span_ends(ql_span_first(text, offset), "HTTP/");
    shape->hash = add_byte(shape->hash, NUMBER);
}

static void add_to_shape(struct ql_shape *shape, ql_span text, size_t base)
{
    for (size_t offset = 0; offset < text.length;) {
        char c = text.bytes[offset];
        size_t number = ql_may_start_number(text, offset) ? ql_number_length(text, offset) : 0;
        if (number) {
            add_number(shape, text, base, offset, number);
            offset += number;
            continue;
        }
        offset++;
        uint64_t hash =
            c == ' ' && ql_span_at(text, offset) == ' ' ? shape->hash : add_byte(shape->hash, (unsigned char)c);
        /* Skip a run of letters at once: no number starts at a letter that follows a letter, nor at g to z. */
        if (ql_is_letter(c) || ql_class_of(ql_span_at(text, offset)) & QL_LETTER)
            for (; offset < text.length && ql_class_of(text.bytes[offset]) & QL_ANY_LETTER; offset++)
                hash = add_byte(hash, (unsigned char)text.bytes[offset]);
        shape->hash = hash;
    }
}

struct ql_shape ql_shape_of(ql_span text, const struct ql_prefix *prefix)
{
    struct ql_shape shape = {0};
    size_t offset = 0;
    for (unsigned i = 0; i <= prefix->timestamp_count; i++) {
        size_t base = offset;
        add_to_shape(&shape, take_before_timestamp(text, prefix, i, &offset), base);
    }
    shape.hash = ql_hash_number(0, shape.hash);
    return shape;
}

uint64_t ql_masked_number_hash(ql_span text, struct ql_masked_number number)
{
    return ql_hash_span(0, ql_span_from(ql_span_first(text, number.end), number.start));
}

/* Returns the offset of the next "pid", in any case, that more text follows; else the text's length. */
static size_t find_pid(ql_span text, size_t at)
{
    for (; at + sizeof(ql_vector) < text.length; at += sizeof(ql_vector))
        if (ql_vector_has_any((ql_vector)((ql_vector_at(text.bytes + at) | 0x20) == 'p') &
                              (ql_vector)((ql_vector_at(text.bytes + at + 1) | 0x20) == 'i')))
            break;
    for (; at + 3 < text.length; at++)
        if ((text.bytes[at] | 0x20) == 'p' && ql_span_is_nocase((ql_span){text.bytes + at, 3}, "pid"))
            return at;
    return text.length;
}

/* Skips the numbers of "pid=81", "PID: 81" and "pid 81". */
static uint64_t hash_without_pids(uint64_t hash, ql_span text)
{
    size_t hashed = 0;
    for (size_t at = 0; (at = find_pid(text, at)) < text.length; at++) {
        if (ql_is_letter(ql_span_at(text, at - 1)))
            continue;
        ql_span rest = ql_span_from(text, at + 3);
        size_t start = at + 3 + ql_min(ql_span_take_any(&rest, "=: \"'"), 3);
        hash = ql_hash_span(hash, ql_span_from(ql_span_first(text, start), hashed));
        hashed = ql_skip_digits(text, start);
    }
    return ql_hash_span(hash, ql_span_from(text, hashed));
}

uint64_t ql_hash_without_timestamps(ql_span text, const struct ql_prefix *prefix)
{
    uint64_t hash = 0;
    size_t offset = 0;
    for (unsigned i = 0; i <= prefix->timestamp_count; i++)
        hash = hash_without_pids(hash, take_before_timestamp(text, prefix, i, &offset));
    return hash;
}

uint64_t ql_hash_template(ql_span text)
{
    uint64_t hash = 0;
    for (struct ql_token token; ql_next_token(&text, &token);)
        if (token.kind == QL_WORD && !(ql_meanings_of(ql_before_slash(token)) & QL_UNIT))
            hash = ql_hash_span(hash, token.text);
    return hash;
}

size_t ql_shape_prefix_length(ql_span text, ql_span model)
{
    size_t end = 0;
    for (size_t offset = 0; (offset = ql_skip_blanks(model, offset)) < model.length;) {
        end = ql_skip_blanks(text, end);
        size_t in_model = ql_number_length(model, offset);
        size_t in_text = ql_number_length(text, end);
        if (in_model ? !in_text : ql_span_at(text, end) != model.bytes[offset])
            return 0;
        end += in_model ? in_text : 1;
        offset += in_model ? in_model : 1;
    }
    return end;
}
