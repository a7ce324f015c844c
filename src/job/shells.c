#include "job/shells.h"

#include "base/text.h"
#include "sys/clock.h"
#include "sys/files.h"

enum { MAX_WAIT_MS = 200 };

bool ql_is_shell(ql_span program)
{
    /* A login shell's name starts with a dash. */
    program = ql_span_from(program, ql_span_at(program, 0) == '-');
    return ql_span_in_list(program, QL_SPAN("bash,sh,dash,zsh,ksh,mksh,ash,fish,tcsh,csh"), ',');
}

bool ql_is_interactive_shell(const char *const *arguments, bool reads_terminal)
{
    if (!arguments[0] || !ql_is_shell(ql_span_base_name(ql_span_of(arguments[0]))))
        return false;
    bool forced = false;
    for (arguments++; *arguments; arguments++) {
        const char *word = *arguments;
        bool is_letters = word[0] == '-' && word[1] != '-';
        if ((word[0] != '-' && word[0] != '+') || (is_letters && strchr(word, 'c')))
            return false;
        forced |= is_letters && strchr(word, 'i');
        if (arguments[1] && ql_span_in_list(ql_span_of(word), QL_SPAN("-o,+o,-O,+O,--rcfile,--init-file"), ','))
            arguments++;
    }
    return forced || reads_terminal;
}

bool ql_runs_shell(int pid, const struct ql_process *process)
{
    /* A script's process is named after the script, so check the executable too. */
    char path[40];
    char program[PATH_MAX];
    struct ql_text text = QL_TEXT(path);
    ql_text_format(&text, "/proc/%d/exe", pid);
    return ql_is_shell(ql_span_of(process->name)) ||
           ql_is_shell(ql_span_base_name(ql_read_link(path, program, sizeof program)));
}

/*
 * While a pipeline is being set up, the shell and its not yet exec'd children all hold the pipe. Waits until the
 * process closes the pipe, sleeps, or is no longer named `pre_exec_name`. Returns whether it still reads the pipe.
 */
static bool settles_as_reader(int pid, uint64_t pipe_inode, const char *pre_exec_name, struct ql_process *process)
{
    for (int waited_ms = 0; ql_process_read(pid, process) && ql_process_reads_pipe(pid, pipe_inode); waited_ms++) {
        if (process->state == 'S' || waited_ms == MAX_WAIT_MS ||
            (pre_exec_name && strcmp(process->name, pre_exec_name) != 0))
            return true;
        ql_sleep_us(1000);
    }
    return false;
}

/* `name` is the reader's program name, or NULL for any. */
static bool has_reader_among_children(int shell, const char *shell_name, uint64_t pipe_inode, const char *name)
{
    char path[64];
    char buffer[4096];
    struct ql_text text = QL_TEXT(path);
    struct ql_process process;
    ql_text_format(&text, "/proc/%d/task/%d/children", shell, shell);
    for (ql_span rest = ql_read_into(path, buffer, sizeof buffer); rest.length;) {
        uint64_t child;
        if (ql_span_to_number(ql_span_split(&rest, ' '), &child) && (int)child != ql_pid() &&
            settles_as_reader((int)child, pipe_inode, shell_name, &process) &&
            (!name || strcmp(process.name, name) == 0))
            return true;
    }
    return false;
}

static bool is_pipe(int fd, struct stat *status)
{
    return ql_fstat(fd, status) == 0 && S_ISFIFO(status->st_mode);
}

bool ql_child_reads_pipe(int pid, int fd)
{
    struct stat status;
    return is_pipe(fd, &status) && has_reader_among_children(pid, "", status.st_ino, NULL);
}

/* Missing the shell would let wildcards take its data, so check every ancestor. */
bool ql_shell_substitutes(int fd)
{
    struct stat status;
    struct ql_process process;
    if (!is_pipe(fd, &status))
        return false;
    for (int pid = ql_pid(); ql_process_to_parent(&pid, &process);)
        if (ql_runs_shell(pid, &process) && settles_as_reader(pid, status.st_ino, NULL, &process))
            return true;
    return false;
}

/* Missing the tee only leaves lines unfiltered, so stop at the first ancestor that is not a shell. */
bool ql_shell_pipes_to_tee(int fd)
{
    struct stat status;
    struct ql_process process;
    if (!is_pipe(fd, &status))
        return false;
    for (int pid = ql_pid(); ql_process_to_parent(&pid, &process) && ql_runs_shell(pid, &process);) {
        /* Once the shell has closed the pipe, it has started the reader. */
        settles_as_reader(pid, status.st_ino, NULL, &process);
        if (has_reader_among_children(pid, process.name, status.st_ino, "tee"))
            return true;
    }
    return false;
}
