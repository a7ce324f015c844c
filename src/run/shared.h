/*
 * What a run's processes share on one machine: a file in /dev/shm that each maps. No descriptor stays open. Each
 * member holds a shared flock through its mapping, so the kernel knows when the last is gone, however it ended.
 * Nothing in it is ever locked by a word in memory.
 */
#ifndef QL_RUN_SHARED_H
#define QL_RUN_SHARED_H

#include <limits.h>

#include "engine/limit.h"

enum {
    QL_MAX_MARKS = 128,
    QL_MAX_ARRIVALS = 256,
    QL_RUN_LIMIT_KEYS = 16 * 1024,
    QL_TICKET_COUNT = 16 * 1024,
    QL_ACCOUNT_SHARDS = 16,
    QL_MAX_ACCOUNTS = QL_MAX_RULES + 2000,
    QL_COMMAND_BYTES = 64 * 1024,
    QL_PYTHON_BYTES = 128 * 1024,
    QL_SNAPSHOT_BYTES = 2 * QL_MAX_FILE_BYTES,
    QL_CACHE_LINE_BYTES = 64,
};

enum ql_outcome { QL_WAS_SHOWN, QL_WAS_HIDDEN, QL_WAS_MOVED, QL_OUTCOME_COUNT };

/* One rule's counts and limit. Threads count in different shards, so that they share no cache line. */
struct ql_account {
    _Atomic uint64_t identity;
    ql_limit_cell limit;
    _Atomic uint64_t hidden_when_last_noted;
    atomic_bool owes_notes;
    char name[QL_MAX_NAME_BYTES + 1];
    struct {
        _Alignas(QL_CACHE_LINE_BYTES) _Atomic uint64_t counts[QL_OUTCOME_COUNT];
    } shards[QL_ACCOUNT_SHARDS];
};

struct ql_shared_header {
    _Atomic uint64_t started_ns;
    _Atomic uint64_t id;
    atomic_uint mark_count; /* grows once a mark is in place */
    atomic_uint next_mark;
    atomic_uint accounts_backed;
    atomic_uint next_shard;
    atomic_uint command_length; /* its words, each ended by NUL */
    atomic_uint python_length;
    atomic_uint git_state;
    atomic_bool has_folder;
    atomic_bool folder_is_joinable;
    atomic_bool file_failure_told;
    atomic_bool stdio_failure_told;
    _Atomic uint64_t good_rules_hash;
    _Atomic uint64_t reported_rules_hash;
    uint64_t snapshot_length; /* this and the next under ql_shared_lock */
    uint64_t snapshot_hash;
    _Atomic uint64_t outside_founder; /* a pid above the time, as in `arrivals` */
    _Atomic uint64_t marks[QL_MAX_MARKS];
    _Atomic uint64_t arrivals[QL_MAX_ARRIVALS]; /* processes between exec and their first instruction of quietlog */
};

/* Only the header may be touched at once. The rest needs ql_shared_back first, or a full /dev/shm means SIGBUS. */
struct ql_shared {
    _Alignas(4096) struct ql_shared_header header;
    _Alignas(4096) char command[QL_COMMAND_BYTES];
    char folder[PATH_MAX];
    char python[QL_PYTHON_BYTES]; /* for run.json, from `quietlog run` */
    struct ql_limit_entry limits[QL_RUN_LIMIT_KEYS];
    _Atomic uint64_t tickets[QL_TICKET_COUNT];
    struct ql_account accounts[QL_MAX_ACCOUNTS];
    char snapshot[QL_SNAPSHOT_BYTES]; /* the last good rules files */
};

/* NULL until this process has joined, or has fallen back to memory of its own. */
extern _Atomic(struct ql_shared *) ql_shared;

enum ql_joining { QL_JOINED, QL_NOT_THERE, QL_UNAVAILABLE };
enum ql_joining ql_shared_join(uint64_t id, bool may_create);
/* Whether an ancestor still has it mapped, though its name is gone: systemd clears /dev/shm at logout. */
bool ql_shared_lives_unnamed(uint64_t id);
/* After QL_UNAVAILABLE. If even that fails, ql_shared stays NULL. */
void ql_shared_use_own_memory(void);
bool ql_shared_is_own_memory(void);
/* In the child of a fork: in memory of its own, the parent reports what was counted so far. */
void ql_shared_after_fork(void);
bool ql_shared_back(const volatile void *start, size_t bytes);

/* Against the run's other processes; the kernel drops it if the holder dies. Gives up after two seconds. */
int ql_shared_lock(void);
void ql_shared_unlock(int lock);

/* The lock does not survive exec, so a process that is about to exec is announced, and keeps the run alive. */
void ql_shared_expect(int pid);
void ql_shared_arrived(int pid);
/* The run also lasts as long as this process does, though it never joins. */
void ql_shared_outlive_with(int pid);

enum ql_leaving { QL_OTHERS_REMAIN, QL_ONLY_OUTSIDER_REMAINS, QL_WAS_LAST };
/* The last one removes the file. The memory stays usable. */
enum ql_leaving ql_shared_leave(void);
/* Leaves and unmaps. Only while no other thread can be using it. */
void ql_shared_abandon(void);

/* Removes what killed runs of this user left. */
void ql_shared_sweep(void);
/* Calls `visit` on a read-only view of each live run of this user, until it returns false. */
void ql_shared_each(bool (*visit)(const struct ql_shared *shared, void *context), void *context);

/* Facts that one process learns and others need. Old ones are forgotten. */
enum ql_mark { QL_PIPE_READ_BY_TEE = 1, QL_STREAM_HOLDS_DATA, QL_PID_OF_TORCHRUN, QL_PID_OF_LAUNCHER };
void ql_shared_mark(enum ql_mark kind, uint64_t subject);
bool ql_shared_has_mark(enum ql_mark kind, uint64_t subject);

static inline unsigned ql_shared_mark_count(void)
{
    struct ql_shared *shared = atomic_load_explicit(&ql_shared, memory_order_acquire);
    return shared ? atomic_load_explicit(&shared->header.mark_count, memory_order_relaxed) : 0;
}

#endif
