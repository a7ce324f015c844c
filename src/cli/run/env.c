/* quietlog env: starts a run on behalf of the calling shell, and prints the exports that join it. */
#include <stdlib.h>
#include <unistd.h>

#include "cli/common/commands.h"
#include "cli/common/console.h"
#include "cli/common/flags.h"
#include "cli/common/start.h"
#include "cli/program/library.h"
#include "job/destination.h"
#include "job/shells.h"
#include "shm/header.h"
#include "shm/members.h"
#include "sys/os.h"
#include "sys/process.h"

static const struct ql_option env_options[] = {
    {"shell", "NAME", "the shell to print for: sh (default; also bash and zsh), fish or csh", 0},
    {0},
};

static const struct ql_option help_overrides[] = {
    {.name = "notes",
     .help = "quietlog's own messages. 0: only errors; 1: in an interactive shell, print\n"
             "each job's count of hidden lines even if stderr is not a terminal"},
    {0},
};

static const struct ql_syntax syntax = {
    .command = "env",
    .usage = "[OPTION...]",
    .description = "Filters the rest of a shell script: put the first example at its top. Prints the exports that\n"
                   "make all later programs one run, with shared limits and one folder of log files.\n"
                   "\n"
                   "What those programs print to the script's stdout and stderr is filtered. $(...), pipes,\n"
                   "`> file` and the shell's builtins are left alone. After an error, the eval fails.\n",
    .examples = "eval \"$(quietlog env)\"\n"
                "eval \"$(quietlog env --use nccl --split rank --dir logs)\" || exit\n"
                "quietlog env --shell fish | source\n",
    .options = env_options,
    .groups = {&ql_rule_flags, &ql_setting_flags},
    .help_overrides = help_overrides,
};

static const struct dialect {
    const char *names;
    const char *before_name;
    const char *before_value;
    const char *escaped_outside; /* characters that need a backslash outside the single quotes */
    const char *escaped_inside;
} dialects[] = {
    {"sh,bash,zsh,dash,ksh", "export ", "=", "'", ""},
    {"fish", "set -gx ", " ", "", "'\\"},
    {"csh,tcsh", "setenv ", " ", "'!", "\n"},
};

static const struct dialect *dialect_named(const char *name)
{
    for (size_t i = 0; i < QL_COUNT(dialects); i++)
        if (ql_span_in_list(ql_span_base_name(ql_span_of(name)), ql_span_of(dialects[i].names), ','))
            return &dialects[i];
    ql_usage_error(syntax.command, "--shell cannot be \"%s\"; use one of: sh, fish, csh", name);
}

static void print_export(const struct dialect *dialect, ql_span name, const char *value)
{
    printf("%s%.*s%s'", dialect->before_name, QL_SPAN_ARGS(name), dialect->before_value);
    for (; *value; value++) {
        if (strchr(dialect->escaped_outside, *value))
            printf("'\\%c'", *value);
        else
            printf("%s%c", strchr(dialect->escaped_inside, *value) ? "\\" : "", *value);
    }
    puts("';");
}

