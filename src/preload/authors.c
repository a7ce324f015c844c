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

_Atomic(FILE *) ql_followed_file;

QL_BULKY static struct {
    size_t count;
    bool is_flushed_by_hook;
    _Atomic(struct ql_author *) last; /* of the last share, unless its turn was ended; also read without the lock */
    struct ql_share shares[MAX_CHANGES];
    size_t offsets[MAX_CHANGES];
    struct iovec pieces[MAX_CHANGES];
} buffer;

static size_t buffered_bytes(const FILE *file)
{
    return (size_t)(file->_IO_write_ptr - file->_IO_write_base);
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
    buffer.last = author;
    author->users += !author->is_in_buffer;
    author->is_in_buffer = true;
}

static void end_last_turn(void)
{
    buffer.shares[buffer.count - 1].ends_turn = true;
    buffer.last = NULL;
}

/* Before another author prints. The last one needs no claim until then. */
static void claim_last_line(const FILE *file)
{
    struct ql_author *last = buffer.last;
    if (!last)
        return;
    bool is_in_mid_line = buffered_bytes(file) > buffer.offsets[buffer.count - 1]
                              ? file->_IO_write_ptr[-1] != '\n'
                              : last->writers[QL_BUFFERED_WRITER].state || last->has_buffered_text;
    if (is_in_mid_line)
        ql_author_claim(last, &last->buffer_claim, QL_STDOUT_BUFFER, QL_CLAIMS_PIECE);
}

/* The thread that flushes the buffer could not ask for this one's name. */
static void note_name(struct ql_writer *writer)
{
    if (!ql_lock_take(&writer->lock, QL_WAIT_FOR_EVER))
        return;
    ql_writer_learn_name(writer);
    ql_lock_release(&writer->lock);
}

static bool has_buffer(const FILE *file)
{
    return !(file->_flags & QL_UNBUFFERED_FLAG) && file->_mode <= 0;
}

