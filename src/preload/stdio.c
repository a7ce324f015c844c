/* What stdio's slots do, and the take-over of stdout's buffer. Slots run under their FILE's lock. */
#include "preload/stdio.h"

#include <unistd.h>

#include "preload/hooks.h"
#include "preload/slots.h"
#include "run/run.h"
#include "runtime/batch.h"
#include "runtime/changes.h"
#include "runtime/funnel.h"
#include "runtime/input.h"
#include "runtime/lifecycle.h"
#include "runtime/torn.h"

/* glibc's flags, part of its ABI but no longer in its headers. */
enum { UNBUFFERED = 0x2, ERROR_SEEN = 0x20, LINE_BUFFERED = 0x200, NOT_CANCELLABLE = 0x2, UNKNOWN_OFFSET = -1 };

static struct ql_stdio_slots original;
/* stdout, while its own buffer is off and the batch stands in for it. */
static _Atomic(FILE *) batched_file;
static atomic_bool has_threads;

bool ql_stdio_is_batched(const FILE *file)
{
    return file == atomic_load_explicit(&batched_file, memory_order_relaxed);
}

static enum ql_route route_of(FILE *file, size_t length)
{
    if (ql_stdio_is_batched(file))
        return QL_STDIO_BATCHED;
    if (file->_flags & UNBUFFERED)
        return QL_DIRECT;
    /* A wide stream converts in chunks of its own, so only its sync slot tells that a flush was meant. */
    bool is_wide = file->_mode > 0 && !(file->_flags & LINE_BUFFERED);
    bool is_full = length >= (size_t)(file->_IO_buf_end - file->_IO_buf_base);
    return is_wide || is_full ? QL_STDIO_OVERFLOW : QL_STDIO_FLUSH;
}

__attribute__((noinline)) static ssize_t write_perhaps_to_log(FILE *file, const void *bytes, ssize_t length)
{
    struct ql_write write = {
        .fd = file->_fileno,
        .route = route_of(file, (size_t)length),
        .is_not_cancellable = file->_flags2 & NOT_CANCELLABLE,
        .has_many_authors = !(file->_flags & (UNBUFFERED | LINE_BUFFERED)),
    };
    if (write.route != QL_STDIO_BATCHED &&
        (!ql_is_ready() || (ql_fd_classify(write.fd) & (QL_FD_DATA | QL_FD_AWAITS_TEE))))
        return original.write(file, bytes, length);
    size_t written = ql_funnel_all(&write, (ql_span){bytes, (size_t)length});
    if (written < (size_t)length)
        file->_flags |= ERROR_SEEN;
    file->_offset = UNKNOWN_OFFSET;
    return (ssize_t)written;
}

static ssize_t on_write(FILE *file, const void *bytes, ssize_t length)
{
    if (ql_fd_is_known_data(file->_fileno) && !ql_stdio_is_batched(file))
        return original.write(file, bytes, length);
    return write_perhaps_to_log(file, bytes, length);
}

static ssize_t on_read(FILE *file, void *buffer, ssize_t length)
{
    bool waits = ql_is_input(file->_fileno);
    if (waits)
        ql_input_wait_begin(file->_fileno);
    ssize_t result = original.read(file, buffer, length);
    if (waits)
        ql_input_wait_end();
    return result;
}

static int flush_batch(FILE *file)
{
    if (!ql_stdio_is_batched(file) || !ql_is_ready())
        return 0;
    int saved_errno = errno;
    int error = ql_batch_flush();
    if (error)
        file->_flags |= ERROR_SEEN;
    errno = error ? error : saved_errno;
    return error ? EOF : 0;
}

static off_t on_seek(FILE *file, off_t offset, int whence)
{
    flush_batch(file);
    ql_catch_up(file->_fileno);
    return original.seek(file, offset, whence);
}

static int on_close(FILE *file)
{
    int fd = file->_fileno;
    /* Twice, because the change adds unfinished lines. Unlike that, this waits for a slow reader, as stdio does. */
    int error = flush_batch(file) ? errno : 0;
    struct ql_fd_change change = ql_before_fd_change(fd);
    error = flush_batch(file) ? errno : (error ? error : change.error);
    int result = original.close(file);
    if (change.is_ours)
        ql_fd_closed(fd);
    if (change.is_ours && file == batched_file)
        batched_file = NULL;
    return result == 0 && error ? (int)ql_with_errno(-error) : result;
}

/* The host meant its text to be seen, so a tail from the buffer waits no longer than any unfinished line. */
static int after_sync(FILE *file, int result)
{
    int fd = file->_fileno;
    if (ql_fd_was_log(fd) && !(file->_flags & UNBUFFERED) && ql_is_ready()) {
        int saved_errno = errno;
        ql_torn_set_deadline(QL_STDIO_BUFFER, ql_fd_stream(ql_fd_classify(fd)), QL_SOON);
        errno = saved_errno;
    }
    return flush_batch(file) ? EOF : result;
}

static int on_sync(FILE *file)
{
    return after_sync(file, original.sync(file));
}

static int on_wide_sync(FILE *file)
{
    return after_sync(file, original.wide_sync(file));
}

