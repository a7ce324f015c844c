/* Starts the library before the host prints. */
#include <sys/auxv.h>
#include <unistd.h>

#include "folder/run_json_update.h"
#include "lifecycle/exit_record.h"
#include "lifecycle/fork.h"
#include "lifecycle/start.h"
#include "preload/api.h"
#include "preload/end.h"
#include "preload/hooks.h"
#include "preload/shares.h"
#include "preload/stdio.h"
#include "process/notes.h"
#include "quietlog.h"
#include "shm/header.h"

/* Only the quietlog command defines it. */
extern const char quietlog_is_the_command __attribute__((weak, visibility("default")));

/* Where the kernel put the argument count. musl does not define this. */
extern void *__libc_stack_end __attribute__((weak));

static bool has_started;
static int (*host_main)(int, char **, char **);

static const char *const *arguments_on_stack(void)
{
    return (const char *const *)__libc_stack_end + 1;
}

/* With the library listed twice, the copy that the loader binds to does the work. */
static bool is_first_copy(void)
{
    const char *(*volatile bound)(void) = quietlog_version;
    return bound() == ql_own_version;
}

/* In a set-uid process the environment is an attacker's, so nothing is read from it. */
static bool may_start(void)
{
    return ql_precedes_libc() && !&quietlog_is_the_command && !getauxval(AT_SECURE) && is_first_copy();
}

static void warn_stdio_unpatched(void)
{
    if (ql_notes_can_print() && ql_shared_is_first(QL_STDIO_FAILURE_NOTED))
        ql_note(QL_NOTE_ERROR,
                "cannot hook stdio in %.*s, so its printf and std::cout output is not filtered; "
                "`quietlog run --relay` filters it",
                QL_SPAN_ARGS(ql_run.program));
}

static void start(const char *const *arguments)
{
    int saved_errno = errno;
    has_started = true;
    if (may_start() && ql_run_begin(QL_JOIN_OR_START, arguments)) {
        if (ql_run.is_new)
            ql_run_prepare("QUIETLOG_SHOW");
        ql_run_publish();
        ql_traits.holds_nothing = ql_run_has(QL_MAY_NOT_CLONE);
        ql_detect_unhooked_runtimes();
        ql_activate(ql_shares_after_fork);
        if (!ql_stdio_begin())
            warn_stdio_unpatched();
        ql_record_start();
    }
    errno = saved_errno;
}

/*
 * The host's dependencies run their constructors before a preloaded library does, and -z initfirst loses to libpthread
 * before glibc 2.34. But each shared object calls __gmon_start__, if it is defined, just before its constructors.
 */
void ql_hook___gmon_start__(void)
{
    if (!has_started && environ && &__libc_stack_end)
        start(arguments_on_stack());
}

/* For objects built without that call, and for musl, which passes constructors no arguments. */
__attribute__((constructor)) static void start_fallback(void)
{
    if (!has_started)
        start(&__libc_stack_end ? arguments_on_stack() : (const char *const[]){program_invocation_name, NULL});
}

static int call_host_main(int count, char **arguments, char **environment)
{
    if (ql_is_ready())
        ql_run_json_add_python();
    int status = host_main(count, arguments, environment);
    ql_state.is_exiting = true;
    return status;
}

int ql_hook___libc_start_main(int (*main)(int, char **, char **), int count, char **arguments, void *init, void *fini,
                              void *loader_fini, void *stack_end)
{
    host_main = main;
    return REAL(__libc_start_main)(call_host_main, count, arguments, init, fini, loader_fini, stack_end);
}
