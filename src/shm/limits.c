#include "shm/limits.h"

#include "base/hash.h"
#include "job/run.h"
#include "shm/header.h"
#include "sys/os.h"

enum { PROCESS_KEYS = 4096, RUN_KEYS = QL_LIMIT_TABLE_BYTES / sizeof(struct ql_limit_entry) };

static _Atomic(struct ql_limit_entry *) process_limits;

static void make_process_limits(void *unused)
{
    (void)unused;
    if (!process_limits)
        process_limits = ql_map(PROCESS_KEYS * sizeof(struct ql_limit_entry));
}

inline ql_limit_cell *ql_shared_limit_cell(uint64_t key, bool is_per_run, uint64_t now_ms)
{
    if (!is_per_run && !process_limits)
        ql_exclusively(make_process_limits, NULL);
    struct ql_limit_entry *table = is_per_run ? ql_shared_table(QL_LIMIT_TABLE) : process_limits;
    return table ? ql_limit_find(table, is_per_run ? RUN_KEYS : PROCESS_KEYS, key, now_ms) : NULL;
}

/* At time 0 no period has expired, so the look-up never recycles a limit's cell. */
static ql_limit_cell *cell_of_count(uint64_t key)
{
    ql_limit_cell *cell = ql_shared_limit_cell(key, true, 0);
    if (cell && !*cell)
        *cell |= QL_NEVER_ENDS;
    return cell;
}

uint64_t ql_count_of(uint64_t key)
{
    const ql_limit_cell *cell = cell_of_count(key);
    return cell ? *cell & ~QL_NEVER_ENDS : 0;
}

uint64_t ql_count_up(uint64_t key)
{
    ql_limit_cell *cell = cell_of_count(key);
    return cell ? ++*cell & ~QL_NEVER_ENDS : 0;
}

/* The counters of each log. GENERATION grows whenever the file is found emptied. */
enum log_count { GENERATION = 1, LAST_SIZE };

static uint64_t key_of(ql_log log, enum log_count count)
{
    return ql_hash_number(ql_hash_number(0, count), ql_log_id(log));
}

static bool may_have_counts(const struct ql_destination *destination)
{
    return destination->is_regular && ql_shared_is_mapped() && *ql_shared_word(QL_COUNTS_OTHER_LOGS);
}

static void set_size(ql_log log, uint64_t size)
{
    ql_limit_cell *cell = cell_of_count(key_of(log, LAST_SIZE));
    if (cell)
        *cell = QL_NEVER_ENDS | size;
}

uint64_t ql_log_key(ql_log log)
{
    if (ql_log_id(log) == QL_OWN_LOG)
        return 0;
    if (!*ql_shared_word(QL_COUNTS_OTHER_LOGS))
        ++*ql_shared_word(QL_COUNTS_OTHER_LOGS);
    uint64_t key = key_of(log, GENERATION);
    const ql_limit_cell *cell = cell_of_count(key);
    return ql_hash_number(key, cell ? *cell : (uint64_t)ql_run.pid) | 1;
}

ql_log ql_log_for_writing(const struct ql_destination *destination)
{
    ql_log log = ql_log_of(destination);
    const uint64_t *outputs = ql_run.inherited.numbers.outputs;
    ql_log id = ql_log_id(log);
    /* An inherited log may be empty only because its first lines are still in a pipe. */
    bool is_new = id != QL_OWN_LOG && id != ql_log_id((ql_log)outputs[0]) && id != ql_log_id((ql_log)outputs[1]);
    if (is_new && may_have_counts(destination) &&
        (!destination->size || destination->size < ql_count_of(key_of(log, LAST_SIZE)))) {
        ql_count_up(key_of(log, GENERATION));
        set_size(log, 0);
        ++*ql_shared_word(QL_COUNTS_OTHER_LOGS);
    }
    return log;
}

void ql_remember_size(int fd)
{
    struct ql_destination destination;
    if (ql_destination_of(fd, &destination) && may_have_counts(&destination))
        set_size(ql_log_of(&destination), destination.size);
}

void ql_limits_after_fork(void)
{
    struct ql_limit_entry *inherited = atomic_exchange(&process_limits, NULL);
    if (inherited)
        ql_unmap(inherited, PROCESS_KEYS * sizeof *inherited);
}
