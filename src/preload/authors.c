#include "preload/authors.h"

#include <limits.h>
#include <unistd.h>

#include "job/run.h"
#include "output/author.h"
#include "output/flush.h"
#include "output/source.h"
#include "output/turn.h"
#include "preload/hooks.h"
#include "preload/slots.h"
#include "preload/write.h"

enum { MAX_CHANGES = IOV_MAX };

/* From glibc 2.32. */
extern char __libc_single_threaded __attribute__((weak, visibility("default")));

_Atomic(FILE *) ql_followed_file;

QL_BULKY static struct {
    size_t count;
    bool is_flushed_by_hook;
    struct ql_share shares[MAX_CHANGES];
    size_t offsets[MAX_CHANGES];
    struct iovec pieces[MAX_CHANGES];
} buffer;

static size_t buffered_bytes(const FILE *file)
{
    return (size_t)(file->_IO_write_ptr - file->_IO_write_base);
}

static struct ql_author *last_author(void)
{
    return buffer.count && !buffer.shares[buffer.count - 1].ends_turn ? buffer.shares[buffer.count - 1].author : NULL;
}

static void note_change(FILE *file, struct ql_author *author)
{
    if (buffer.count == MAX_CHANGES)
        REAL(fflush_unlocked)(file);
    if (buffer.count == MAX_CHANGES)
        ql_buffer_was_written();
    /* What stands in the buffer before the first note was printed while there was only this thread. */
    buffer.offsets[buffer.count] = buffer.count ? buffered_bytes(file) : 0;
    buffer.shares[buffer.count++] = (struct ql_share){author, false};
    author->users += !author->is_in_buffer;
    author->is_in_buffer = true;
}

/* The line is still in the buffer, so it is only marked to go out at this place. */
static void end_turn_in_buffer(struct ql_meeting *meeting, struct ql_claim *claim)
{
    if (last_author() != claim->printer)
        note_change((FILE *)meeting->file, claim->printer);
    buffer.shares[buffer.count - 1].ends_turn = true;
    ql_claim_drop(claim);
}

static bool is_in_mid_line(const FILE *file, const struct ql_author *last)
{
    if (buffered_bytes(file) > buffer.offsets[buffer.count - 1])
        return file->_IO_write_ptr[-1] != '\n';
    return last->writers[QL_BUFFERED_WRITER].state || (buffered_bytes(file) && last->has_buffered_text);
}

static void change_author(FILE *file, ql_fd_class class, struct ql_author *author)
{
    struct ql_author *last = last_author();
    if (last && is_in_mid_line(file, last))
        ql_author_claim(last, &last->buffer_claim, QL_STDOUT_BUFFER, QL_CLAIMS_PIECE);
    ql_author_prints(&author->buffer_claim);
    ql_claim_drop(&author->buffer_claim);
    ql_meet_claims(&(struct ql_meeting){author, file->_fileno, class, QL_STDOUT_BUFFER, file, author,
                                        .end_turn = end_turn_in_buffer});
    note_change(file, author);
}

/* The thread that flushes the buffer could not ask for this one's name, nor show its rivals that it prints. */
static void note_in_writer(struct ql_writer *writer)
{
    bool needs_name = QL_PEEK(ql_config_needs) & QL_NEEDS_NAMES;
    if ((!needs_name && !QL_PEEK(writer->claim.slot)) || !ql_lock_take(&writer->lock, QL_WAIT_FOR_EVER))
        return;
    if (needs_name)
        ql_writer_learn_name(writer);
    ql_writer_prints(writer);
    ql_writer_settle(writer);
    ql_lock_release(&writer->lock);
}

/* With the authors held. False where there is nothing to note. */
static bool note_author(FILE *file)
{
    bool has_buffer = !(file->_flags & QL_UNBUFFERED_FLAG) && file->_mode <= 0;
    ql_fd_class class = has_buffer ? ql_log_class(file->_fileno) : 0;
    struct ql_author *author = class ? ql_own_author(ql_fd_stream(class)) : NULL;
    if (!author)
        return false;
    int saved_errno = errno;
    if (!QL_PEEK(ql_current_config))
        ql_config_refresh();
    struct ql_turn turn = ql_turn_for(author, &author->writers[QL_BUFFERED_WRITER], file, file->_fileno, class);
    note_in_writer(turn.writer);
    if (ql_may_follow_held_text(&turn))
        ql_take_turn(&turn);
    if (last_author() != author)
        change_author(file, class, author);
    atomic_store_explicit(&author->has_buffered_text, true, memory_order_relaxed);
    errno = saved_errno;
    return true;
}

static void release_after_jump(void *argument)
{
    const struct ql_author_call *call = argument;
    ql_recover_writers();
    if (call->locked_file)
        funlockfile(call->locked_file);
}

void ql_release_authors(struct ql_author_call *call)
{
    if (ql_thread.cleanup == &call->cleanup) {
        if (ql_lock_is_ours(&ql_state.buffer_lock))
            ql_lock_break(&ql_state.buffer_lock);
        ql_thread.cleanup = NULL;
    }
    _pthread_cleanup_pop(&call->cleanup, false);
    if (call->locked_file)
        funlockfile(call->locked_file);
}

