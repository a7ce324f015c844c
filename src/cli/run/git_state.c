#include "cli/run/git_state.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "folder/git.h"
#include "sys/files.h"
#include "sys/os.h"

/* The program does not start until git answers, and a large repository can take minutes. */
enum { GIT_TIMEOUT_MS = 500 };

static bool is_in_repository(const char *directory)
{
    struct ql_arena arena = ql_arena_on(&ql_os);
    struct ql_git_head head;
    bool is_found = ql_git_read_head(directory, &head, &arena);
    ql_arena_release(&arena);
    return is_found;
}

static _Noreturn void exec_git(int output)
{
    setpgid(0, 0);
    output = fcntl(output, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    int null_fd = open("/dev/null", O_RDWR);
    /* Do not lock the index, which would break the user's own git commands, or start an fsmonitor daemon. */
    if (dup2(null_fd, STDIN_FILENO) >= 0 && dup2(null_fd, STDERR_FILENO) >= 0 && dup2(output, STDOUT_FILENO) >= 0 &&
        setenv("GIT_OPTIONAL_LOCKS", "0", 1) == 0 && setenv("QUIETLOG", "0", 1) == 0)
        execlp("git", "git", "-c", "core.fsmonitor=", "status", "--porcelain", "--untracked-files=no", (char *)NULL);
    _exit(EXIT_FAILURE);
}

static enum ql_git_state read_git_state(pid_t git, int output)
{
    char first;
    ssize_t count = ql_poll_one(output, POLLIN, GIT_TIMEOUT_MS) ? read(output, &first, 1) : -1;
    if (count != 0) {
        kill(-git, SIGKILL);
        kill(git, SIGKILL);
    }
    int status;
    bool has_succeeded = waitpid(git, &status, 0) == git && status == 0;
    if (count > 0)
        return QL_GIT_DIRTY;
    return count == 0 && has_succeeded ? QL_GIT_CLEAN : QL_GIT_UNKNOWN;
}

enum ql_git_state ql_query_git_state(const char *directory)
{
    int ends[2];
    if (!is_in_repository(directory) || pipe2(ends, O_CLOEXEC) != 0)
        return QL_GIT_UNKNOWN;
    /* If SIGCHLD stayed ignored, waitpid could not get git's status. */
    sighandler_t inherited = signal(SIGCHLD, SIG_DFL);
    pid_t git = fork();
    if (git == 0)
        exec_git(ends[1]);
    close(ends[1]);
    enum ql_git_state state = git > 0 ? read_git_state(git, ends[0]) : QL_GIT_UNKNOWN;
    close(ends[0]);
    ql_discard_pending_signal(SIGCHLD);
    signal(SIGCHLD, inherited);
    return state;
}
