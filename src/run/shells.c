#include "run/shells.h"

#include "base/text.h"
#include "sys/clock.h"
#include "sys/files.h"
#include "sys/process.h"

enum { MAX_ANCESTORS = 4, MAX_WAIT_MS = 200 };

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

/* A shell also holds a pipeline's pipe while it starts the next command. Only one that sleeps on it is a reader. */
static bool keeps_reading(int shell, uint64_t pipe_inode)
{
    struct ql_process process;
    for (int waited_ms = 0; ql_process_read(shell, &process); waited_ms++) {
        if (!ql_process_reads_pipe(shell, pipe_inode))
            return false;
        if (process.state == 'S' || waited_ms == MAX_WAIT_MS)
            return true;
        ql_sleep_us(1000);
    }
    return false;
}

bool ql_shell_substitutes(int fd)
{
    struct stat status;
    struct ql_process process;
    if (ql_fstat(fd, &status) < 0 || !S_ISFIFO(status.st_mode))
        return false;
    int pid = (int)QL_SYSCALL(getppid, 0);
    for (int level = 0; level < MAX_ANCESTORS && ql_process_read(pid, &process); level++, pid = process.parent) {
        /* A script's process is named after the script, so ask for the program. */
        char path[40];
        char program[PATH_MAX];
        struct ql_text text = QL_TEXT(path);
        ql_text_format(&text, "/proc/%d/exe", pid);
        if (!ql_is_shell(ql_span_of(process.name)) &&
            !ql_is_shell(ql_span_base_name(ql_read_link(path, program, sizeof program))))
            return false;
        if (keeps_reading(pid, status.st_ino))
            return true;
    }
    return false;
}
