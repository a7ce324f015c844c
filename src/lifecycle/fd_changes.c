#include "lifecycle/fd_changes.h"

#include <errno.h>
#include <unistd.h>

#include "lifecycle/fork.h"
#include "output/flush.h"
#include "output/timer.h"
#include "process/notes.h"
#include "process/private_fds.h"
#include "process/recorder.h"
#include "shm/counters.h"

static bool is_private(int fd)
{
    return (unsigned)fd < QL_TRACKED_FDS &&
           (atomic_load_explicit(&ql_fd_classes[fd], memory_order_relaxed) & QL_FD_PRIVATE);
}

static void release_private_fds(unsigned first, unsigned last)
{
    ql_private_release_fds(first, last);
    ql_notes_release_fds(first, last);
}

void ql_before_fd_use(int fd)
{
    if (is_private(fd) && !ql_is_other_process())
        release_private_fds((unsigned)fd, (unsigned)fd);
}

/* close() should report a full disk or an I/O error, but not a reader that has gone. */
static bool is_reportable(int error)
{
    return error == ENOSPC || error == EDQUOT || error == EFBIG || error == EIO;
}

/* A shell replaces a descriptor for each `echo >&2`. A bar goes on while stdout or stderr still leads to its log. */
static enum ql_urgency urgency_before_change(int fd)
{
    if (!QL_PEEK(ql_state.may_hold_lines))
        return QL_FLUSH_NOW;
    ql_fd_class class = ql_fd_classify(fd);
    bool is_last_fd_to_log = (class & QL_FD_LOG) && (fd == STDERR_FILENO || !ql_fd_leads_to(STDERR_FILENO, class)) &&
                             (fd == STDOUT_FILENO || !ql_fd_leads_to(STDOUT_FILENO, class));
    return is_last_fd_to_log ? QL_FLUSH_AT_END : QL_FLUSH_FOR_DUP;
}

/* The closing notes, or a failure note that repeats moved lines, may still need the old stderr. */
static void prepare_for_last_notes(void)
{
    if (ql_state.is_exiting && (ql_counters_at(0) || ql_own_record()))
        ql_notes_keep_stderr();
    else if (ql_own_record() && ql_record_has(ql_own_record(), QL_HAS_MOVED_LINES))
        ql_notes_save_stderr_handle();
}

struct ql_fd_change ql_before_fd_change(int fd)
{
    struct ql_fd_change change = {.is_ours = ql_traits.is_active && fd >= 0 && !ql_is_vfork_child()};
    if (change.is_ours && (fd <= STDERR_FILENO || ql_fd_was_log(fd) || is_private(fd))) {
        if (!ql_is_ready() || ql_is_other_process())
            return (struct ql_fd_change){0};
        ql_before_fd_use(fd);
        int error = ql_flush(QL_ALL_THREADS, fd, urgency_before_change(fd));
        change.error = is_reportable(error) ? error : 0;
        ql_backlog_detach(fd);
        ql_timer_watch_backlogs();
        if (fd == STDERR_FILENO)
            prepare_for_last_notes();
    }
    if (change.is_ours)
        ql_fd_invalidate(fd);
    return change;
}

bool ql_before_range_closed(unsigned first, unsigned last)
{
    if (!ql_is_ready() || ql_is_other_process())
        return false;
    for (unsigned fd = first; fd <= last && fd <= ql_fd_highest_known(); fd++)
        if (fd <= STDERR_FILENO || ql_fd_was_log((int)fd))
            ql_before_fd_change((int)fd);
    release_private_fds(first, last);
    return true;
}

void ql_after_range_closed(unsigned first, unsigned last)
{
    for (unsigned fd = first; fd <= last && fd <= ql_fd_highest_known(); fd++)
        ql_fd_closed((int)fd);
}

void ql_flush_before_fd_operation(int fd)
{
    if (ql_fd_was_log(fd) && ql_is_ready())
        ql_flush_and_wait(fd, QL_FLUSH_NOW);
}
