#include "output/source.h"

#include "job/run.h"
#include "output/author.h"
#include "output/flush.h"
#include "output/timer.h"

bool ql_is_full_buffer(size_t length, enum ql_uneven_size uneven)
{
    bool is_round = (length + 1) % QL_BUFFER_UNIT_BYTES <= 1; /* libstdc++ writes one byte less */
    return length >= QL_BUFFER_UNIT_BYTES && (is_round || length >= uneven);
}

/* Until there is a second thread, all of stdout's buffer is the first thread's share. */
__attribute__((noinline)) static struct ql_author *add_file(const FILE *file)
{
    for (struct ql_file_source *source; (source = ql_find_file_source(NULL));) {
        if (!atomic_compare_exchange_strong(&source->file, &(const FILE *){NULL}, file))
            continue;
        struct ql_author *sharer = file == stdout ? ql_thread.authors[0] : NULL;
        if (sharer)
            sharer->users++;
        source->author = sharer ? sharer : ql_author_new();
        return source->author;
    }
    return NULL;
}

/* Whether the write goes to the tail's holder. The caller's last write may also have left a partial line there. */
static bool may_continue_in(const struct ql_writer *holder, const struct ql_writer *own, const struct ql_call *call)
{
    if (!holder->state || ql_thread.handler_depth || (QL_PEEK(ql_config_needs) & QL_NEEDS_THREADS_APART))
        return false;
    if (!own->state)
        return holder->has_guessed_tail || holder->claim.printer == call->author;
    return holder->has_guessed_tail && !own->has_guessed_tail &&
           ql_is_full_buffer(ql_total_length(call->write), QL_PYTHON_FULL_WRITE);
}

static bool has_labelled_line(const struct ql_write *write)
{
    for (ql_span rest = ql_total_length(write) ? ql_fragment(write, 0) : QL_SPAN(""); rest.length;)
        if (ql_outer_label_of(ql_span_split(&rest, '\n')).length)
            return true;
    return false;
}

/*
 * torchrun's threads forward the ranks through Python's buffer, so any thread may write any rank's next line, even the
 * main thread as it logs. Such writes share one author per stream. The buffer's own lock serialises them.
 */
static struct ql_author *author_of_direct_write(const struct ql_call *call)
{
    enum ql_stream stream = ql_fd_stream(call->class);
    struct ql_author *caller = call->author;
    if (ql_run.buffering != QL_BUFFERED || ql_thread.handler_depth || !ql_is_torchrun() ||
        !(ql_forwards_ranks(caller->tid, stream) || has_labelled_line(call->write)))
        return caller;
    struct ql_author *shared = ql_state.torchrun_authors[stream];
    if (shared)
        return shared;
    struct ql_author *created = ql_author_new();
    if (!created)
        return caller;
    if (atomic_compare_exchange_strong(&ql_state.torchrun_authors[stream], &shared, created))
        return created;
    ql_author_release(created);
    return shared;
}

void ql_find_writer(struct ql_call *call)
{
    const struct ql_write *write = call->write;
    if (write->route == QL_BUFFERED_STDIO) {
        const struct ql_file_source *source = write->shares ? NULL : ql_find_file_source(write->file);
        struct ql_author *author = write->shares ? call->author : source ? source->author : add_file(write->file);
        call->writer = author ? &author->writers[QL_BUFFERED_WRITER] : NULL;
        return;
    }
    if (write->route == QL_SYSTEM_CALL)
        call->author = author_of_direct_write(call);
    struct ql_writer *own = &call->author->writers[ql_fd_stream(call->class)];
    struct ql_writer *holder = ql_state.guessed_tails[ql_fd_stream(call->class)];
    bool may_continue = holder && holder != own && write->route == QL_SYSTEM_CALL && may_continue_in(holder, own, call);
    call->tail_owner = may_continue && ql_author_retain(holder->author) ? holder->author : NULL;
    call->writer = call->tail_owner ? holder : own;
}

/*
 * Whether two writes surely have one source; if not, their line gets a seam. A buffer is known by its address, but
 * Python reuses addresses. There os.write and the buffer even have the same caller, and differ only in stack depth.
 */
static bool is_same_source(const struct ql_write_site *last, const struct ql_write_site *next, bool follows_full,
                           bool is_full)
{
    if (last->caller == next->caller &&
        (follows_full ? is_full : ql_run.buffering == QL_BUFFERED && last->stack == next->stack))
        return true;
    const char *start = next->bytes.bytes;
    return ql_run.buffering != QL_BUFFERED &&
           (start == last->bytes.bytes || start == last->bytes.bytes + last->bytes.length);
}

/* The state for a partial line at this write's end. `follows_full` if the last write may have been a full buffer. */
static enum ql_writer_state end_by_size(const struct ql_call *call, bool follows_full)
{
    bool may_be_uneven = ql_run.buffering != QL_UNBUFFERED && !(call->class & QL_FD_TERMINAL);
    /* A signal handler's write never leaves a tail, because the interrupted thread would continue that tail. */
    if (!ql_is_full_buffer(call->length, may_be_uneven ? QL_PYTHON_FULL_WRITE : QL_ONLY_ROUND) ||
        ql_thread.handler_depth || (!follows_full && ql_find_in_write(call->write, '\n') == QL_NOT_FOUND))
        return QL_HOLDS_PARTIAL;
    /* Outside Python, a large write of uneven size is as likely a thread's own text. */
    bool is_python_buffer = ql_run.buffering == QL_BUFFERED && ql_fd_stream(call->class) == QL_STDOUT;
    if (!is_python_buffer && !ql_is_full_buffer(call->length, QL_ONLY_ROUND))
        return QL_HOLDS_LARGE_PARTIAL;
    /* A log's tail has no timeout: a slow job fills its buffer once an hour, and other ranks would tear the line. */
    return call->class & QL_FD_MAY_BE_DATA ? QL_HOLDS_LIKELY_TAIL : QL_HOLDS_TAIL;
}

void ql_guess_buffer(struct ql_call *call)
{
    struct ql_writer *writer = call->writer;
    /* The ql_write lives in the hook's frame, so its address gives the stack depth. */
    struct ql_write_site trace = {ql_fragment(call->write, 0), call->write->caller, call->write};
    bool follows_full = QL_PEEK(writer->has_guessed_tail) || QL_PEEK(writer->state) == QL_HOLDS_LARGE_PARTIAL;
    call->end = end_by_size(call, follows_full);
    bool may_have_buffer = follows_full || ql_is_tail(call->end) || ql_run.buffering == QL_BUFFERED;
    if (may_have_buffer && !is_same_source(&writer->last_write, &trace, follows_full, call->end != QL_HOLDS_PARTIAL))
        ql_filter_interrupt(&writer->filter, &writer->context);
    writer->last_write = trace;
}

/* The buffer outlives the thread that filled it, so keep a reference to that thread's author. */
void ql_publish_guessed_tail(struct ql_writer *writer, enum ql_stream stream)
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
            writer->state = QL_HOLDS_PARTIAL;
            writer->first_seen_ms = 0;
            if (!ql_timer_watch(writer))
                ql_flush_writer(writer, QL_FLUSH_IF_SEEN);
            ql_writer_sync_claim(writer);
        }
        ql_lock_release(&writer->lock);
    }
    errno = saved_errno;
}

void ql_file_was_closed(const FILE *file)
{
    struct ql_file_source *source = ql_find_file_source(file);
    struct ql_author *author = source ? atomic_exchange(&source->author, NULL) : NULL;
    if (source)
        source->file = NULL;
    if (author)
        ql_author_release(author);
}
