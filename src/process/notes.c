#include "process/notes.h"

#include <poll.h>
#include <unistd.h>

#include "base/utf8.h"
#include "job/destination.h"
#include "job/run.h"
#include "process/state.h"
#include "process/streams.h"
#include "process/thread.h"
#include "shm/header.h"
#include "shm/receipts.h"
#include "sys/clock.h"
#include "sys/files.h"
#include "sys/kernel.h"
#include "sys/os.h"

enum { QUEUE_BYTES = 16 * 1024, KEPT_STDERR_FLOOR = 32, HANDLE_FLOOR = 900, MAX_WAIT_MS = 300, LAST_WAIT_MS = 1000 };

atomic_bool ql_progress_is_shown;
atomic_bool ql_notes_are_queued;
QL_LARGE_BSS static char queue[QUEUE_BYTES];
static size_t queued_bytes;     /* under ql_exclusive_enter */
static struct ql_lock flushing; /* never waited for, so it is outside the lock order */
static int kept_stderr = -1;
static uint64_t kept_identity;
static _Atomic ql_log last_log;       /* the last log that stderr led to */
static atomic_int stderr_handle = -1; /* this and the next change under ql_exclusive_enter */
static _Atomic uint64_t handle_identity;

static bool stderr_is_log(void)
{
    ql_fd_class class = ql_fd_classify(STDERR_FILENO);
    bool is_log = (class & QL_FD_LOG) && !(class & (QL_FD_CAPTURED | QL_FD_SUBSTITUTION)) &&
                  !(ql_fd_log(class) & QL_LOG_IS_DISCARDED);
    if (is_log && QL_PEEK(last_log) != ql_log_id(ql_fd_log(class)))
        last_log = ql_log_id(ql_fd_log(class));
    return is_log;
}

ql_log ql_notes_log(void)
{
    stderr_is_log();
    return last_log;
}

static int fd_for_notes(void)
{
    struct ql_destination kept;
    if (kept_stderr >= 0 && ql_destination_of(kept_stderr, &kept) && kept.identity == kept_identity)
        return kept_stderr;
    return stderr_is_log() ? STDERR_FILENO : -1;
}

bool ql_notes_can_print(void)
{
    return fd_for_notes() >= 0;
}

bool ql_notes_go_to_terminal(void)
{
    int fd = fd_for_notes();
    return fd >= 0 && ql_is_terminal(fd);
}

void ql_notes_keep_stderr(void)
{
    struct ql_destination destination;
    if (kept_stderr >= 0 || !stderr_is_log() || !ql_destination_of(STDERR_FILENO, &destination))
        return;
    kept_identity = destination.identity;
    kept_stderr = (int)QL_SYSCALL(fcntl, STDERR_FILENO, F_DUPFD_CLOEXEC, KEPT_STDERR_FLOOR);
}

/* Returns -errno on failure. */
static int reopen(int fd, int flags)
{
    char buffer[sizeof "/proc/self/fd/" + 10];
    struct ql_text path = QL_TEXT(buffer);
    ql_text_format(&path, "/proc/self/fd/%d", fd);
    return ql_open(buffer, flags, 0);
}

/* Returns -1 if there is no handle, or if the host has closed it without passing a hook. */
static int take_handle(struct stat *status)
{
    int fd = atomic_exchange(&stderr_handle, -1);
    if (fd < 0)
        return -1;
    ql_fd_set_private(fd, false);
    return ql_fstat(fd, status) == 0 && ql_identity_of(status) == handle_identity ? fd : -1;
}

void ql_notes_save_stderr_handle(void)
{
    struct ql_destination destination;
    if (ql_run.is_sandboxed || ql_run.settings.notes == QL_ONLY_ERRORS || !stderr_is_log() ||
        !ql_destination_of(STDERR_FILENO, &destination))
        return;
    struct stat status;
    if (stderr_handle >= 0 && ql_fstat(STDERR_FILENO, &status) == 0 && ql_identity_of(&status) == handle_identity)
        return;
    ql_exclusive_enter();
    ql_close(take_handle(&status));
    /* A dup would keep a pipe open and a flock held, so prefer O_PATH. But only a dup shares a file's offset. */
    bool needs_offset = destination.is_regular && !(QL_SYSCALL(fcntl, STDERR_FILENO, F_GETFL) & O_APPEND);
    int handle = needs_offset ? STDERR_FILENO : reopen(STDERR_FILENO, O_PATH);
    long high = handle >= 0 ? QL_SYSCALL(fcntl, handle, F_DUPFD_CLOEXEC, HANDLE_FLOOR) : -1;
    if (handle != STDERR_FILENO)
        ql_close(handle);
    if (high >= 0 && high < QL_TRACKED_FDS && ql_fstat((int)high, &status) == 0) {
        handle_identity = ql_identity_of(&status);
        ql_fd_set_private((int)high, true);
        stderr_handle = (int)high;
    } else {
        ql_close((int)high);
    }
    ql_exclusive_leave();
}

void ql_notes_release_fds(unsigned first, unsigned last)
{
    int fd = stderr_handle;
    if (fd < 0 || (unsigned)fd < first || (unsigned)fd > last)
        return;
    ql_exclusive_enter();
    ql_close(take_handle(&(struct stat){0}));
    ql_exclusive_leave();
}

