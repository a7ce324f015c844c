#include "folder/records.h"

#include "base/calendar.h"
#include "base/hash.h"
#include "job/run.h"
#include "process/recorder.h"
#include "shm/header.h"
#include "shm/members.h"
#include "sys/clock.h"
#include "sys/files.h"
#include "sys/kernel.h"
#include "sys/os.h"

#define PREFIX ".records-1-"
enum { MIN_INTERVAL_MS = 1000, MAX_INTERVAL_MS = 15 * 1000, SLACK_MS = 5000, IDLE_MS = 2000 };

struct file {
    struct ql_machine_head head;
    struct ql_message_count messages[QL_MESSAGE_COUNTS];
    struct ql_record records[];
};

uint64_t ql_records_interval_ms(void)
{
    uint64_t tenth_of_age_ms = (ql_wall_ns() - ql_shared_started_ns()) / QL_NS_PER_MS / 10;
    return tenth_of_age_ms < MIN_INTERVAL_MS ? MIN_INTERVAL_MS : ql_min(tenth_of_age_ms, MAX_INTERVAL_MS);
}

void ql_add_machine_file_name(struct ql_text *text, const char *prefix)
{
    uint64_t writer = ql_shared_is_fallback() ? (uint64_t)ql_run.pid : 0;
    ql_text_format(text, "%s%016lx", prefix, ql_hash_number(ql_shared_started_ns() ^ ql_shared_id(), writer));
}

static void describe_machine(struct ql_machine_head *head, unsigned state)
{
    struct ql_text host = QL_TEXT(head->host);
    ql_text_add(&host, ql_shared_host());
    struct ql_arena arena = ql_arena_on(&ql_os);
    struct ql_text log = QL_TEXT(head->log);
    ql_text_add(&log, ql_shared_get(QL_LOG_PATH_TEXT, &arena));
    ql_arena_release(&arena);
    head->log_offset = *ql_shared_word(QL_LOG_OFFSET);
    head->started_ns = ql_shared_started_ns();
    head->saved_ns = ql_wall_ns();
    /* An idle machine is overdue sooner, because a script's next command saves as soon as it starts. */
    head->overdue_ns =
        head->saved_ns + (state == QL_IS_IDLE ? IDLE_MS : SLACK_MS + 2 * ql_records_interval_ms()) * QL_NS_PER_MS;
    head->traits = (*ql_shared_word(QL_RUN_BEGAN_HERE) ? QL_BEGAN_RUN : 0U) |
                   (ql_shared_external_owner() ? QL_RAN_ENV : 0U) | state;
}

/* Without shared memory, a forked child has a stale copy of its parent's record, which must be skipped. */
static bool is_valid_here(const struct ql_record *record)
{
    return record->pid && (!ql_shared_is_fallback() || record == ql_own_record());
}

/* Never 0, because 0 marks a record that was never saved. */
static uint64_t version_of(const struct ql_record *record)
{
    uint64_t times = record->started_ns + record->stop_ns + record->ended_ns;
    return ql_hash_number(ql_hash_number(times, record->line_count), record->traits) | 1;
}

bool ql_record_is_saved(const struct ql_record *record)
{
    return version_of(record) == record->saved_version;
}

static bool write_at(int fd, const void *bytes, size_t length, size_t offset)
{
    return QL_SYSCALL(lseek, fd, offset, SEEK_SET) >= 0 && ql_write_nosignal(fd, (ql_span){bytes, length}) == 0;
}

static void write_changes(int fd, unsigned state)
{
    struct stat status;
    size_t count;
    struct ql_record *records = ql_records(&count);
    struct ql_record *copy = ql_map(sizeof *copy);
    bool is_new_file = ql_fstat(fd, &status) == 0 && !status.st_size;
    for (size_t i = 0; copy && i < count; i++) {
        if (!is_valid_here(&records[i]) || (!is_new_file && ql_record_is_saved(&records[i])))
            continue;
        ql_record_copy(copy, &records[i]);
        if (write_at(fd, copy, sizeof *copy, offsetof(struct file, records) + i * sizeof *copy))
            records[i].saved_version = version_of(copy);
    }
    if (copy)
        ql_unmap(copy, sizeof *copy);
    const struct ql_message_count *messages = ql_message_counts();
    if (messages)
        write_at(fd, messages, QL_MESSAGE_COUNTS * sizeof *messages, offsetof(struct file, messages));
    /* Write the head last, so that a reader who sees QL_IS_OVER also sees every final record. */
    struct ql_machine_head head = {0};
    describe_machine(&head, state);
    *ql_shared_word(QL_WAS_SAVED_AS_IDLE) = state == QL_IS_IDLE;
    write_at(fd, &head, sizeof head, 0);
}

