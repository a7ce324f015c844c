#include "output/source.h"

#include "job/run.h"
#include "output/author.h"
#include "output/flush.h"
#include "output/timer.h"

enum { BUFFER_UNIT_BYTES = 1024 };

bool ql_is_full_buffer(size_t length, enum ql_uneven_size uneven)
{
    bool is_round = (length + 1) % BUFFER_UNIT_BYTES <= 1; /* libstdc++ writes one byte less */
    return length >= BUFFER_UNIT_BYTES && (is_round || length >= uneven);
}

static struct ql_file_source *find_file(const FILE *file)
{
    for (struct ql_file_source *source = ql_state.files; source < ql_state.files + QL_MAX_FILE_SOURCES; source++)
        if (QL_PEEK(source->file) == file)
            return source;
    return NULL;
}

/* Until there are threads, all of stdout's buffer is the share of the one that there is. */
__attribute__((noinline)) static struct ql_author *add_file(const FILE *file)
{
    for (struct ql_file_source *source; (source = find_file(NULL));) {
        if (!atomic_compare_exchange_strong(&source->file, &(const FILE *){NULL}, file))
            continue;
        struct ql_author *sharer = file == stdout ? ql_thread.authors[0] : NULL;
        if (sharer)
            sharer->users++;
        return source->author = sharer ? sharer : ql_author_new();
    }
    return NULL;
}

void ql_find_writer(struct ql_call *call)
{
    const struct ql_write *write = call->write;
    if (write->route == QL_STDIO_BUFFER_OUT) {
        const struct ql_file_source *source = write->shares ? NULL : find_file(write->file);
        struct ql_author *author = write->shares ? call->author : source ? source->author : add_file(write->file);
        call->writer = author ? &author->writers[QL_BUFFERED_WRITER] : NULL;
        return;
    }
    struct ql_writer *own = &call->author->writers[ql_fd_stream(call->class)];
    struct ql_writer *holder = ql_state.guessed_tails[ql_fd_stream(call->class)];
    bool may_continue = holder && holder->has_guessed_tail && !QL_PEEK(own->state) && write->route == QL_SYSTEM_CALL &&
                        !ql_thread.handler_depth && !(QL_PEEK(ql_config_needs) & QL_NEEDS_THREADS_APART);
    call->lender = may_continue && ql_author_retain(holder->author) ? holder->author : NULL;
    call->writer = call->lender ? holder : own;
}

/* Python's memory for a text is used again for any other, so there the address tells nothing. */
static bool is_same_buffer(const struct ql_writer *writer, const char *bytes)
{
    ql_span last = writer->last_write;
    return ql_run.buffering == QL_BUFFERING_UNKNOWN && (bytes == last.bytes || bytes == last.bytes + last.length);
}

void ql_guess_buffer(struct ql_call *call)
{
    struct ql_writer *writer = call->writer;
    bool may_be_uneven = ql_run.buffering != QL_UNBUFFERED && !(call->class & QL_FD_TERMINAL);
    bool is_full = ql_is_full_buffer(call->length, may_be_uneven ? QL_PYTHONS_SIZE : QL_ONLY_ROUND);
    bool continues = QL_PEEK(writer->has_guessed_tail) || QL_PEEK(writer->state) == QL_HOLDS_LARGE_PIECE;
    if (continues && !is_full && !is_same_buffer(writer, ql_piece(call->write, 0).bytes))
        ql_filter_interrupt(&writer->filter);
    writer->last_write = ql_piece(call->write, 0);
    /* A handler's large write ends in a piece like any other: its thread would take a tail for its own. */
    if (!is_full || ql_thread.handler_depth || (!continues && ql_find_in_pieces(call->write, '\n') == QL_NOT_FOUND))
        return;
    /* Outside Python, a large write of uneven size is as likely a thread's own text. */
    bool is_pythons_buffer = ql_run.buffering == QL_BUFFERED && writer->context.stream == QL_STDOUT;
    if (!is_pythons_buffer && !ql_is_full_buffer(call->length, QL_ONLY_ROUND))
        call->end = QL_HOLDS_LARGE_PIECE;
    else /* A slow job fills its buffer once an hour, and other ranks would tear half a line in a shared log. */
        call->end = call->class & QL_FD_STANDS_APART ? QL_HOLDS_LIKELY_TAIL : QL_HOLDS_TAIL;
}

/* The buffer outlives the thread that filled it, and so must that thread's writer. */
void ql_offer_guessed_tail(struct ql_writer *writer, enum ql_stream stream)
{
    if (QL_PEEK(ql_state.guessed_tails[stream]) == writer || !ql_author_retain(writer->author))
        return;
    struct ql_writer *earlier = atomic_exchange(&ql_state.guessed_tails[stream], writer);
    if (earlier)
        ql_author_release(earlier->author);
}

void ql_buffer_was_flushed(const FILE *file)
{
    if (!QL_PEEK(ql_state.has_buffered_tails) || !atomic_exchange(&ql_state.has_buffered_tails, false))
        return;
    int saved_errno = errno;
    QL_EACH_LISTED_WRITER (writer) {
        if (!ql_is_tail(writer->state) || writer->has_guessed_tail)
            continue;
        if ((file && writer->claim.source != file) || !ql_lock_take(&writer->lock, QL_WAIT_FOR_EVER)) {
            ql_state.has_buffered_tails = true;
            continue;
        }
        if (ql_is_tail(writer->state) && !writer->has_guessed_tail) {
            writer->state = QL_HOLDS_PIECES;
            writer->seen_ms = 0;
            if (!ql_timer_watch(writer))
                ql_flush_writer(writer, QL_FLUSH_IF_SEEN);
            ql_writer_settle(writer);
        }
        ql_lock_release(&writer->lock);
    }
    errno = saved_errno;
}

bool ql_file_has_writer(const FILE *file)
{
    return find_file(file);
}

void ql_file_was_closed(const FILE *file)
{
    struct ql_file_source *source = find_file(file);
    struct ql_author *author = source ? atomic_exchange(&source->author, NULL) : NULL;
    if (source)
        source->file = NULL;
    if (author)
        ql_author_release(author);
}
