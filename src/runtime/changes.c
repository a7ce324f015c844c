#include "runtime/changes.h"

#include <errno.h>
#include <unistd.h>

#include "run/accounts.h"
#include "run/notes.h"
#include "runtime/lifecycle.h"
#include "runtime/private_fds.h"
#include "runtime/release.h"

static atomic_bool is_exiting;

void ql_expect_exit(void)
{
    is_exiting = true;
}

static bool is_private(int fd)
{
    return (unsigned)fd < QL_TRACKED_FDS &&
           (atomic_load_explicit(&ql_fd_classes[fd], memory_order_relaxed) & QL_FD_PRIVATE);
}

void ql_before_fd_use(int fd)
{
    if (is_private(fd) && !ql_is_other_process())
        ql_private_give_way((unsigned)fd, (unsigned)fd);
}

static int release_for(int fd)
{
    int saved_errno = errno;
    int error = ql_lanes || fd == STDOUT_FILENO ? ql_release_all(fd) : 0;
    errno = saved_errno;
    /* A reader that has gone is no news to report from close; a full disk is. */
    return error == ENOSPC || error == EDQUOT || error == EFBIG || error == EIO ? error : 0;
}

struct ql_fd_change ql_before_fd_change(int fd)
{
    struct ql_fd_change change = {.is_ours = ql_is_active && fd >= 0 && !ql_is_vfork_child()};
    if (change.is_ours && (fd <= STDERR_FILENO || ql_fd_was_log(fd) || is_private(fd))) {
        if (!ql_is_ready() || ql_is_other_process())
            return (struct ql_fd_change){0};
        ql_before_fd_use(fd);
        change.error = release_for(fd);
        if (fd == STDERR_FILENO && is_exiting && ql_shared && ql_account_count(ql_shared))
            ql_notes_keep_stderr();
    }
    if (change.is_ours)
        ql_fd_forget(fd);
    return change;
}

bool ql_before_range_closed(unsigned first, unsigned last)
{
    if (!ql_is_ready() || ql_is_other_process())
        return false;
    ql_private_give_way(first, last);
    for (unsigned fd = first; fd <= last && fd <= ql_fd_highest_known(); fd++)
        if (fd <= STDERR_FILENO || ql_fd_was_log((int)fd))
            ql_before_fd_change((int)fd);
    return true;
}

void ql_after_range_closed(unsigned first, unsigned last)
{
    for (unsigned fd = first; fd <= last && fd <= ql_fd_highest_known(); fd++)
        ql_fd_closed((int)fd);
}

void ql_catch_up(int fd)
{
    if (ql_fd_was_log(fd) && ql_is_ready())
        release_for(fd);
}
