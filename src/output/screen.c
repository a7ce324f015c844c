#include "output/screen.h"

#include "job/run.h"
#include "output/flush.h"

bool ql_uses_alternate_screen(const struct iovec *iov, size_t count, ql_fd_class class)
{
    const ql_span sequence = QL_SPAN("\x1b[?1049");
    bool draws = ql_traits.alternate_screen == ql_fd_destination(class) + 1;
    for (size_t i = 0; i < count && !ql_run.only_forwards; i++) {
        ql_span rest = {iov[i].iov_base, iov[i].iov_len};
        rest = ql_span_from(rest, ql_span_find_byte(rest, sequence.bytes[0]));
        while ((rest = ql_span_from(rest, ql_span_find(rest, sequence))).length) {
            rest = ql_span_from(rest, sequence.length);
            ql_traits.alternate_screen = ql_span_at(rest, 0) == 'h' ? ql_fd_destination(class) + 1 : 0;
            ql_state.generation++;
            draws |= ql_traits.alternate_screen != 0;
        }
    }
    if (draws)
        ql_flush(QL_ALL_THREADS, QL_ANY_FD, QL_FLUSH_NOW);
    return draws;
}

bool ql_starts_display(ql_span last_fragment)
{
    bool hides_cursor = ql_span_ends(last_fragment, QL_HIDE_CURSOR);
    return (hides_cursor || QL_PEEK(ql_state.has_just_hidden_cursor)) &&
           atomic_exchange(&ql_state.has_just_hidden_cursor, hides_cursor);
}
