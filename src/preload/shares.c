#include "preload/shares.h"

#include <limits.h>

#include "output/author.h"
#include "output/flush.h"
#include "output/turn.h"
#include "preload/hooks.h"
#include "preload/slots.h"
#include "preload/write.h"

/* After this many changes of author in one buffer, stdout is flushed early. */
enum { MAX_SHARES = IOV_MAX };

_Atomic(FILE *) ql_tracked_file;

QL_LARGE_BSS static struct {
    size_t count;
    bool is_flushed_by_hook;
    _Atomic(struct ql_author *) last; /* the last share's, or NULL if its turn ended; also read unlocked */
    struct ql_share shares[MAX_SHARES];
    size_t offsets[MAX_SHARES];
    struct iovec iov[MAX_SHARES];
} buffer;

static size_t buffered_bytes(const FILE *file)
{
    return (size_t)(file->_IO_write_ptr - file->_IO_write_base);
}

static void add_share(FILE *file, struct ql_author *author)
{
    if (buffer.count == MAX_SHARES)
        REAL(fflush_unlocked)(file);
    if (buffer.count == MAX_SHARES)
        ql_buffer_was_written();
    /* Text from before the first share was printed while this was the only thread. */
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

/* Call before another author prints. Until then the last author needs no claim. */
static void claim_last_line(const FILE *file)
{
    struct ql_author *last = buffer.last;
    if (!last)
        return;
    bool is_in_mid_line = buffered_bytes(file) > buffer.offsets[buffer.count - 1]
                              ? file->_IO_write_ptr[-1] != '\n'
                              : last->writers[QL_BUFFERED_WRITER].state || last->has_buffered_text;
    if (is_in_mid_line)
        ql_author_claim(last, &last->buffer_claim, QL_STDOUT_BUFFER, QL_CLAIMS_PARTIAL_LINE);
}

/* Saves this thread's name, which the thread that flushes the buffer cannot ask for. */
static void save_name(struct ql_writer *writer)
{
    if (!ql_lock_take(&writer->lock, QL_WAIT_FOR_EVER))
        return;
    ql_writer_refresh_name(writer);
    ql_lock_release(&writer->lock);
}

static bool has_buffer(const FILE *file)
{
    return !(file->_flags & QL_UNBUFFERED_FLAG) && file->_mode <= 0;
}

/* Call with the shares locked. False if there is nothing to track. */
static bool track_author(FILE *file)
{
    ql_fd_class class = has_buffer(file) ? ql_log_class(file->_fileno) : 0;
    struct ql_author *author = class ? ql_own_author(ql_fd_stream(class)) : NULL;
    if (!author)
        return false;
    if (!QL_PEEK(ql_current_config))
        ql_config_refresh();
    if (ql_author_mark_printing(&author->buffer_claim))
        ql_claim_drop(&author->buffer_claim);
    if (QL_PEEK(buffer.last) != author) {
        claim_last_line(file);
        add_share(file, author);
    }
    atomic_store_explicit(&author->has_buffered_text, true, memory_order_relaxed);
    if (QL_PEEK(ql_config_needs) & QL_NEEDS_NAMES)
        save_name(&author->writers[QL_BUFFERED_WRITER]);
    return true;
}

static void release_after_jump(void *argument)
{
    const struct ql_shares_guard *guard = argument;
    ql_recover_writers();
    if (guard->locked_file)
        funlockfile(guard->locked_file);
}

void ql_unlock_shares(struct ql_shares_guard *guard)
{
    if (ql_thread.cleanup == &guard->cleanup) {
        if (ql_lock_is_ours(&ql_state.buffer_lock))
            ql_lock_break(&ql_state.buffer_lock);
        ql_thread.cleanup = NULL;
    }
    _pthread_cleanup_pop(&guard->cleanup, false);
    if (guard->locked_file)
        funlockfile(guard->locked_file);
}

bool ql_lock_shares(struct ql_shares_guard *guard, FILE *locked_file)
{
    guard->locked_file = locked_file;
    _pthread_cleanup_push(&guard->cleanup, release_after_jump, guard);
    if (ql_lock_is_ours(&ql_state.buffer_lock))
        return true;
    if (ql_lock_try(&ql_state.buffer_lock)) {
        ql_thread.cleanup = &guard->cleanup;
        buffer.is_flushed_by_hook = false; /* a longjmp may have left it set */
        return true;
    }
    ql_unlock_shares(guard);
    return false;
}

static bool lock_file_and_shares(struct ql_shares_guard *guard, FILE *file, enum ql_locking locking)
{
    bool locks = locking == QL_LOCKS_FILE && !(file->_flags & QL_LOCKED_BY_CALLER_FLAG) && !ql_is_only_thread();
    if (locks)
        REAL(flockfile)(file);
    return ql_lock_shares(guard, locks ? file : NULL);
}

struct buffer_contention {
    struct ql_contention contention; /* first, so that `end_turn` can cast it to this struct */
    FILE *file;
    enum ql_locking locking;
};

/* The line is still in the buffer, so only mark the offset at which it must be flushed. */
static void end_turn_in_buffer(struct ql_contention *contention, struct ql_claim *claim)
{
    const struct buffer_contention *outer = (struct buffer_contention *)contention;
    struct ql_shares_guard guard;
    if (!lock_file_and_shares(&guard, outer->file, outer->locking))
        return;
    if (claim->slot && !ql_has_printed(contention, claim->slot)) {
        if (buffer.last != claim->printer) {
            claim_last_line(outer->file);
            add_share(outer->file, claim->printer);
        }
        end_last_turn();
        ql_claim_drop(claim);
    }
    ql_unlock_shares(&guard);
}

static void take_turn_in_buffer(struct buffer_contention *contention)
{
    struct ql_shares_guard guard;
    if (!lock_file_and_shares(&guard, contention->file, contention->locking))
        return;
    if (buffer.last != contention->contention.author)
        claim_last_line(contention->file);
    ql_unlock_shares(&guard);
    contention->contention.log = QL_STDOUT_BUFFER;
    contention->contention.source = contention->contention.author;
    contention->contention.end_turn = end_turn_in_buffer;
    ql_resolve_claims(&contention->contention);
}

__attribute__((noinline)) static void take_turns(struct ql_turn turn, FILE *file, enum ql_locking locking, bool on_log,
                                                 bool in_buffer)
{
    int saved_errno = errno;
    struct buffer_contention contention = {turn.contention, file, locking};
    if (on_log)
        ql_take_turn_to_print(&turn);
    if (in_buffer && QL_PEEK(buffer.last) != turn.contention.author)
        take_turn_in_buffer(&contention);
    errno = saved_errno;
}

void ql_before_print_slow(FILE *file, enum ql_locking locking)
{
    bool is_shared = ql_is_tracked(file) && has_buffer(file);
    ql_fd_class class = is_shared || (file->_flags & QL_UNBUFFERED_FLAG) ? ql_log_class(file->_fileno) : 0;
    struct ql_author *author = class ? ql_own_author(ql_fd_stream(class)) : NULL;
    if (!author)
        return;
    struct ql_writer *writer = &author->writers[is_shared ? QL_BUFFERED_WRITER : (int)ql_fd_stream(class)];
    bool on_log = (is_shared && QL_PEEK(writer->claim.slot)) || ql_may_need_turn(author, writer, class);
    if (on_log || (is_shared && QL_PEEK(buffer.last) != author))
        take_turns(ql_turn_for(author, writer, file, file->_fileno, class), file, locking, on_log, is_shared);
}

bool ql_share_begin(struct ql_shares_guard *guard, FILE *file, enum ql_locking locking)
{
    if (ql_fd_is_known_data(file->_fileno) || !lock_file_and_shares(guard, file, locking))
        return false;
    if (track_author(file))
        return true;
    ql_unlock_shares(guard);
    return false;
}

void ql_share_end(struct ql_shares_guard *guard, FILE *file)
{
    unsigned needs = QL_PEEK(ql_config_needs);
    /* Flush early: a line's file needs the right time, and only now does the stack show which library prints. */
    if ((needs & QL_NEEDS_CALLERS) || ((needs & QL_NEEDS_FILES) && buffered_bytes(file) &&
                                       memchr(file->_IO_write_base, '\n', buffered_bytes(file)))) {
        buffer.is_flushed_by_hook = true;
        REAL(fflush_unlocked)(file);
        buffer.is_flushed_by_hook = false;
    }
    ql_unlock_shares(guard);
}

static void claim_buffer(FILE *file)
{
    struct ql_shares_guard guard;
    if (!ql_lock_shares(&guard, NULL))
        return;
    track_author(file);
    ql_unlock_shares(&guard);
}

void ql_track_stdout(void)
{
    FILE *file = stdout;
    if (!file || ql_tracked_file || !ql_uses_patched_table(file))
        return;
    ql_tracked_file = file;
    if (!buffered_bytes(file) && !ql_find_file_source(file))
        return;
    /* The buffered text is this thread's, unless a thread that libc started for itself has locked the FILE. */
    if (ql_is_only_thread())
        claim_buffer(file);
    else if (ql_hook_ftrylockfile(file) == 0)
        funlockfile(file);
}

/* Whoever locks the FILE is about to print with calls that no hook sees, such as putc_unlocked. */
void ql_hook_flockfile(FILE *file)
{
    QL_IN_STDIO_CALL(stdio_call, file, (ql_before_print(file, QL_LOCKS_FILE), REAL(flockfile)(file), 0));
    if (ql_is_tracked(file))
        claim_buffer(file);
}

int ql_hook_ftrylockfile(FILE *file)
{
    int result = REAL(ftrylockfile)(file);
    if (result == 0)
        ql_before_print(file, QL_LOCKS_NOTHING);
    if (result == 0 && ql_is_tracked(file))
        claim_buffer(file);
    return result;
}

void ql_split_into_shares(FILE *file, struct ql_write *write)
{
    if (!buffer.count || !has_buffer(file))
        return;
    /* An ended thread's partial line is flushed in place. */
    if (buffer.last && buffer.last->has_ended)
        end_last_turn();
    char *bytes = write->iov[0].iov_base;
    size_t length = write->iov[0].iov_len;
    /* A large write bypasses the emptied buffer, and belongs wholly to its caller. */
    size_t buffered = bytes == file->_IO_write_base ? length : 0;
    for (size_t i = 0, start = 0; i < buffer.count; i++) {
        size_t end = i + 1 < buffer.count ? ql_min(buffer.offsets[i + 1], buffered) : length;
        buffer.iov[i] = (struct iovec){bytes + start, end > start ? end - start : 0};
        start += buffer.iov[i].iov_len;
    }
    write->iov = buffer.iov;
    write->shares = buffer.shares;
    write->iov_count = buffer.count;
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
        /* Keep the last author, whose call may continue, and any with a claim, which may yet add a share. */
        if (author != last && author->is_in_buffer && !author->buffer_claim.slot) {
            author->is_in_buffer = false;
            ql_author_release(author);
        }
    }
    buffer.shares[0] = (struct ql_share){last, false};
    buffer.count = last != NULL;
}

/* The other threads are gone, but their buffered fragments must still not be joined. */
void ql_shares_after_fork(void)
{
    if (!ql_tracked_file)
        return;
    struct ql_author *own = buffer.count ? ql_own_author(QL_STDOUT) : NULL;
    buffer.count = own ? ql_min(buffer.count, MAX_SHARES) : 0;
    for (size_t i = 0; i < buffer.count; i++)
        buffer.shares[i] = (struct ql_share){own, i + 1 < buffer.count || buffer.last != own};
    buffer.last = buffer.last == own ? own : NULL;
    if (own) {
        own->users++;
        own->is_in_buffer = true;
    }
}