/* With the authors held. False where there is nothing to note. */
static bool note_author(FILE *file)
{
    ql_fd_class class = has_buffer(file) ? ql_log_class(file->_fileno) : 0;
    struct ql_author *author = class ? ql_own_author(ql_fd_stream(class)) : NULL;
    if (!author)
        return false;
    if (!QL_PEEK(ql_current_config))
        ql_config_refresh();
    if (ql_author_prints(&author->buffer_claim))
        ql_claim_drop(&author->buffer_claim);
    if (QL_PEEK(buffer.last) != author) {
        claim_last_line(file);
        note_change(file, author);
    }
    atomic_store_explicit(&author->has_buffered_text, true, memory_order_relaxed);
    if (QL_PEEK(ql_config_needs) & QL_NEEDS_NAMES)
        note_name(&author->writers[QL_BUFFERED_WRITER]);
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

static bool lock_and_hold(struct ql_author_call *call, FILE *file, enum ql_locking locking)
{
    bool locks = locking == QL_LOCKS_FILE && !(file->_flags & QL_LOCKED_BY_CALLER_FLAG) && !ql_is_only_thread();
    if (locks)
        REAL(flockfile)(file);
    return ql_hold_authors(call, locks ? file : NULL);
}

struct buffer_meeting {
    struct ql_meeting meeting; /* first, so that its function reaches the rest */
    FILE *file;
    enum ql_locking locking;
};

/* The line is still in the buffer, so it is only marked to go out at this place. */
static void end_turn_in_buffer(struct ql_meeting *meeting, struct ql_claim *claim)
{
    const struct buffer_meeting *whole = (struct buffer_meeting *)meeting;
    struct ql_author_call call;
    if (!lock_and_hold(&call, whole->file, whole->locking))
        return;
    if (claim->slot && !ql_has_printed(meeting, claim->slot)) {
        if (buffer.last != claim->printer) {
            claim_last_line(whole->file);
            note_change(whole->file, claim->printer);
        }
        end_last_turn();
        ql_claim_drop(claim);
    }
    ql_release_authors(&call);
}

static void take_turn_in_buffer(struct buffer_meeting *meeting)
{
    struct ql_author_call call;
    if (!lock_and_hold(&call, meeting->file, meeting->locking))
        return;
    if (buffer.last != meeting->meeting.author)
        claim_last_line(meeting->file);
    ql_release_authors(&call);
    meeting->meeting.log = QL_STDOUT_BUFFER;
    meeting->meeting.source = meeting->meeting.author;
    meeting->meeting.end_turn = end_turn_in_buffer;
    ql_meet_claims(&meeting->meeting);
}

__attribute__((noinline)) static void take_turns(struct ql_turn turn, FILE *file, enum ql_locking locking, bool on_log,
                                                 bool in_buffer)
{
    int saved_errno = errno;
    struct buffer_meeting meeting = {turn.meeting, file, locking};
    if (on_log)
        ql_take_turn_to_print(&turn);
    if (in_buffer && QL_PEEK(buffer.last) != turn.meeting.author)
        take_turn_in_buffer(&meeting);
    errno = saved_errno;
}

void ql_before_print_slowly(FILE *file, enum ql_locking locking)
{
    bool is_shared = ql_is_followed(file) && has_buffer(file);
    ql_fd_class class = is_shared || (file->_flags & QL_UNBUFFERED_FLAG) ? ql_log_class(file->_fileno) : 0;
    struct ql_author *author = class ? ql_own_author(ql_fd_stream(class)) : NULL;
    if (!author)
        return;
    struct ql_writer *writer = &author->writers[is_shared ? QL_BUFFERED_WRITER : (int)ql_fd_stream(class)];
    bool on_log = (is_shared && QL_PEEK(writer->claim.slot)) || ql_may_follow_held_text(author, writer, class);
    if (on_log || (is_shared && QL_PEEK(buffer.last) != author))
        take_turns(ql_turn_for(author, writer, file, file->_fileno, class), file, locking, on_log, is_shared);
}

bool ql_author_enter(struct ql_author_call *call, FILE *file, enum ql_locking locking)
{
    if (ql_fd_is_known_data(file->_fileno) || !lock_and_hold(call, file, locking))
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
    if (ql_is_only_thread())
        claim_buffer(file);
    else if (ql_hook_ftrylockfile(file) == 0)
        funlockfile(file);
}

/* Whoever locks the FILE is about to print with calls that no hook sees, such as putc_unlocked. */
void ql_hook_flockfile(FILE *file)
{
    QL_IN_STDIO_CALL(stdio_call, file, (ql_before_print(file, QL_LOCKS_FILE), REAL(flockfile)(file), 0));
    if (ql_is_followed(file))
        claim_buffer(file);
}

int ql_hook_ftrylockfile(FILE *file)
{
    int result = REAL(ftrylockfile)(file);
    if (result == 0)
        ql_before_print(file, QL_LOCKS_NOTHING);
    if (result == 0 && ql_is_followed(file))
        claim_buffer(file);
    return result;
}

void ql_cut_by_author(FILE *file, struct ql_write *write)
{
    if (!buffer.count || !has_buffer(file))
        return;
    /* The last words of an ended thread stay where they stand. */
    if (buffer.last && buffer.last->has_ended)
        end_last_turn();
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
    struct ql_author *last = buffer.last;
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

/* The other threads are gone, but their text must still not be joined. */
void ql_forget_authors(void)
{
    if (!ql_followed_file)
        return;
    struct ql_author *own = buffer.count ? ql_own_author(QL_STDOUT) : NULL;
    buffer.count = own ? ql_min(buffer.count, MAX_CHANGES) : 0;
    for (size_t i = 0; i < buffer.count; i++)
        buffer.shares[i] = (struct ql_share){own, i + 1 < buffer.count || buffer.last != own};
    buffer.last = buffer.last == own ? own : NULL;
    if (own) {
        own->users++;
        own->is_in_buffer = true;
    }
}