bool ql_hold_authors(struct ql_author_call *call, FILE *locked_file)
{
    call->locked_file = locked_file;
    _pthread_cleanup_push(&call->cleanup, release_after_jump, call);
    if (ql_lock_is_ours(&ql_state.buffer_lock))
        return true;
    if (ql_lock_try(&ql_state.buffer_lock)) {
        ql_thread.cleanup = &call->cleanup;
        buffer.is_flushed_by_hook = false; /* a jump may have left it set */
        return true;
    }
    ql_release_authors(call);
    return false;
}

static bool is_only_thread(void)
{
    return &__libc_single_threaded && __libc_single_threaded;
}

bool ql_author_enter(struct ql_author_call *call, FILE *file, enum ql_locking locking)
{
    if (ql_fd_is_known_data(file->_fileno))
        return false;
    bool locks = locking == QL_LOCKS_FILE && !(file->_flags & QL_LOCKED_BY_CALLER_FLAG) && !is_only_thread();
    if (locks)
        REAL(flockfile)(file);
    if (!ql_hold_authors(call, locks ? file : NULL))
        return false;
    if (note_author(file))
        return true;
    ql_release_authors(call);
    return false;
}

void ql_author_leave(struct ql_author_call *call, FILE *file)
{
    unsigned needs = QL_PEEK(ql_config_needs);
    /* A line reaches its file at once, with its own time; and only now does the stack show which library prints. */
    if ((needs & QL_NEEDS_CALLERS) || ((needs & QL_NEEDS_FILES) && buffered_bytes(file) &&
                                       memchr(file->_IO_write_base, '\n', buffered_bytes(file)))) {
        buffer.is_flushed_by_hook = true;
        REAL(fflush_unlocked)(file);
        buffer.is_flushed_by_hook = false;
    }
    ql_release_authors(call);
}

static void claim_buffer(FILE *file)
{
    struct ql_author_call call;
    if (!ql_hold_authors(&call, NULL))
        return;
    note_author(file);
    ql_release_authors(&call);
}

void ql_follow_stdout(void)
{
    FILE *file = stdout;
    if (!file || ql_followed_file || !ql_uses_patched_table(file))
        return;
    ql_followed_file = file;
    if (!buffered_bytes(file) && !ql_file_has_writer(file))
        return;
    /* That text is this thread's, unless a thread that libc started for itself has locked the FILE. */
    if (is_only_thread())
        claim_buffer(file);
    else if (ql_hook_ftrylockfile(file) == 0)
        funlockfile(file);
}

/* Whoever locks the FILE is about to print with calls that no hook sees, such as putc_unlocked. */
void ql_hook_flockfile(FILE *file)
{
    QL_IN_STDIO_CALL(file, (REAL(flockfile)(file), 0));
    if (ql_is_followed(file))
        claim_buffer(file);
}

int ql_hook_ftrylockfile(FILE *file)
{
    int result = REAL(ftrylockfile)(file);
    if (result == 0 && ql_is_followed(file))
        claim_buffer(file);
    return result;
}

void ql_cut_by_author(FILE *file, struct ql_write *write)
{
    if (!buffer.count || (file->_flags & QL_UNBUFFERED_FLAG) || file->_mode > 0)
        return;
    char *bytes = write->pieces[0].iov_base;
    size_t length = write->pieces[0].iov_len;
    /* A large write goes past the emptied buffer, and is all its caller's. */
    size_t buffered = bytes == file->_IO_write_base ? length : 0;
    for (size_t i = 0, start = 0; i < buffer.count; i++) {
        size_t end = i + 1 < buffer.count ? ql_min(buffer.offsets[i + 1], buffered) : length;
        buffer.pieces[i] = (struct iovec){bytes + start, end > start ? end - start : 0};
        start += buffer.pieces[i].iov_len;
    }
    write->pieces = buffer.pieces;
    write->shares = buffer.shares;
    write->piece_count = buffer.count;
    write->has_unknown_origin &= !buffer.is_flushed_by_hook;
}

void ql_buffer_was_written(void)
{
    size_t count = buffer.count;
    struct ql_author *last = last_author() && !last_author()->has_ended ? last_author() : NULL;
    buffer.count = 0;
    for (size_t i = 0; i < count; i++) {
        struct ql_author *author = buffer.shares[i].author;
        atomic_store_explicit(&author->has_buffered_text, false, memory_order_relaxed);
        /* The last author's call may go on, and a claim may yet bring a note. */
        if (author != last && author->is_in_buffer && !author->buffer_claim.slot) {
            author->is_in_buffer = false;
            ql_author_release(author);
        }
    }
    buffer.shares[0] = (struct ql_share){last, false};
    buffer.count = last != NULL;
}

void ql_forget_authors(void)
{
    if (!ql_followed_file)
        return;
    buffer.count = 0;
}
