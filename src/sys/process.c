#include "sys/process.h"

#include "base/text.h"
#include "sys/files.h"
#include "sys/os.h"

bool ql_process_read(int pid, struct ql_process *process)
{
    enum { PARENT_FIELD = 4, START_FIELD = 22 };
    char path[40];
    char buffer[512];
    struct ql_text text = QL_TEXT(path);
    ql_text_format(&text, "/proc/%d/stat", pid);
    ql_span rest = ql_read_into(path, buffer, sizeof buffer);
    /* The name stands in parentheses and may itself hold any character. */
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
        if (field == START_FIELD)
            process->start_ticks = value;
    }
    return process->state != '\0';
}

bool ql_process_lives(int pid, uint64_t ticks)
{
    struct ql_process process;
    if (pid <= 0 || QL_SYSCALL(kill, pid, 0) == -ESRCH)
        return false;
    return !ql_process_read(pid, &process) || (process.state != 'Z' && process.start_ticks <= ticks + 1);
}

struct pipe_search {
    int pid;
    uint64_t inode;
    bool found;
};

static bool look_at_descriptor(const char *name, void *context)
{
    struct pipe_search *search = context;
    char path[64];
    struct ql_text text = QL_TEXT(path);
    struct stat status;
    ql_text_format(&text, "/proc/%d/fd/%s", search->pid, name);
    /* The link's own mode tells how the descriptor was opened. */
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
    ql_each_entry(path, look_at_descriptor, &search);
    return search.found;
}

bool ql_ancestor_maps(ql_span path)
{
    enum { MAX_ANCESTORS = 3, MAX_MAPS_BYTES = 16 * 1024 * 1024 };
    struct ql_arena arena = ql_arena_on(&ql_os);
    struct ql_process process;
    bool found = false;
    int pid = (int)QL_SYSCALL(getppid, 0);
    for (int level = 0; !found && level < MAX_ANCESTORS && ql_process_read(pid, &process);
         level++, pid = process.parent) {
        char maps[40];
        struct ql_text text = QL_TEXT(maps);
        ql_text_format(&text, "/proc/%d/maps", pid);
        found = ql_span_find(ql_read_file(maps, MAX_MAPS_BYTES, &arena), path) != QL_NOT_FOUND;
    }
    ql_arena_release(&arena);
    return found;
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
