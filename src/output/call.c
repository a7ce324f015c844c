#include "output/call.h"

#include <limits.h>

size_t ql_total_length(const struct ql_write *write)
{
    size_t total = 0;
    if (!write->iov || write->iov_count > IOV_MAX)
        return 0;
    for (size_t i = 0; i < write->iov_count; i++) {
        ql_span fragment = ql_fragment(write, i);
        if ((fragment.length && !fragment.bytes) || fragment.length > (size_t)SSIZE_MAX - total)
            return 0;
        total += fragment.length;
    }
    return total;
}

ql_span ql_fragment_at(const struct ql_write *write, size_t offset, bool ends_there)
{
    size_t i = 0;
    while (offset >= write->iov[i].iov_len)
        offset -= write->iov[i++].iov_len;
    return ends_there ? ql_span_first(ql_fragment(write, i), offset + 1) : ql_span_from(ql_fragment(write, i), offset);
}

size_t ql_find_in_write(const struct ql_write *write, char byte)
{
    for (size_t i = 0, start = 0; i < write->iov_count; start += write->iov[i++].iov_len) {
        size_t offset = write->iov[i].iov_len ? ql_span_find_byte(ql_fragment(write, i), byte) : QL_NOT_FOUND;
        if (offset != QL_NOT_FOUND)
            return start + offset;
    }
    return QL_NOT_FOUND;
}

size_t ql_line_start(const struct ql_write *write, size_t offset)
{
    while (offset && ql_fragment_at(write, offset - 1, false).bytes[0] != '\n')
        offset--;
    return offset;
}