static void save(unsigned state)
{
    char buffer[PATH_MAX];
    struct ql_text path = QL_TEXT(buffer);
    ql_text_format(&path, "%s/", ql_shared_folder());
    ql_add_machine_file_name(&path, PREFIX);
    ql_killable_begin();
    int fd = path.overflowed ? -1 : ql_open(buffer, O_WRONLY | O_CREAT | O_NOFOLLOW, 0600);
    if (fd >= 0)
        write_changes(fd, state);
    ql_close(fd);
    ql_killable_end();
}

/* The lock keeps an older state from overwriting a newer one. If the holder is stuck, save without the lock. */
void ql_records_save(unsigned state)
{
    int lock;
    bool is_locked = ql_shared_lock(&lock);
    save(state);
    if (is_locked)
        ql_shared_unlock(lock);
}

void ql_records_try_save(void)
{
    int lock;
    if (!ql_shared_try_lock(&lock))
        return;
    save(0);
    ql_shared_unlock(lock);
}

struct ql_machine *ql_local_machine(bool is_over, struct ql_arena *arena)
{
    size_t count;
    const struct ql_record *records = ql_records(&count);
    struct ql_machine *machine = QL_NEW(arena, struct ql_machine, 1);
    struct ql_record *copies = QL_NEW(arena, struct ql_record, count + 1);
    if (!machine || !copies)
        return NULL;
    ql_records_mark_vanished();
    *machine = (struct ql_machine){.messages = ql_message_counts(), copies, count, .is_current = true};
    describe_machine(&machine->head, is_over ? QL_IS_OVER : 0);
    for (size_t i = 0; i < count; i++)
        if (is_valid_here(&records[i]))
            ql_record_copy(&copies[i], &records[i]);
    return machine;
}

struct gathering {
    const char *folder;
    struct ql_arena *arena;
    char own_name[40];
    struct ql_machine *machines;
};

static bool gather_machine(const char *name, void *context)
{
    struct gathering *gathering = context;
    if (!ql_span_starts(ql_span_of(name), PREFIX) || strcmp(name, gathering->own_name) == 0)
        return true;
    char buffer[PATH_MAX];
    struct ql_text path = QL_TEXT(buffer);
    ql_text_format(&path, "%s/%s", gathering->folder, name);
    ql_span bytes =
        ql_read_file(buffer, sizeof(struct file) + QL_MAX_RECORDS * sizeof(struct ql_record), gathering->arena);
    const struct file *file = (const void *)bytes.bytes;
    struct ql_machine *machine = QL_NEW(gathering->arena, struct ql_machine, 1);
    if (machine && bytes.length >= sizeof *file && file->head.saved_ns) {
        *machine =
            (struct ql_machine){file->head, file->messages, file->records,
                                (bytes.length - sizeof *file) / sizeof *file->records, .next = gathering->machines};
        gathering->machines = machine;
    }
    return true;
}

/* A log that was modified long after the machine's last save belongs to another run, and is ignored. */
static ql_span tail_of_log(const struct ql_machine_head *head, struct ql_arena *arena)
{
    enum { TAIL_BYTES = 16 * 1024, AFTERMATH_SECONDS = 120 };
    const char *path = head->log[0] ? ql_arena_copy(arena, QL_SPAN_IN(head->log)) : NULL;
    struct stat log;
    if (!path || ql_stat(path, &log) < 0 || !S_ISREG(log.st_mode) || (uint64_t)log.st_size <= head->log_offset ||
        (uint64_t)log.st_mtim.tv_sec > head->saved_ns / QL_NS_PER_SECOND + AFTERMATH_SECONDS)
        return QL_SPAN("");
    size_t length = ql_min((uint64_t)log.st_size - head->log_offset, TAIL_BYTES);
    char *buffer = ql_arena_alloc(arena, length);
    int fd = buffer ? ql_open(path, O_RDONLY, 0) : -1;
    long got = fd >= 0 ? ql_read_at(fd, buffer, length, (uint64_t)log.st_size - length) : 0;
    ql_close(fd);
    return got > 0 ? (ql_span){buffer, (size_t)got} : QL_SPAN("");
}

struct ql_machine *ql_load_machines(const char *folder, struct ql_machine *here, struct ql_arena *arena)
{
    struct gathering gathering = {folder, arena, "", NULL};
    struct ql_text own_name = QL_TEXT(gathering.own_name);
    if (here)
        ql_add_machine_file_name(&own_name, PREFIX);
    if (folder)
        ql_each_entry(folder, gather_machine, &gathering);
    if (here)
        here->next = gathering.machines;
    struct ql_machine *machines = here ? here : gathering.machines;
    for (struct ql_machine *machine = machines; machine; machine = machine->next)
        machine->log_tail = tail_of_log(&machine->head, arena);
    return machines;
}
