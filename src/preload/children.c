/* Hooks for the calls that start other programs. They may run in the child of a vfork, so they avoid shared state. */
#include <unistd.h>

#include "job/run.h"
#include "lifecycle/exit_record.h"
#include "lifecycle/fork.h"
#include "output/flush.h"
#include "preload/hooks.h"
#include "shm/members.h"
#include "sys/kernel.h"

enum { MAX_ENTRIES_ON_STACK = 512 };

/* For vfork.S, which jumps to the result: the child must not return through a frame of ours. */
void *ql_prepare_vfork(void);
__attribute__((used)) void *ql_prepare_vfork(void)
{
    ql_before_child();
    ql_thread.may_be_vfork_child = true;
    return (void *)REAL(vfork);
}

/*
 * A host that builds its child's environment may keep LD_PRELOAD and drop the inherited state. The child would then
 * start a new run and filter the data that its parent captures. Returns the entries that a repaired copy needs, or 0.
 */
static size_t repaired_size(char *const *environment)
{
    const char *const *entries = (const char *const *)environment;
    const char *preload = ql_traits.is_active ? ql_env_find(entries, QL_SPAN("LD_PRELOAD")) : NULL;
    if (!preload || !strstr(preload, "libquietlog") || ql_env_find(entries, QL_SPAN(QL_STATE_VARIABLE)))
        return 0;
    size_t count = 0;
    while (environment[count])
        count++;
    return count + 2;
}

/* The child of a vfork cannot unmap what it execs with, so the thread's next call does. */
static char **map_entries(size_t size)
{
    static QL_THREAD_LOCAL size_t *mapped;
    if (mapped)
        ql_unmap(mapped, *mapped);
    size_t bytes = (size + 1) * sizeof(char *);
    if (!(mapped = ql_map(bytes)))
        return NULL;
    *mapped = bytes;
    return (char **)(mapped + 1);
}

static char *const *repair(char *const *environment, char **on_stack, size_t size)
{
    const char *state = size ? ql_env_find(ql_run.environment, QL_SPAN(QL_STATE_VARIABLE)) : NULL;
    char **copy = state && size > MAX_ENTRIES_ON_STACK ? map_entries(size) : on_stack;
    if (!state || !copy)
        return environment;
    memcpy(copy, environment, (size - 2) * sizeof *copy);
    copy[size - 2] = (char *)state - strlen(QL_STATE_VARIABLE "=");
    copy[size - 1] = NULL;
    return copy;
}

#define REPAIR_ENVIRONMENT(environment)                              \
    size_t size = repaired_size(environment);                        \
    char *on_stack[size && size <= MAX_ENTRIES_ON_STACK ? size : 1]; \
    (environment) = repair((environment), on_stack, size)

static int exec_failed(int result)
{
    ql_after_failed_exec();
    return result;
}

int ql_hook_execve(const char *path, char *const *arguments, char *const *environment)
{
    REPAIR_ENVIRONMENT(environment);
    ql_before_exec();
    return exec_failed(REAL(execve)(path, arguments, environment));
}

int ql_hook_execvpe(const char *name, char *const *arguments, char *const *environment)
{
    REPAIR_ENVIRONMENT(environment);
    ql_before_exec();
    return exec_failed(REAL(execvpe)(name, arguments, environment));
}

int ql_hook_fexecve(int fd, char *const *arguments, char *const *environment)
{
    REPAIR_ENVIRONMENT(environment);
    ql_before_exec();
    return exec_failed(REAL(fexecve)(fd, arguments, environment));
}

int ql_hook_execveat(int directory, const char *path, char *const *arguments, char *const *environment, int flags)
{
    REPAIR_ENVIRONMENT(environment);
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

int ql_hook_execl(const char *path, const char *first, ...)
{
    return QL_WITH_ARGS(first, exec_list(WITH_PATH, path, first, args));
}

int ql_hook_execlp(const char *name, const char *first, ...)
{
    return QL_WITH_ARGS(first, exec_list(WITH_SEARCH, name, first, args));
}

int ql_hook_execle(const char *path, const char *first, ...)
{
    return QL_WITH_ARGS(first, exec_list(WITH_ENVIRONMENT, path, first, args));
}

static int spawn(__typeof__(&ql_hook_posix_spawn) real, pid_t *pid, const char *name,
                 const posix_spawn_file_actions_t *actions, const posix_spawnattr_t *attributes, char *const *arguments,
                 char *const *environment)
{
    REPAIR_ENVIRONMENT(environment);
    pid_t own;
    pid = pid ? pid : &own;
    ql_before_child();
    int error = real(pid, name, actions, attributes, arguments, environment);
    if (!error && ql_traits.is_active)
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

/* From glibc 2.39. The child's pid is unknown, so only this process keeps the run alive until the child starts. */
static int spawn_with_descriptor(__typeof__(&ql_hook_pidfd_spawn) real, int *fd, const char *name,
                                 const posix_spawn_file_actions_t *actions, const posix_spawnattr_t *attributes,
                                 char *const *arguments, char *const *environment)
{
    REPAIR_ENVIRONMENT(environment);
    ql_before_child();
    return real ? real(fd, name, actions, attributes, arguments, environment) : ENOSYS;
}

int ql_hook_pidfd_spawn(int *fd, const char *path, const posix_spawn_file_actions_t *actions,
                        const posix_spawnattr_t *attributes, char *const *arguments, char *const *environment)
{
    return spawn_with_descriptor(REAL(pidfd_spawn), fd, path, actions, attributes, arguments, environment);
}

int ql_hook_pidfd_spawnp(int *fd, const char *name, const posix_spawn_file_actions_t *actions,
                         const posix_spawnattr_t *attributes, char *const *arguments, char *const *environment)
{
    return spawn_with_descriptor(REAL(pidfd_spawnp), fd, name, actions, attributes, arguments, environment);
}

int ql_hook_wordexp(const char *words, void *result, int flags)
{
    ql_before_child();
    return REAL(wordexp)(words, result, flags);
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

/* The parent exits by an _exit inside libc, which no hook sees, and its other threads end with it. */
int ql_hook_daemon(int keeps_directory, int keeps_streams)
{
    if (ql_is_ready()) {
        ql_flush_and_wait(QL_ANY_FD, QL_FLUSH_AT_END);
        ql_record_end((struct ql_exit){0});
    }
    return REAL(daemon)(keeps_directory, keeps_streams);
}

pid_t ql_hook__Fork(void)
{
    if (!REAL(_Fork))
        return (pid_t)ql_with_errno(-ENOSYS);
    return ql_traits.is_active ? ql_fork_with_own_handlers(REAL(_Fork)) : REAL(_Fork)();
}
