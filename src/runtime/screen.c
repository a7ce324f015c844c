#include "runtime/screen.h"

#include "run/run.h"
#include "runtime/release.h"

static atomic_uint screen_destination; /* plus 1, or 0 */

bool ql_draws_screen(const struct ql_write *write, ql_fd_class class)
{
    const ql_span second_screen = QL_SPAN("\x1b[?1049");
    bool draws = screen_destination == ql_fd_destination(class) + 1;
    for (size_t i = 0; i < write->piece_count && !ql_run.only_passes_on; i++) {
        ql_span rest = {write->pieces[i].iov_base, write->pieces[i].iov_len};
        rest = ql_span_from(rest, ql_span_find_byte(rest, second_screen.bytes[0]));
        while ((rest = ql_span_from(rest, ql_span_find(rest, second_screen))).length) {
            rest = ql_span_from(rest, second_screen.length);
            screen_destination = ql_span_at(rest, 0) == 'h' ? ql_fd_destination(class) + 1 : 0;
            draws |= screen_destination != 0;
        }
    }
    if (draws)
        ql_release_own(0, QL_MAX_NESTING);
    return draws;
}
