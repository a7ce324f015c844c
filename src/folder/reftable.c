#include "folder/reftable.h"

#include "base/text.h"

enum kind { DELETED, OBJECT, OBJECT_AND_PEELED, SYMBOLIC };
enum { KIND_BITS = 3, SHA1_BYTES = 20, SHA256_BYTES = 32, BLOCK_HEADER_BYTES = 4, RESTART_BYTES = 3, COUNT_BYTES = 2 };

struct record {
    uint64_t shared_length; /* of the name's prefix that is shared with the previous record */
    ql_span name_suffix;
    enum kind kind;
    ql_span value;
};

static ql_span take(ql_span *rest, size_t length)
{
    ql_span taken = ql_span_first(*rest, length);
    *rest = ql_span_from(*rest, length);
    return taken;
}

static size_t big_endian(ql_span bytes)
{
    size_t number = 0;
    for (size_t i = 0; i < bytes.length; i++)
        number = number << 8 | (unsigned char)bytes.bytes[i];
    return number;
}

/* Git's varint: seven bits per byte, most significant first. Each continuation adds one to the value so far. */
static uint64_t take_varint(ql_span *rest)
{
    size_t byte = big_endian(take(rest, 1));
    uint64_t number = byte & 0x7f;
    while (byte & 0x80) {
        byte = big_endian(take(rest, 1));
        number = (number + 1) << 7 | (byte & 0x7f);
    }
    return number;
}

static bool take_record(ql_span *rest, size_t id_bytes, struct record *record)
{
    if (!rest->length)
        return false;
    record->shared_length = take_varint(rest);
    uint64_t length_and_kind = take_varint(rest);
    record->kind = length_and_kind & ((1 << KIND_BITS) - 1);
    record->name_suffix = take(rest, length_and_kind >> KIND_BITS);
    take_varint(rest); /* the update index */
    /* The values of the first three kinds equal the number of object ids that follow. */
    size_t value_length = record->kind == SYMBOLIC ? take_varint(rest) : record->kind * id_bytes;
    record->value = take(rest, value_length);
    return record->kind <= SYMBOLIC && record->value.length == value_length;
}

static ql_span as_text(const struct record *record, size_t id_bytes, struct ql_arena *arena)
{
    if (record->kind == SYMBOLIC)
        return ql_span_of(ql_arena_join(arena, QL_SPAN("ref: "), record->value));
    char buffer[2 * SHA256_BYTES + 1];
    struct ql_text hex = QL_TEXT(buffer);
    for (size_t i = 0; record->kind != DELETED && i < id_bytes; i++)
        ql_text_format(&hex, "%02x", (unsigned char)record->value.bytes[i]);
    return ql_span_of(ql_arena_copy(arena, ql_text_span(&hex)));
}

static bool find_in_block(ql_span block, size_t id_bytes, ql_span name, struct record *record)
{
    /* A block ends in a table of restart offsets for binary search, followed by that table's length. */
    size_t restarts = big_endian(ql_span_from(block, block.length - COUNT_BYTES));
    ql_span rest = ql_span_first(block, block.length - ql_min(block.length, restarts * RESTART_BYTES + COUNT_BYTES));
    /* `matched` is the length of the prefix that `name` shares with the previous record's name. */
    for (size_t matched = 0; take_record(&rest, id_bytes, record);) {
        if (record->shared_length > matched)
            continue;
        matched = record->shared_length;
        if (ql_span_equal(ql_span_from(name, matched), record->name_suffix))
            return true;
        for (ql_span end = record->name_suffix;
             end.length && matched < name.length && *end.bytes == name.bytes[matched]; end = ql_span_from(end, 1))
            matched++;
    }
    return false;
}

bool ql_reftable_find(ql_span table, ql_span name, ql_span *value, struct ql_arena *arena)
{
    enum { VERSION_OFFSET = 4, HEADER_1_BYTES = 24, HEADER_2_BYTES = 28 };
    char version = ql_span_at(table, VERSION_OFFSET);
    if (!ql_span_starts(table, "REFT") || (version != 1 && version != 2))
        return false;
    size_t id_bytes =
        version == 2 && ql_span_starts(ql_span_from(table, HEADER_1_BYTES), "s256") ? SHA256_BYTES : SHA1_BYTES;
    /* The first block's length counts the file's header too. */
    for (size_t start = version == 1 ? HEADER_1_BYTES : HEADER_2_BYTES; ql_span_at(table, start) == 'r'; start = 0) {
        size_t length = big_endian(ql_span_first(ql_span_from(table, start + 1), BLOCK_HEADER_BYTES - 1));
        struct record record;
        if (length < start + BLOCK_HEADER_BYTES || length > table.length)
            return false;
        if (find_in_block(ql_span_from(take(&table, length), start + BLOCK_HEADER_BYTES), id_bytes, name, &record)) {
            *value = as_text(&record, id_bytes, arena);
            return true;
        }
        while (table.length && !table.bytes[0])
            take(&table, 1); /* padding */
    }
    return false;
}
