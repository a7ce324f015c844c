#include "shm/header.h"

#include "shm/file.h"
#include "sys/clock.h"

uint64_t ql_shared_id(void)
{
    return ql_header ? ql_header->id : 0;
}

uint64_t ql_shared_started_ns(void)
{
    return ql_header ? ql_header->started_ns : 0;
}

ql_span ql_shared_host(void)
{
    struct ql_shared_header *header = ql_header;
    return header ? QL_SPAN_IN(header->host) : QL_SPAN("");
}

int ql_shared_first_pid(void)
{
    return ql_header ? (int)ql_header->first_pid : 0;
}

void ql_shared_set_first_pid(int pid)
{
    if (ql_header)
        ql_header->first_pid = (uint64_t)pid;
}

_Atomic uint64_t *ql_shared_word(enum ql_shared_word word)
{
    static _Atomic uint64_t without_memory[QL_WORD_COUNT];
    return ql_shared_ensure() ? &ql_header->words[word] : &without_memory[word];
}

inline uint64_t ql_shared_generation(void)
{
    struct ql_shared_header *header = ql_header;
    return header ? header->fact_count + header->texts[QL_ADDED_TEXT].hash + header->words[QL_WATCHED_UNTIL_MS] +
                        header->words[QL_IS_RECORDED] + header->words[QL_COUNTS_OTHER_LOGS]
                  : 0;
}

bool ql_take_interval(enum ql_shared_word next_due, uint64_t interval_ms)
{
    _Atomic uint64_t *due = ql_shared_word(next_due);
    uint64_t due_ms = *due;
    uint64_t now_ms = ql_steady_ms();
    return now_ms >= due_ms && atomic_compare_exchange_strong(due, &due_ms, now_ms + interval_ms);
}

static atomic_uint *open_line_of(uint32_t destination)
{
    static atomic_uint without_memory[QL_OPEN_LINES];
    struct ql_shared_header *header = ql_header;
    return &(header ? header->open_lines : without_memory)[destination % QL_OPEN_LINES];
}

bool ql_line_is_open(uint32_t destination)
{
    return atomic_load_explicit(open_line_of(destination), memory_order_relaxed) == destination + 1;
}

void ql_set_line_open(uint32_t destination, bool is_open)
{
    if (ql_line_is_open(destination) != is_open)
        *open_line_of(destination) = is_open ? destination + 1 : 0;
}

const char *ql_shared_folder(void)
{
    struct ql_shared_header *header = ql_header;
    return header && header->folder_state >= QL_OWN_FOLDER ? header->folder : NULL;
}

bool ql_shared_set_folder(ql_span path, bool is_joinable)
{
    enum ql_folder_state state = QL_NO_FOLDER;
    if (path.length >= PATH_MAX || !ql_shared_ensure() ||
        !atomic_compare_exchange_strong(&ql_header->folder_state, &state, QL_FOLDER_BEING_SET))
        return false;
    memcpy(ql_header->folder, path.bytes, path.length);
    ql_header->folder_state = is_joinable ? QL_JOINABLE_FOLDER : QL_OWN_FOLDER;
    return true;
}

bool ql_shared_folder_is_joinable(void)
{
    return ql_header && ql_header->folder_state == QL_JOINABLE_FOLDER;
}

bool ql_shared_make_folder_joinable(void)
{
    enum ql_folder_state state = QL_OWN_FOLDER;
    return ql_header && atomic_compare_exchange_strong(&ql_header->folder_state, &state, QL_JOINABLE_FOLDER);
}
