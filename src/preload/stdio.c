/* The replacements for stdio's slots, which run under their FILE's lock, and hooks that flush or reopen a FILE. */
#include "preload/stdio.h"

#include <unistd.h>

#include "job/run.h"
#include "lifecycle/fd_changes.h"
#include "lifecycle/fork.h"
#include "output/source.h"
#include "preload/hooks.h"
#include "preload/input.h"
#include "preload/shares.h"
#include "preload/slots.h"
#include "preload/write.h"

/* glibc's flags, part of its ABI but not in its headers. */
enum { ERROR_SEEN = 0x20, NOT_CANCELLABLE = 0x2, UNKNOWN_OFFSET = -1 };

static struct ql_stdio_slots original;

/* The state for a partial line at the end of the slot's bytes. */
static enum ql_writer_state end_of(const FILE *file, const char *bytes, size_t length)
{
    /* A wide stream converts in chunks of its own, so only its sync slot shows that a flush was meant. */
    if (file->_mode > 0 && !(file->_flags & QL_LINE_BUFFERED_FLAG))
        return QL_HOLDS_TAIL;
    if (length < (size_t)(file->_IO_buf_end - file->_IO_buf_base))
        return QL_HOLDS_PARTIAL;
    /* A large write that bypassed the buffer may leave it empty, and then no later flush calls this slot. */
    return bytes == file->_IO_buf_base ? QL_HOLDS_TAIL : QL_HOLDS_LIKELY_TAIL;
}

/* From glibc 2.42, fwrite computes a short count from this member, so the slot updates it. Before, it is padding. */
static uint64_t *total_written(FILE *file)
{
    return (uint64_t *)(void *)((char *)file + offsetof(FILE, _mode) + sizeof(uint64_t));
}

__attribute__((noinline)) static ssize_t write_shares(FILE *file, struct ql_write *write)
{
    ql_fd_class class = ql_log_class(write->fd);
    struct ql_shares_guard guard;
    bool is_tracked = !ql_is_vfork_child() && ql_lock_shares(&guard, NULL);
    if (class && is_tracked)
        ql_split_into_shares(file, write);
    ssize_t written = class ? ql_write(write, class) : QL_PASSTHROUGH;
    if (is_tracked) {
        ql_buffer_was_written();
        ql_unlock_shares(&guard);
    }
    return written;
}

static ssize_t write_unshared(struct ql_write *write)
{
    struct ql_fast_result fast = {0};
    if (write->end == QL_HOLDS_PARTIAL && !write->is_not_cancellable)
        fast = ql_try_fast_write(write->fd, ql_fragment(write, 0), write->file, NULL);
    write->fast_writer = fast.fast_writer;
    return fast.written ? fast.written : ql_write_if_log(write);
}

__attribute__((noinline)) static ssize_t write_maybe_log(FILE *file, const void *bytes, ssize_t length)
{
    struct ql_write write = {
        .fd = file->_fileno,
        .iov = &(struct iovec){(void *)bytes, (size_t)length},
        .iov_count = 1,
        .route = QL_UNBUFFERED_STDIO,
        .file = file,
        .end = QL_HOLDS_PARTIAL,
        .is_not_cancellable = file->_flags2 & NOT_CANCELLABLE,
    };
    if (!(file->_flags & QL_UNBUFFERED_FLAG)) {
        write.route = QL_BUFFERED_STDIO;
        write.end = end_of(file, bytes, (size_t)length);
        write.has_unknown_origin = !(file->_flags & QL_LINE_BUFFERED_FLAG);
    }
    ssize_t written = ql_is_tracked(file) ? write_shares(file, &write) : write_unshared(&write);
    if (written == QL_PASSTHROUGH)
        return original.write(file, bytes, length);
    if (write.route == QL_BUFFERED_STDIO && write.end == QL_HOLDS_PARTIAL)
        ql_buffer_was_flushed(file);
    if (written < length) {
        file->_flags |= ERROR_SEEN;
        written = written < 0 ? 0 : written;
    }
    file->_offset = UNKNOWN_OFFSET;
    *total_written(file) += (uint64_t)written;
    return written;
}

static ssize_t on_write(FILE *file, const void *bytes, ssize_t length)
{
    if (ql_fd_is_known_data(file->_fileno) && file != QL_PEEK(ql_tracked_file))
        return original.write(file, bytes, length);
    return write_maybe_log(file, bytes, length);
}

