/* The calls that reach a stream past the library, or that stop the process. Held text goes out first. */
#include "preload/bypass.h"

#include <unistd.h>

#include "job/run.h"
#include "lifecycle/changes.h"
#include "lifecycle/fork.h"
#include "output/backlog.h"
#include "output/flush.h"
#include "preload/hooks.h"
#include "process/recorder.h"
#include "sys/kernel.h"

void ql_hook_backtrace_symbols_fd(void *const *frames, int count, int fd)
{
    ql_catch_up(fd);
    if (ql_is_ready())
        ql_flush_bars(fd);
    REAL(backtrace_symbols_fd)(frames, count, fd);
}

void ql_hook_psiginfo(const siginfo_t *info, const char *prefix)
{
    ql_catch_up(STDERR_FILENO);
    REAL(psiginfo)(info, prefix);
}

ssize_t ql_hook_pwrite(int fd, const void *bytes, size_t length, off_t offset)
{
    ql_catch_up(fd);
    return REAL(pwrite)(fd, bytes, length, offset);
}
QL_DEFINE_ALIAS(pwrite64, pwrite);

ssize_t ql_hook_pwritev(int fd, const struct iovec *iov, int count, off_t offset)
{
    ql_catch_up(fd);
    return REAL(pwritev)(fd, iov, count, offset);
}
QL_DEFINE_ALIAS(pwritev64, pwritev);

ssize_t ql_hook_send(int fd, const void *bytes, size_t length, int flags)
{
    ql_catch_up(fd);
    return REAL(send)(fd, bytes, length, flags);
}

ssize_t ql_hook_sendto(int fd, const void *bytes, size_t length, int flags, const void *address, unsigned size)
{
    ql_catch_up(fd);
    return REAL(sendto)(fd, bytes, length, flags, address, size);
}

ssize_t ql_hook_sendmsg(int fd, const void *message, int flags)
{
    ql_catch_up(fd);
    return REAL(sendmsg)(fd, message, flags);
}

int ql_hook_shutdown(int fd, int how)
{
    ql_catch_up(fd);
    return REAL(shutdown)(fd, how);
}

ssize_t ql_hook_vmsplice(int fd, const struct iovec *iov, size_t count, unsigned flags)
{
    ql_catch_up(fd);
    return REAL(vmsplice)(fd, iov, count, flags);
}

ssize_t ql_hook_tee(int from, int to, size_t length, unsigned flags)
{
    ql_catch_up(to);
    return REAL(tee)(from, to, length, flags);
}

int ql_hook_tcdrain(int fd)
{
    ql_catch_up(fd);
    return REAL(tcdrain)(fd);
}

void ql_before_signal(long target, long signal)
{
    bool stops = signal == SIGSTOP || signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
    if (stops && (target == ql_run.pid || target == 0 || -target == QL_SYSCALL(getpgid, 0)) && ql_is_ready()) {
        ql_flush(QL_ALL_THREADS, QL_ANY_FD, QL_FLUSH_IF_SEEN);
        ql_flush_bars(QL_ANY_FD);
        ql_backlog_finish(QL_ANY_FD, false);
    }
}

int ql_hook_raise(int signal)
{
    ql_before_signal(0, signal);
    return REAL(raise)(signal);
}
QL_DEFINE_ALIAS(gsignal, raise);

int ql_hook_kill(pid_t pid, int signal)
{
    ql_recorder_before_kill(pid, signal);
    ql_before_signal(pid, signal);
    return REAL(kill)(pid, signal);
}

int ql_hook_killpg(pid_t group, int signal)
{
    ql_recorder_before_kill(-group, signal);
    ql_before_signal(-group, signal);
    return REAL(killpg)(group, signal);
}

int ql_hook_sigqueue(pid_t pid, int signal, union sigval value)
{
    ql_before_signal(pid, signal);
    return REAL(sigqueue)(pid, signal, value);
}

int ql_hook_tgkill(pid_t pid, pid_t tid, int signal)
{
    ql_before_signal(pid, signal);
    return (int)ql_with_errno(QL_SYSCALL(tgkill, pid, tid, signal));
}