/*
 * In a shared buffer, threads' pieces are mixed before any slot sees them, and a drop would eat wanted text. With the
 * buffer off, each call arrives on its own thread. That is slower, so it is done only when it matters.
 */
static void take_over_stdout(void)
{
    FILE *file = stdout;
    if (!file || batched_file || !ql_uses_patched_table(file) || !ql_is_ready() || ftrylockfile(file) != 0)
        return;
    ql_fd_class class = file->_fileno == STDOUT_FILENO ? ql_fd_classify(STDOUT_FILENO) : 0;
    if ((class & QL_FD_LOG) && !(file->_flags & UNBUFFERED) && file->_mode <= 0) {
        int saved_errno = errno;
        ql_span waiting = {file->_IO_write_base, (size_t)(file->_IO_write_ptr - file->_IO_write_base)};
        ql_batch_set_eager((file->_flags & LINE_BUFFERED) || (!file->_IO_buf_base && (class & QL_FD_TERMINAL)));
        /* Moved over by hand: setvbuf would flush it, earlier than the host meant to. */
        if (waiting.length)
            ql_funnel_all(&(struct ql_write){.fd = STDOUT_FILENO, .route = QL_STDIO_BATCHED, .has_many_authors = true},
                          waiting);
        file->_IO_write_ptr = file->_IO_write_base;
        if (REAL(setvbuf)(file, NULL, _IONBF, 0) == 0)
            batched_file = file;
        errno = saved_errno;
    }
    funlockfile(file);
}

static bool must_tell_callers_apart(void)
{
    return has_threads || ql_run_has(QL_NEEDS_ORIGIN) || ql_config_needs_origin;
}

/* Only before the first: later, another thread may be using the buffer without its lock. */
static void before_new_thread(void)
{
    if (ql_is_active && !ql_thread.starts_timer && !atomic_exchange(&has_threads, true))
        take_over_stdout();
}

int ql_hook_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*body)(void *), void *argument)
{
    before_new_thread();
    return REAL(pthread_create)(thread, attributes, body, argument);
}

int ql_hook_thrd_create(void *thread, int (*body)(void *), void *argument)
{
    enum { THREAD_ERROR = 2 };
    before_new_thread();
    return REAL(thrd_create) ? REAL(thrd_create)(thread, body, argument) : THREAD_ERROR;
}

int ql_hook_fflush(FILE *file)
{
    int result = REAL(fflush)(file);
    if (!ql_is_active)
        return result;
    /* For NULL, glibc skips the sync slot, and streams whose buffer is empty. */
    if (!file && stdout && ql_uses_patched_table(stdout))
        return after_sync(stdout, result);
    if (file == stdout && !batched_file && must_tell_callers_apart())
        take_over_stdout();
    return result;
}

int ql_hook_setvbuf(FILE *file, char *buffer, int mode, size_t size)
{
    if (file != stdout || !ql_is_active)
        return REAL(setvbuf)(file, buffer, mode, size);
    flockfile(file);
    int result = 0;
    if (file == batched_file && (mode == _IOFBF || mode == _IOLBF)) {
        flush_batch(file);
        ql_batch_set_eager(mode == _IOLBF);
    } else if ((result = REAL(setvbuf)(file, buffer, mode, size)) == 0) {
        batched_file = NULL;
        if (must_tell_callers_apart())
            take_over_stdout();
    }
    funlockfile(file);
    return result;
}

void ql_hook_setbuffer(FILE *file, char *buffer, size_t size)
{
    if (file == batched_file)
        ql_hook_setvbuf(file, buffer, buffer ? _IOFBF : _IONBF, size);
    else
        REAL(setbuffer)(file, buffer, size);
}

void ql_hook_setbuf(FILE *file, char *buffer)
{
    ql_hook_setbuffer(file, buffer, BUFSIZ);
}

void ql_hook_setlinebuf(FILE *file)
{
    ql_hook_setvbuf(file, NULL, _IOLBF, 0);
}

/* It replaces the descriptor inside libc, without the close slot. */
FILE *ql_hook_freopen(const char *path, const char *mode, FILE *file)
{
    if (!ql_is_ready())
        return REAL(freopen)(path, mode, file);
    int fd = fileno(file);
    if (fd == STDOUT_FILENO || fd == STDERR_FILENO || ql_fd_was_log(fd))
        REAL(fflush)(file);
    ql_before_fd_change(fd);
    if (file == batched_file)
        batched_file = NULL;
    FILE *result = REAL(freopen)(path, mode, file);
    if (result)
        ql_fd_duplicated(-1, fileno(result));
    else
        ql_fd_closed(fd);
    if (result == stdout && must_tell_callers_apart())
        take_over_stdout();
    return result;
}
QL_DEFINE_ALIAS(freopen64, freopen);

bool ql_stdio_begin(void)
{
    static const struct ql_stdio_slots ours = {on_read, on_write, on_seek, on_close, on_sync, on_wide_sync};
    if (!ql_patch_stdio(&ours, &original))
        return false;
    if (must_tell_callers_apart())
        take_over_stdout();
    return true;
}
