#include "shm/last_words.h"

#include "job/run.h"
#include "shm/header.h"
#include "sys/clock.h"
#include "sys/process.h"

enum { PLACES = 63, PID_BITS = 24 };

struct table {
    _Atomic uint64_t owners[PLACES]; /* a time above a pid, which may come round again; or 0 */
    char contents[PLACES][QL_LAST_WORDS_BYTES];
};

_Static_assert(sizeof(struct table) <= QL_LAST_WORDS_TABLE_BYTES, "the table has room");

static int pid_in(uint64_t owner)
{
    return (int)(owner & ((1U << PID_BITS) - 1));
}

static bool still_runs(uint64_t owner)
{
    return owner && ql_process_lives(pid_in(owner), owner >> PID_BITS);
}

void ql_last_words_put(ql_span contents)
{
    QL_ASSERT(contents.length <= QL_LAST_WORDS_BYTES);
    struct table *table = ql_shared_table(QL_LAST_WORDS_TABLE);
    uint64_t self = ql_ticks_since_boot() << PID_BITS | (uint64_t)ql_run.pid;
    for (size_t i = 0; table && i < PLACES; i++) {
        uint64_t owner = table->owners[i];
        if (!still_runs(owner) && atomic_compare_exchange_strong(&table->owners[i], &owner, self)) {
            memcpy(table->contents[i], contents.bytes, contents.length);
            *ql_shared_word(QL_HAS_LAST_WORDS) = true;
            return;
        }
    }
}

bool ql_last_words_exist(void)
{
    return ql_shared_is_there() && *ql_shared_word(QL_HAS_LAST_WORDS);
}

static bool take(int pid, bool must_run, void *contents, size_t length)
{
    struct table *table = ql_last_words_exist() ? ql_shared_table(QL_LAST_WORDS_TABLE) : NULL;
    for (size_t i = 0; table && i < PLACES; i++) {
        uint64_t owner = table->owners[i];
        if (pid_in(owner) != pid || (must_run && !still_runs(owner)))
            continue;
        memcpy(contents, table->contents[i], length);
        /* A dead owner's place may have been given away meanwhile. */
        return atomic_compare_exchange_strong(&table->owners[i], &owner, 0);
    }
    return false;
}

bool ql_last_words_take(void *contents, size_t length)
{
    return take(ql_run.pid, true, contents, length);
}

bool ql_last_words_take_from(int pid, void *contents, size_t length)
{
    return take(pid, false, contents, length);
}