void ql_notes_reopen_stderr(void)
{
    struct stat status;
    struct ql_destination destination;
    int handle = ql_run.is_sandboxed || ql_notes_can_print() ? -1 : take_handle(&status);
    if (handle < 0)
        return;
    int fd = QL_SYSCALL(fcntl, handle, F_GETFL) & O_PATH ? reopen(handle, O_WRONLY) : handle;
    if (fd >= 0 && fd != handle)
        QL_SYSCALL(fcntl, fd, F_SETFL, O_APPEND);
    /* Move to a high number, because another thread may still write to the number that the host closed. */
    kept_stderr = fd >= 0 ? (int)QL_SYSCALL(fcntl, fd, F_DUPFD_CLOEXEC, HANDLE_FLOOR) : -1;
    if (fd != handle)
        ql_close(fd);
    ql_close(handle);
    if (kept_stderr >= 0 && ql_destination_of(kept_stderr, &destination))
        kept_identity = destination.identity;
}

/* Without receipts, the relay would treat a note as the program's line, and might move it to a file. */
static void leave_receipts(ql_span notes)
{
    while (notes.length && ql_run_has(QL_IS_RELAYED) && !ql_traits.is_relay)
        ql_receipt_leave(ql_span_split(&notes, '\n'));
}

/* An exiting process must not hang on a full pipe for the sake of a note. */
static void write_notes(int fd, ql_span notes)
{
    for (size_t length; notes.length && !ql_state.notes_are_stuck; notes = ql_span_from(notes, length)) {
        length = ql_state.has_ended ? PIPE_BUF : notes.length;
        if (ql_state.has_ended && !ql_poll_one(fd, POLLOUT, LAST_WAIT_MS))
            ql_state.notes_are_stuck = true;
        else
            ql_write_nosignal(fd, ql_span_first(notes, length));
    }
}

static void write_on_new_line(int fd, ql_span notes)
{
    leave_receipts(notes);
    if (atomic_exchange(&ql_progress_is_shown, false))
        write_notes(fd, QL_SPAN("\r\033[K"));
    uint32_t destination = ql_destination_hash(ql_identity_of_fd(fd));
    if (ql_line_is_open(destination)) {
        ql_set_line_open(destination, false);
        write_notes(fd, QL_SPAN("\n"));
    }
    write_notes(fd, notes);
}

void ql_notes_flush(void)
{
    while (ql_notes_are_queued && !ql_is_exclusive() && ql_lock_try(&flushing)) {
        ql_exclusive_enter();
        size_t length = queued_bytes;
        ql_exclusive_leave();
        int fd = fd_for_notes();
        if (fd >= 0)
            write_on_new_line(fd, (ql_span){queue, length});
        ql_exclusive_enter();
        queued_bytes -= length;
        memmove(queue, queue + length, queued_bytes);
        ql_notes_are_queued = queued_bytes > 0;
        ql_exclusive_leave();
        ql_lock_break(&flushing);
    }
}

void ql_notes_finish(void)
{
    ql_notes_flush();
    for (int waited_ms = 0; waited_ms < MAX_WAIT_MS; waited_ms++) {
        if (!ql_notes_are_queued || ql_is_exclusive() || ql_lock_is_ours(&flushing))
            return;
        ql_sleep_us(1000);
        ql_notes_flush();
    }
}

/* Notes quote the user's text, which must not start a line or control the terminal. C1 may be UTF-8 or a raw byte. */
static void remove_controls(struct ql_text *line)
{
    for (size_t i = 0, length; i < line->length; i += length ? length : 1) {
        ql_span rest = ql_span_from(ql_text_span(line), i);
        unsigned char c = (unsigned char)rest.bytes[0];
        length = ql_utf8_sequence_length(rest);
        if (!length || c < ' ' || c == 0x7F || (c == 0xC2 && (unsigned char)rest.bytes[1] < 0xA0))
            memset(line->bytes + i, '?', length ? length : 1);
    }
}

void ql_note(enum ql_note_kind kind, const char *format, ...)
{
    if (kind == QL_NOTE_INFO && ql_run.settings.notes == QL_ONLY_ERRORS)
        return;
    va_list args;
    va_start(args, format);
    ql_exclusive_enter();
    struct ql_text line = ql_text_in(queue + queued_bytes, sizeof queue - queued_bytes);
    ql_text_add(&line, QL_SPAN(QL_NOTE_PREFIX));
    ql_text_vformat(&line, format, args);
    remove_controls(&line);
    ql_text_add_char(&line, '\n');
    queued_bytes += line.overflowed ? 0 : line.length;
    ql_notes_are_queued = queued_bytes > 0;
    ql_exclusive_leave();
    va_end(args);
    ql_notes_flush();
}

void ql_notes_recover(void)
{
    if (ql_lock_is_ours(&flushing))
        ql_lock_break(&flushing);
}

void ql_notes_after_fork(void)
{
    queued_bytes = 0;
    ql_notes_are_queued = false;
    ql_lock_break(&flushing);
    ql_close(take_handle(&(struct stat){0}));
}