static void print_exports(const struct dialect *dialect, bool had_unbuffered_python)
{
    for (char **entry = environ; *entry; entry++) {
        /* The shell could parse a name with any other character as code. */
        ql_span name = {*entry, strspn(*entry, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_")};
        bool is_ours = ql_span_starts(name, "QUIETLOG_") || ql_span_is(name, "LD_PRELOAD") ||
                       (!had_unbuffered_python && ql_span_is(name, "PYTHONUNBUFFERED"));
        if (is_ours && (*entry)[name.length] == '=')
            print_export(dialect, name, *entry + name.length + 1);
    }
}

/* The calling shell's pid, or 0 without /proc. Skips the subshells of $(...), which share this process's stdout. */
static int find_shell(void)
{
    struct ql_destination own;
    bool is_substituted = ql_destination_of(STDOUT_FILENO, &own) && own.is_pipe;
    struct ql_process process;
    for (int pid = getppid(); ql_process_read(pid, &process); pid = process.parent)
        if (!is_substituted || process.parent <= 0 || ql_identity_of_pid_fd(pid, STDOUT_FILENO) != own.identity)
            return pid;
    return 0;
}

/* The shell shares this process's stderr. The shell's stdout is taken to land in the same log. */
static void add_shell_streams(int shell)
{
    struct ql_known_stream *streams = ql_run.inherited.numbers.streams;
    struct ql_known_stream errors = ql_inherited_stream(&ql_run.inherited, ql_identity_of_fd(STDERR_FILENO));
    /* Forget this process's stdout: the next $(...) or temporary file may reuse the inode. */
    for (size_t i = 0; i < QL_MAX_KNOWN_STREAMS; i++)
        if (streams[i].identity == ql_identity_of_fd(STDOUT_FILENO))
            streams[i] = (struct ql_known_stream){0};
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
        struct ql_known_stream stream = {ql_identity_of_pid_fd(shell, fd), errors.roles & QL_SERVES_FORWARDER,
                                         errors.log};
        stream.roles |= fd == STDOUT_FILENO ? QL_SERVES_STDOUT : QL_SERVES_STDERR;
        if (stream.identity)
            ql_inherited_add_stream(&ql_run.inherited, stream);
    }
}

static void transfer_run_to_shell(int shell)
{
    struct ql_inherited_numbers *numbers = &ql_run.inherited.numbers;
    add_shell_streams(shell);
    numbers->first_pid = (uint64_t)shell;
    if (ql_is_interactive_shell(ql_run.arguments, isatty(STDIN_FILENO))) {
        numbers->flags |= QL_IS_INTERACTIVE_SHELL;
        numbers->shell_group = (uint64_t)getpgid(shell);
    }
    ql_shared_ensure();
    /* Shared memory that was created earlier names this command as the first process, but this command is exiting. */
    if (ql_shared_first_pid() == getpid())
        ql_shared_set_first_pid(shell);
    /* `ps` omits an interactive shell's run, unless a job key makes the shell's jobs share that run's memory. */
    if (ql_run_has(QL_IS_INTERACTIVE_SHELL) && !ql_run_has(QL_STARTED_APART))
        *ql_shared_word(QL_RUN_IS_SHELL) = true;
    else
        ql_make_folder_if_asked();
    ql_shared_set_external_owner(shell);
    ql_run_publish();
}

/* eval cannot see the exit status, and succeeds on empty text. */
static void fail_the_eval(int status, void *unused)
{
    (void)unused;
    if (status != 0 && !isatty(STDOUT_FILENO))
        puts("false");
}

int ql_env_command(char **arguments)
{
    on_exit(fail_the_eval, NULL);
    const struct dialect *dialect = &dialects[0];
    struct ql_options options = ql_options_of(&syntax, arguments);
    while (ql_options_next(&options) != QL_NO_MORE_OPTIONS)
        dialect = dialect_named(options.value);
    if (options.operand_count)
        ql_usage_error(syntax.command, "env does not run a program; to filter one, type: quietlog run %s ...",
                       options.operands[0]);
    int shell = find_shell();
    if (!shell) {
        ql_error("cannot find the calling shell in /proc; start the script with `quietlog run` instead");
        return QL_EXIT_FAILURE;
    }
    if (!ql_preload_library())
        return QL_EXIT_FAILURE;
    bool had_unbuffered_python = getenv("PYTHONUNBUFFERED");
    struct ql_arena arena = ql_arena_on(&ql_os);
    const char *const *command = ql_process_strings(shell, "cmdline", &arena);
    enum ql_start_result started = ql_start_run(QL_START_NEW, command ? command : (const char *const[]){"sh", NULL});
    ql_arena_release(&arena);
    if (started == QL_STARTED) {
        transfer_run_to_shell(shell);
        print_exports(dialect, had_unbuffered_python);
    }
    return started == QL_NOT_STARTED ? QL_EXIT_FAILURE : 0;
}
