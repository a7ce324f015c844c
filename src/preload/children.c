/* The calls that start other programs. They may run in the child of a vfork, so they use only the stack. */
#include <unistd.h>

#include "preload/hooks.h"
#include "run/run.h"
#include "runtime/lifecycle.h"
#include "runtime/release.h"
#include "runtime/timer.h"
#include "sys/kernel.h"

enum { MAX_COPIED_VARIABLES = 512 };

/* For vfork.S, which jumps to the result: the child must not return through a frame of ours. */
void *ql_prepare_vfork(void);
__attribute__((used)) void *ql_prepare_vfork(void)
{
    ql_before_child();
    ql_thread.may_be_vfork_child = true;
    return (void *)REAL(vfork);
}

/*
 * A host that builds its child's environment may pass LD_PRELOAD on and drop the lineage. The child would take itself
 * for a first process and filter its parent's captured data. Returns the entries that a mended copy needs, or 1.
 */
static size_t mended_size(char *const *environment)
{
    const char *const *entries = (const char *const *)environment;
    const char *preload = ql_is_active ? ql_env_find(entries, QL_SPAN("LD_PRELOAD")) : NULL;
    if (!preload || !strstr(preload, "libquietlog") || ql_env_find(entries, QL_SPAN(QL_STATE_VARIABLE)))
        return 1;
    size_t count = 0;
    while (environment[count])
        count++;
    return count < MAX_COPIED_VARIABLES ? count + 2 : 1;
}

static char *const *mend(char *const *environment, char **copy, size_t size)
{
    const char *state = size > 1 ? ql_env_find(ql_run.environment, QL_SPAN(QL_STATE_VARIABLE)) : NULL;
    if (!state)
        return environment;
    memcpy(copy, environment, (size - 2) * sizeof *copy);
    copy[size - 2] = (char *)state - strlen(QL_STATE_VARIABLE "=");
    copy[size - 1] = NULL;
    return copy;
}

#define MEND(environment)                   \
    char *mended[mended_size(environment)]; \
    (environment) = mend((environment), mended, sizeof mended / sizeof mended[0])

static int exec_failed(int result)
{
    ql_after_failed_exec();
    return result;
}

int ql_hook_execve(const char *path, char *const *arguments, char *const *environment)
{
    MEND(environment);
    ql_before_exec();
    return exec_failed(REAL(execve)(path, arguments, environment));
}

int ql_hook_execvpe(const char *name, char *const *arguments, char *const *environment)
{
    MEND(environment);
    ql_before_exec();
    return exec_failed(REAL(execvpe)(name, arguments, environment));
}

int ql_hook_fexecve(int fd, char *const *arguments, char *const *environment)
{
    MEND(environment);
    ql_before_exec();
    return exec_failed(REAL(fexecve)(fd, arguments, environment));
}

int ql_hook_execveat(int directory, const char *path, char *const *arguments, char *const *environment, int flags)
{
    MEND(environment);
    ql_before_exec();
    return exec_failed((int)ql_with_errno(QL_SYSCALL(execveat, directory, path, arguments, environment, flags)));
}

int ql_hook_execv(const char *path, char *const *arguments)
{
    return ql_hook_execve(path, arguments, environ);
}

int ql_hook_execvp(const char *name, char *const *arguments)
{
    return ql_hook_execvpe(name, arguments, environ);
}

enum list_form { WITH_PATH, WITH_SEARCH, WITH_ENVIRONMENT };

static int exec_list(enum list_form form, const char *name, const char *first, va_list args)
{
    va_list counting;
    size_t count = 1;
    va_copy(counting, args);
    for (const char *word = first; word; word = va_arg(counting, const char *))
        count++;
    va_end(counting);
    char *arguments[count];
    arguments[0] = (char *)first;
    for (size_t i = 1; i < count; i++)
        arguments[i] = va_arg(args, char *);
    char *const *environment = form == WITH_ENVIRONMENT ? va_arg(args, char *const *) : environ;
    return (form == WITH_SEARCH ? ql_hook_execvpe : ql_hook_execve)(name, arguments, environment);
}

#define EXEC_LIST(form, name, first)                     \
    ({                                                   \
        va_list args;                                    \
        va_start(args, first);                           \
        int result = exec_list(form, name, first, args); \
        va_end(args);                                    \
        result;                                          \
    })

int ql_hook_execl(const char *path, const char *first, ...)
{
    return EXEC_LIST(WITH_PATH, path, first);
}

int ql_hook_execlp(const char *name, const char *first, ...)
{
    return EXEC_LIST(WITH_SEARCH, name, first);
}

int ql_hook_execle(const char *path, const char *first, ...)
{
    return EXEC_LIST(WITH_ENVIRONMENT, path, first);
}

static int spawn(__typeof__(&ql_hook_posix_spawn) real, pid_t *pid, const char *name,
                 const posix_spawn_file_actions_t *actions, const posix_spawnattr_t *attributes, char *const *arguments,
                 char *const *environment)
{
    MEND(environment);
    pid_t own;
    pid = pid ? pid : &own;
    ql_before_child();
    int error = real(pid, name, actions, attributes, arguments, environment);
    if (!error && ql_is_active)
        ql_shared_expect(*pid);
    return error;
}

int ql_hook_posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
                        const posix_spawnattr_t *attributes, char *const *arguments, char *const *environment)
{
    return spawn(REAL(posix_spawn), pid, path, actions, attributes, arguments, environment);
}

int ql_hook_posix_spawnp(pid_t *pid, const char *name, const posix_spawn_file_actions_t *actions,
                         const posix_spawnattr_t *attributes, char *const *arguments, char *const *environment)
{
    return spawn(REAL(posix_spawnp), pid, name, actions, attributes, arguments, environment);
}

int ql_hook_system(const char *command)
{
    ql_before_child();
    return REAL(system)(command);
}

FILE *ql_hook_popen(const char *command, const char *mode)
{
    ql_before_child();
    return REAL(popen)(command, mode);
}

/* The parent leaves by an _exit inside libc, and takes its other threads with it. */
int ql_hook_daemon(int keeps_directory, int keeps_streams)
{
    if (ql_is_ready())
        ql_release_all(QL_ANY_FD);
    return REAL(daemon)(keeps_directory, keeps_streams);
}

pid_t ql_hook__Fork(void)
{
    if (!REAL(_Fork))
        return (pid_t)ql_with_errno(-ENOSYS);
    return ql_is_active ? ql_fork_with_own_handlers(REAL(_Fork)) : REAL(_Fork)();
}

/* Entering a user or mount namespace fails in a process with a second thread. */
static void become_single_threaded(void)
{
    if (!ql_is_ready())
        return;
    ql_before_child();
    ql_timer_dismiss();
}

int ql_hook_unshare(int flags)
{
    become_single_threaded();
    return REAL(unshare)(flags);
}

int ql_hook_setns(int fd, int kind)
{
    become_single_threaded();
    return REAL(setns)(fd, kind);
}
