#include "output/call.h"

#include <limits.h>

size_t ql_total_length(const struct ql_write *write)
{
    size_t total = 0;
    if (!write->pieces || write->piece_count > IOV_MAX)
        return 0;
    for (size_t i = 0; i < write->piece_count; i++) {
        ql_span piece = ql_piece(write, i);
        if ((piece.length && !piece.bytes) || piece.length > (size_t)SSIZE_MAX - total)
            return 0;
        total += piece.length;
    }
    return total;
}

ql_span ql_piece_at(const struct ql_write *write, size_t offset, bool ends_there)
{
    size_t i = 0;
    while (offset >= write->pieces[i].iov_len)
        offset -= write->pieces[i++].iov_len;
    return ends_there ? ql_span_first(ql_piece(write, i), offset + 1) : ql_span_from(ql_piece(write, i), offset);
}

size_t ql_find_in_pieces(const struct ql_write *write, char byte)
{
    for (size_t i = 0, start = 0; i < write->piece_count; start += write->pieces[i++].iov_len) {
        size_t offset = write->pieces[i].iov_len ? ql_span_find_byte(ql_piece(write, i), byte) : QL_NOT_FOUND;
        if (offset != QL_NOT_FOUND)
            return start + offset;
    }
    return QL_NOT_FOUND;
}

size_t ql_line_start(const struct ql_write *write, size_t offset)
{
    while (offset && ql_piece_at(write, offset - 1, false).bytes[0] != '\n')
        offset--;
    return offset;
}
