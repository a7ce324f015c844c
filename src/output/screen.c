#include "output/screen.h"

#include "job/run.h"
#include "output/flush.h"

bool ql_order_matters(const struct ql_writer *writer, ql_fd_class class)
{
    return (class & QL_FD_STANDS_APART) && ql_run.buffering == QL_BUFFERING_UNKNOWN && writer->config &&
           !writer->context.engine->tells_threads_apart;
}

/* Returns whether it had an unfinished line. */
static bool give_up_line(struct ql_writer *writer)
{
    if (!ql_lock_take(&writer->lock, QL_WAIT_FOR_EVER))
        return false;
    bool was_open = ql_is_in_mid_line(&writer->filter.joiner);
    ql_flush_writer(writer, QL_FLUSH_UNJUDGED);
    writer->filter.joiner.in_long_line = writer->filter.in_mid_line = writer->filter.line_is_on_stream = false;
    ql_lock_release(&writer->lock);
    return was_open;
}

void ql_leave_line_open(struct ql_writer *writer)
{
    struct ql_writer *earlier =
        QL_PEEK(ql_state.open_line) == writer ? NULL : atomic_exchange(&ql_state.open_line, writer);
    /* Two writes overlapped. Only one line can stay open, or a third thread could overtake the other. */
    if (earlier)
        give_up_line(earlier);
}

static void flush_if_for(struct ql_writer *other, ql_fd_class class, enum ql_urgency urgency)
{
    if (!other || !ql_lock_take(&other->lock, QL_WAIT_FOR_EVER))
        return;
    /* Another thread's flush that is under way has no order with this write, but its lines come before the piece. */
    if (other->state != QL_HOLDS_UNSEEN && !ql_busy_flusher(other) &&
        ql_fd_destination(other->class) == ql_fd_destination(class))
        ql_flush_writer(other, urgency);
    ql_lock_release(&other->lock);
}

static bool flush_open_line(struct ql_writer *open, ql_fd_class class)
{
    bool is_another_threads = open->author != ql_thread.authors[0] && open->author != ql_thread.authors[1];
    bool was_open = is_another_threads && give_up_line(open);
    /* A signal handler's text is known to be no part of the line that it interrupts. */
    if (!is_another_threads)
        flush_if_for(open, class, QL_FLUSH_IF_SEEN);
    atomic_compare_exchange_strong(&ql_state.open_line, &open, NULL);
    return was_open;
}

bool ql_flush_earlier_text(struct ql_writer *writer, ql_fd_class class, bool is_from_stdio, bool brings_data)
{
    /* A crash report's handler may end the process in any way. */
    if (ql_thread.in_crash_handler && !writer->is_watched)
        ql_flush(QL_OWN_THREAD, QL_ANY_FD, QL_FLUSH_NOW);
    /* Even if it is hidden: left waiting, it would take the next line along. */
    if (is_from_stdio && ql_run.buffering == QL_BUFFERING_UNKNOWN)
        flush_if_for(QL_PEEK(ql_state.tails[QL_HOSTS_OWN_BUFFER][QL_STDOUT]), class, QL_FLUSH_NOW);
    if (!(class & QL_FD_STANDS_APART)) {
        /* Where both streams go to one place, what the thread printed first comes first. */
        struct ql_writer *other = &writer->author->writers[writer->context.stream == QL_STDOUT ? QL_STDERR : QL_STDOUT];
        if (QL_PEEK(other->is_watched))
            flush_if_for(other, class, QL_FLUSH_IF_SEEN);
        return false;
    }
    if (brings_data) {
        QL_EACH_WRITER (any)
            if (any != writer && any->context.stream == QL_STDOUT && any->author->users)
                give_up_line(any);
    }
    struct ql_writer *open = QL_PEEK(ql_state.open_line);
    return open && open != writer && flush_open_line(open, class) && !is_from_stdio;
}

bool ql_draws_screen(const struct iovec *pieces, size_t count, ql_fd_class class)
{
    const ql_span second_screen = QL_SPAN("\x1b[?1049");
    bool draws = ql_traits.second_screen == ql_fd_destination(class) + 1;
    for (size_t i = 0; i < count && !ql_run.only_passes_on; i++) {
        ql_span rest = {pieces[i].iov_base, pieces[i].iov_len};
        rest = ql_span_from(rest, ql_span_find_byte(rest, second_screen.bytes[0]));
        while ((rest = ql_span_from(rest, ql_span_find(rest, second_screen))).length) {
            rest = ql_span_from(rest, second_screen.length);
            ql_traits.second_screen = ql_span_at(rest, 0) == 'h' ? ql_fd_destination(class) + 1 : 0;
            draws |= ql_traits.second_screen != 0;
        }
    }
    if (draws)
        ql_flush(QL_OWN_THREAD, QL_ANY_FD, QL_FLUSH_NOW);
    return draws;
}

bool ql_starts_display(ql_span last_piece)
{
    return ql_may_start_display(last_piece) &&
           atomic_exchange(&ql_state.has_just_hidden_cursor, ql_span_ends(last_piece, QL_HIDE_CURSOR));
}
