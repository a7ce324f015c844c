/* Hooks that flush held text first: for calls that write past the library, seek, sync, or stop the process. */
#include "preload/bypass.h"

#include <unistd.h>

#include "job/run.h"
#include "lifecycle/fd_changes.h"
#include "lifecycle/fork.h"
#include "output/backlog.h"
#include "output/flush.h"
#include "preload/hooks.h"
#include "process/recorder.h"
#include "sys/kernel.h"

void ql_hook_backtrace_symbols_fd(void *const *frames, int count, int fd)
{
    ql_flush_before_fd_operation(fd);
    if (ql_is_ready())
        ql_flush_bars(fd);
    REAL(backtrace_symbols_fd)(frames, count, fd);
}

void ql_hook_psiginfo(const siginfo_t *info, const char *prefix)
{
    ql_flush_before_fd_operation(STDERR_FILENO);
    REAL(psiginfo)(info, prefix);
}

#define FLUSHING_HOOK(result, name, parameters, ...) \
    result ql_hook_##name parameters                 \
    {                                                \
        ql_flush_before_fd_operation(fd);            \
        return REAL(name)(__VA_ARGS__);              \
    }

FLUSHING_HOOK(ssize_t, pwrite, (int fd, const void *bytes, size_t length, off_t offset), fd, bytes, length, offset)
FLUSHING_HOOK(ssize_t, pwritev, (int fd, const struct iovec *iov, int count, off_t offset), fd, iov, count, offset)
FLUSHING_HOOK(ssize_t, send, (int fd, const void *bytes, size_t length, int flags), fd, bytes, length, flags)
FLUSHING_HOOK(ssize_t, sendto,
              (int fd, const void *bytes, size_t length, int flags, const void *address, unsigned size), fd, bytes,
              length, flags, address, size)
FLUSHING_HOOK(ssize_t, sendmsg, (int fd, const void *message, int flags), fd, message, flags)
FLUSHING_HOOK(ssize_t, vmsplice, (int fd, const struct iovec *iov, size_t count, unsigned flags), fd, iov, count, flags)
FLUSHING_HOOK(ssize_t, tee, (int from, int fd, size_t length, unsigned flags), from, fd, length, flags)
FLUSHING_HOOK(int, shutdown, (int fd, int how), fd, how)
FLUSHING_HOOK(int, tcdrain, (int fd), fd)
FLUSHING_HOOK(off_t, lseek, (int fd, off_t offset, int whence), fd, offset, whence)
FLUSHING_HOOK(int, ftruncate, (int fd, off_t length), fd, length)
FLUSHING_HOOK(int, fsync, (int fd), fd)
FLUSHING_HOOK(int, fdatasync, (int fd), fd)
QL_DEFINE_ALIAS(pwrite64, pwrite);
QL_DEFINE_ALIAS(pwritev64, pwritev);
QL_DEFINE_ALIAS(lseek64, lseek);
QL_DEFINE_ALIAS(ftruncate64, ftruncate);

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
