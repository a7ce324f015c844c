#include "preload/authors.h"

#include <limits.h>
#include <unistd.h>

#include "job/run.h"
#include "output/flush.h"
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
    struct ql_author *authors[MAX_CHANGES];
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
    buffer.authors[buffer.count++] = author;
    author->users += !author->is_in_buffer;
    author->is_in_buffer = true;
}

/* The thread that flushes the buffer could not ask for this one's name. */
static void note_name(struct ql_writer *writer)
{
    if (!ql_lock_take(&writer->lock, QL_WAIT_FOR_EVER))
        return;
    ql_writer_learn_name(writer);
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
    if (!QL_PEEK(ql_current_config))
        ql_config_refresh();
    if (!buffer.count || buffer.authors[buffer.count - 1] != author)
        note_change(file, author);
    if (QL_PEEK(ql_config_needs) & QL_NEEDS_NAMES)
        note_name(&author->writers[ql_fd_stream(class)]);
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
    if (!buffered_bytes(file) && !ql_state.tails[QL_STDIO_BUFFER][QL_STDOUT])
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
    REAL(flockfile)(file);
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
    size_t first = bytes == file->_IO_write_base ? 0 : buffer.count - 1;
    for (size_t i = first, start = 0; i < buffer.count; i++) {
        size_t end = i + 1 < buffer.count ? ql_min(buffer.offsets[i + 1], length) : length;
        buffer.pieces[i] = (struct iovec){bytes + start, end > start ? end - start : 0};
        start += buffer.pieces[i].iov_len;
    }
    write->pieces = buffer.pieces + first;
    write->authors = buffer.authors + first;
    write->piece_count = buffer.count - first;
    write->has_unknown_origin &= !buffer.is_flushed_by_hook;

    /* So far the buffer's tail was nobody's in particular. */
    _Atomic(struct ql_writer *) *tail = &ql_state.tails[QL_STDIO_BUFFER][QL_STDOUT];
    if (QL_PEEK(*tail) && (*tail)->fd == write->fd && ql_is_in_mid_line(&(*tail)->filter.joiner))
        *tail = atomic_exchange(&write->authors[0]->tails[QL_STDOUT], *tail);
}

void ql_buffer_was_written(void)
{
    size_t count = buffer.count;
    struct ql_author *last = count && !buffer.authors[count - 1]->has_ended ? buffer.authors[count - 1] : NULL;
    buffer.count = 0;
    for (size_t i = 0; i < count; i++) {
        struct ql_author *author = buffer.authors[i];
        if (author != last && author->is_in_buffer) {
            author->is_in_buffer = false;
            ql_author_release(author);
        }
    }
    buffer.authors[0] = last;
    buffer.count = last != NULL;
}

void ql_forget_authors(void)
{
    if (!ql_followed_file)
        return;
    buffer.count = 0;
}
