#include "run/notes.h"

#include <unistd.h>

#include "run/identity.h"
#include "run/run.h"
#include "run/streams.h"
#include "sys/files.h"
#include "sys/kernel.h"
#include "sys/os.h"

enum { QUEUE_BYTES = 16 * 1024, KEPT_STDERR_FLOOR = 32 };

atomic_bool ql_notes_are_queued;
atomic_uint ql_unfinished_destination;
QL_BULKY static char queue[QUEUE_BYTES];
static size_t queued_bytes; /* under ql_exclusive_enter */
static atomic_bool is_flushing;
static int kept_stderr = -1;
static uint64_t kept_identity;

static bool stderr_is_log(void)
{
    ql_fd_class class = ql_fd_classify(STDERR_FILENO);
    return (class & QL_FD_LOG) && !(class & (QL_FD_CAPTURED | QL_FD_SUBSTITUTION));
}

static int place_for_notes(void)
{
    struct ql_destination kept;
    if (kept_stderr >= 0 && ql_destination_of(kept_stderr, &kept) && kept.identity == kept_identity)
        return kept_stderr;
    return stderr_is_log() ? STDERR_FILENO : -1;
}

bool ql_notes_have_a_place(void)
{
    return place_for_notes() >= 0;
}

bool ql_notes_go_to_terminal(void)
{
    int fd = place_for_notes();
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

static void write_on_new_line(int fd, ql_span notes)
{
    unsigned unfinished = ql_unfinished_destination;
    if (unfinished && ql_fd_leads_to(fd, (unfinished - 1) << QL_FD_FLAG_BITS)) {
        ql_unfinished_destination = 0;
        ql_write_quietly(fd, QL_SPAN("\n"));
    }
    ql_write_quietly(fd, notes);
}

void ql_notes_flush(void)
{
    while (ql_notes_are_queued && !ql_is_exclusive() && !atomic_exchange(&is_flushing, true)) {
        ql_exclusive_enter();
        size_t length = queued_bytes;
        ql_exclusive_leave();
        int fd = place_for_notes();
        if (fd >= 0)
            write_on_new_line(fd, (ql_span){queue, length});
        ql_exclusive_enter();
        queued_bytes -= length;
        memmove(queue, queue + length, queued_bytes);
        ql_notes_are_queued = queued_bytes > 0;
        ql_exclusive_leave();
        is_flushing = false;
    }
}

void ql_note(enum ql_note_kind kind, const char *format, ...)
{
    if (kind == QL_REMARK && ql_run.settings.notes == QL_ONLY_ERRORS)
        return;
    va_list args;
    va_start(args, format);
    ql_exclusive_enter();
    struct ql_text line = ql_text_in(queue + queued_bytes, sizeof queue - queued_bytes);
    ql_text_add(&line, QL_SPAN("quietlog: "));
    ql_text_vformat(&line, format, args);
    /* Paths and patterns are the user's text: they must not start a line or steer the terminal. */
    for (size_t i = 0; i < line.length; i++)
        if ((unsigned char)line.bytes[i] < ' ')
            line.bytes[i] = '?';
    ql_text_add_char(&line, '\n');
    queued_bytes += line.overflowed ? 0 : line.length;
    ql_notes_are_queued = queued_bytes > 0;
    ql_exclusive_leave();
    va_end(args);
    ql_notes_flush();
}

void ql_notes_after_fork(void)
{
    queued_bytes = 0;
    ql_notes_are_queued = is_flushing = false;
}