static ssize_t on_read(FILE *file, void *buffer, ssize_t length)
{
    return QL_WAITING_ON(ql_input_fd(file->_fileno), original.read(file, buffer, length));
}

static off_t on_seek(FILE *file, off_t offset, int whence)
{
    ql_flush_before_fd_operation(file->_fileno);
    return original.seek(file, offset, whence);
}

static int on_close(FILE *file)
{
    int fd = file->_fileno;
    struct ql_fd_change change = ql_before_fd_change(fd);
    int result = original.close(file);
    if (change.is_ours) {
        ql_fd_closed(fd);
        ql_file_was_closed(file);
    }
    if (change.is_ours && file == ql_tracked_file) {
        struct ql_shares_guard guard;
        if (ql_lock_shares(&guard, NULL)) {
            ql_buffer_was_written();
            ql_unlock_shares(&guard);
        }
        ql_tracked_file = NULL;
    }
    return result == 0 && change.error ? (int)ql_with_errno(-change.error) : result;
}

/* The host meant its text to be seen, so the buffer's tail becomes an ordinary partial line. */
static int after_flush(FILE *file, int result)
{
    if (!(file->_flags & QL_UNBUFFERED_FLAG) && ql_fd_was_log(file->_fileno) && ql_is_ready())
        ql_buffer_was_flushed(file);
    return result;
}

__attribute__((noinline)) static int sync_with_tails(FILE *file)
{
    return after_flush(file, original.sync(file));
}

/* Kept cheap, because std::cerr flushes two empty buffers for each fragment. */
static int on_sync(FILE *file)
{
    bool may_have_tail = QL_PEEK(ql_state.has_buffered_tails) || file->_IO_write_ptr != file->_IO_write_base;
    return may_have_tail ? sync_with_tails(file) : original.sync(file);
}

static int on_wide_sync(FILE *file)
{
    return after_flush(file, original.wide_sync(file));
}

/* When glibc flushes all streams, it skips the sync slot, and any stream whose buffer is empty. */
static int after_flushing_all(int result)
{
    if (ql_is_ready())
        ql_buffer_was_flushed(NULL);
    return result;
}

__attribute__((noinline)) static int flush_watched(FILE *file)
{
    int result =
        file ? QL_IN_STDIO_CALL(stdio_flush, file, REAL(fflush)(file)) : after_flushing_all(REAL(fflush)(NULL));
    ql_thread.has_just_flushed |= file == stdout;
    return result;
}

int ql_hook_fflush(FILE *file)
{
    return file && !ql_stdio_is_watched() ? REAL(fflush)(file) : flush_watched(file);
}

int ql_hook_fflush_unlocked(FILE *file)
{
    return file ? REAL(fflush_unlocked)(file) : after_flushing_all(REAL(fflush_unlocked)(NULL));
}

int ql_hook_fcloseall(void)
{
    return after_flushing_all(REAL(fcloseall)());
}

int ql_hook_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*body)(void *), void *argument)
{
    ql_traits.has_threads = true;
    ql_track_stdout();
    return REAL(pthread_create)(thread, attributes, body, argument);
}

int ql_hook_thrd_create(void *thread, int (*body)(void *), void *argument)
{
    enum { THREAD_ERROR = 2 };
    ql_track_stdout();
    return REAL(thrd_create) ? REAL(thrd_create)(thread, body, argument) : THREAD_ERROR;
}

/* freopen replaces the descriptor inside libc, without calling the close slot. */
FILE *ql_hook_freopen(const char *path, const char *mode, FILE *file)
{
    if (!ql_is_ready())
        return REAL(freopen)(path, mode, file);
    int fd = fileno(file);
    if (fd == STDOUT_FILENO || fd == STDERR_FILENO || ql_fd_was_log(fd))
        REAL(fflush)(file);
    ql_before_fd_change(fd);
    FILE *result = REAL(freopen)(path, mode, file);
    if (result)
        ql_fd_duplicated(-1, fileno(result));
    else
        ql_fd_closed(fd);
    return result;
}
QL_DEFINE_ALIAS(freopen64, freopen);

bool ql_stdio_begin(void)
{
    static const struct ql_stdio_slots ours = {on_read, on_write, on_seek, on_close, on_sync, on_wide_sync};
    if (!ql_patch_stdio(&ours, &original))
        return false;
    if (ql_run_has(QL_NEEDS_ORIGIN) || (ql_config_needs & QL_NEEDS_CALLERS))
        ql_track_stdout();
    return true;
}
