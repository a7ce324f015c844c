#include "sys/process.h"

#include "base/text.h"
#include "sys/files.h"
#include "sys/os.h"

bool ql_process_read(int pid, struct ql_process *process)
{
    enum { PARENT_FIELD = 4, TERMINAL_FIELD = 7, THREADS_FIELD = 20, START_FIELD = 22 };
    char path[40];
    char buffer[512];
    struct ql_text text = QL_TEXT(path);
    ql_text_format(&text, "/proc/%d/stat", pid);
    ql_span rest = ql_read_into(path, buffer, sizeof buffer);
    /* The name is in parentheses, and may itself contain any character. */
    ql_span_split(&rest, '(');
    ql_span name = rest;
    while (name.length && name.bytes[--name.length] != ')')
        continue;
    rest = ql_span_from(rest, name.length + 2);
    *process = (struct ql_process){.state = ql_span_at(rest, 0)};
    text = QL_TEXT(process->name);
    ql_text_add(&text, name);
    for (int field = 3; rest.length && field <= START_FIELD; field++) {
        uint64_t value = 0;
        ql_span_to_number(ql_span_split(&rest, ' '), &value);
        if (field == PARENT_FIELD)
            process->parent = (int)value;
        if (field == TERMINAL_FIELD)
            process->has_terminal = value != 0;
        if (field == THREADS_FIELD)
            process->thread_count = (unsigned)value;
        if (field == START_FIELD)
            process->start_ticks = value;
    }
    return process->state != '\0';
}

bool ql_process_is_alive(int pid, uint64_t ticks)
{
    struct ql_process process;
    if (pid <= 0 || QL_SYSCALL(kill, pid, 0) == -ESRCH)
        return false;
    /* A process whose main thread has exited shows as a zombie while its other threads run. */
    return !ql_process_read(pid, &process) ||
           ((process.state != 'Z' || process.thread_count > 1) && process.start_ticks <= ticks + 1);
}

struct pipe_search {
    int pid;
    uint64_t inode;
    bool found;
};

static bool check_descriptor(const char *name, void *context)
{
    struct pipe_search *search = context;
    char path[64];
    struct ql_text text = QL_TEXT(path);
    struct stat status;
    ql_text_format(&text, "/proc/%d/fd/%s", search->pid, name);
    /* The mode of the link itself shows whether the descriptor is open for reading. */
    search->found = ql_stat(path, &status) == 0 && S_ISFIFO(status.st_mode) && status.st_ino == search->inode &&
                    ql_lstat(path, &status) == 0 && (status.st_mode & S_IRUSR);
    return !search->found;
}

bool ql_process_reads_pipe(int pid, uint64_t pipe_inode)
{
    char path[40];
    struct ql_text text = QL_TEXT(path);
    struct pipe_search search = {pid, pipe_inode, false};
    ql_text_format(&text, "/proc/%d/fd", pid);
    /* Scan twice: a shell's child may move the pipe to descriptor 0 just after the first scan has passed 0. */
    for (int pass = 0; pass < 2 && !search.found; pass++)
        ql_each_entry(path, check_descriptor, &search);
    return search.found;
}

ql_span ql_process_file(int pid, const char *name, struct ql_arena *arena)
{
    enum { MAX_BYTES = 64 * 1024 * 1024 };
    char path[40];
    struct ql_text text = QL_TEXT(path);
    ql_text_format(&text, "/proc/%d/%s", pid, name);
    return ql_read_file(path, MAX_BYTES, arena);
}

const char *const *ql_process_strings(int pid, const char *name, struct ql_arena *arena)
{
    ql_span rest = ql_process_file(pid, name, arena);
    const char **words = rest.length ? QL_NEW(arena, const char *, rest.length + 1) : NULL;
    for (size_t count = 0; words && rest.length; count++)
        if (!(words[count] = ql_arena_copy(arena, ql_span_split(&rest, '\0'))))
            return NULL;
    return words;
}

bool ql_process_to_parent(int *pid, struct ql_process *process)
{
    return ql_process_read(*pid, process) && ql_process_read(*pid = process->parent, process);
}

bool ql_ancestor_maps(ql_span path)
{
    struct ql_arena arena = ql_arena_on(&ql_os);
    struct ql_process process;
    bool found = false;
    for (int pid = ql_pid(); !found && ql_process_to_parent(&pid, &process);)
        found = ql_span_find(ql_process_file(pid, "maps", &arena), path) != QL_NOT_FOUND;
    ql_arena_release(&arena);
    return found;
}

/* A directory has two links, plus one for each subdirectory. */
unsigned ql_thread_count(void)
{
    struct stat status;
    return ql_stat("/proc/self/task", &status) == 0 ? (unsigned)status.st_nlink - 2 : 0;
}

struct ql_thread_wait ql_thread_wait_of(int tid)
{
    char path[48];
    char buffer[64];
    struct ql_text text = QL_TEXT(path);
    ql_text_format(&text, "/proc/self/task/%d/syscall", tid);
    ql_span rest = ql_read_into(path, buffer, sizeof buffer);
    struct ql_thread_wait wait = {.is_runnable = ql_span_starts(rest, "running")};
    uint64_t number;
    if (ql_span_take_number(&rest, &number) && number == SYS_futex)
        for (size_t i = strlen(" 0x"); ql_hex_value(ql_span_at(rest, i)) >= 0; i++)
            wait.futex = wait.futex * 16 + (uintptr_t)ql_hex_value(rest.bytes[i]);
    return wait;
}
