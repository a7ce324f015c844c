#include "shm/records.h"

#include "base/calendar.h"
#include "base/utf8.h"
#include "shm/file.h"
#include "shm/header.h"
#include "sys/clock.h"
#include "sys/files.h"
#include "sys/process.h"

/* Records are recycled once SPARE_RECORDS of them are of little interest: a script may run a million commands. */
enum { SPARE_RECORDS = 16, FAILURE_MEMORY_SECONDS = 60, MAX_ATTEMPTS = 2 * QL_MAX_RECORDS };

_Static_assert(QL_MAX_RECORDS * sizeof(struct ql_record) <= QL_RECORD_TABLE_BYTES, "the table has room");
_Static_assert(QL_MESSAGE_COUNTS * sizeof(struct ql_message_count) <= QL_MESSAGE_TABLE_BYTES, "the table has room");

bool ql_is_recorded(void)
{
    struct ql_shared_header *header = atomic_load_explicit(&ql_header, memory_order_acquire);
    return header && atomic_load_explicit(&header->words[QL_IS_RECORDED], memory_order_relaxed);
}

void ql_record_from_now_on(void)
{
    *ql_shared_word(QL_IS_RECORDED) = true;
}

struct ql_record *ql_records(size_t *count)
{
    *count = ql_shared_is_mapped() ? ql_min(*ql_shared_word(QL_RECORD_COUNT), QL_MAX_RECORDS) : 0;
    struct ql_record *records = *count ? ql_shared_records(*count * sizeof *records) : NULL;
    *count = records ? *count : 0;
    return records;
}

/* Containers may share /dev/shm without sharing a pid namespace. */
static uint64_t own_pid_namespace(void)
{
    struct stat status;
    return ql_stat("/proc/self/ns/pid", &status) == 0 ? status.st_ino : 0;
}

bool ql_has_record(int pid)
{
    size_t count;
    const struct ql_record *records = ql_records(&count);
    while (count && records[count - 1].pid != pid)
        count--;
    return count;
}

struct ql_record *ql_record_find(int pid)
{
    size_t count;
    struct ql_record *records = ql_records(&count);
    struct ql_record *newest = NULL;
    for (size_t i = 0; i < count; i++)
        if (records[i].pid == pid && (!newest || records[i].started_ns > newest->started_ns) &&
            records[i].pid_namespace == own_pid_namespace())
            newest = &records[i];
    struct ql_process process;
    bool is_an_earlier_process =
        newest && ql_process_read(pid, &process) && process.start_ticks > newest->started_ticks + 1;
    return is_an_earlier_process ? NULL : newest;
}

/* The records of ended processes are recycled in this order. */
enum priority { ENDED_WELL, FAILED_MINOR, FAILED };

static enum priority priority_of(const struct ql_record *record, uint64_t now_ns)
{
    if (!ql_record_has_failed(record))
        return ENDED_WELL;
    bool is_recent = record->ended_ns + FAILURE_MEMORY_SECONDS * QL_NS_PER_SECOND > now_ns;
    return ql_record_has(record, QL_LEADS_RANK) || (is_recent && ql_record_has_crashed(record)) ? FAILED : FAILED_MINOR;
}

static struct ql_record *choose_victim(bool is_full)
{
    size_t count;
    size_t spare_count = 0;
    uint64_t now_ns = ql_wall_ns();
    struct ql_record *records = ql_records(&count);
    struct ql_record *least = NULL;
    for (size_t i = 0; i < count; i++) {
        struct ql_record *record = &records[i];
        if (!record->pid || !record->ended_ns || ql_record_has(record, QL_IS_FIRST_PROCESS))
            continue;
        enum priority priority = priority_of(record, now_ns);
        spare_count += priority < FAILED;
        if (!least || priority < priority_of(least, now_ns) ||
            (priority == priority_of(least, now_ns) && record->ended_ns < least->ended_ns))
            least = record;
    }
    return is_full || spare_count >= SPARE_RECORDS ? least : NULL;
}

static bool recycle(struct ql_record *record)
{
    int pid = record->pid;
    /* The owner's threads may write to the record until the process is gone. */
    if (!pid || ql_process_is_alive(pid, record->started_ticks) ||
        !atomic_compare_exchange_strong(&record->pid, &pid, 0))
        return false;
    memset(&record->rank, 0, sizeof *record - offsetof(struct ql_record, rank));
    return true;
}

static struct ql_record *take_record(void)
{
    _Atomic uint64_t *in_use = ql_shared_word(QL_RECORD_COUNT);
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        uint64_t count = *in_use;
        struct ql_record *old = choose_victim(false);
        if (old && recycle(old))
            return old;
        /* Prefault the record before counting it, because other processes read every counted record. */
        struct ql_record *records = count < QL_MAX_RECORDS ? ql_shared_records((count + 1) * sizeof *records) : NULL;
        if (!records || !ql_shared_prefault(&records[count], sizeof *records))
            return (old = choose_victim(true)) && recycle(old) ? old : NULL;
        if (atomic_compare_exchange_strong(in_use, &count, count + 1))
            return &records[count];
    }
    return NULL;
}

struct ql_record *ql_record_open(int pid)
{
    struct ql_record *record = take_record();
    if (!record)
        return NULL;
    record->pid_namespace = own_pid_namespace();
    record->started_ticks = ql_ticks_since_boot();
    record->started_ns = ql_wall_ns();
    record->pid = pid;
    return record;
}

void ql_records_mark_vanished(void)
{
    size_t count;
    struct ql_record *records = ql_records(&count);
    uint64_t namespace = count ? own_pid_namespace() : 0;
    uint64_t now_ns = ql_wall_ns();
    for (size_t i = 0; i < count; i++) {
        struct ql_record *record = &records[i];
        int pid = record->pid;
        if (!pid || record->ended_ns || record->pid_namespace != namespace)
            continue;
        /* While /proc is read, the process may exit normally or its record may be recycled, so check again. */
        if (ql_process_is_alive(pid, record->started_ticks)) {
            record->alive_ns = now_ns;
        } else if (record->pid == pid && !record->ended_ns) {
            record->traits |= record->signal ? 0U : QL_HAS_VANISHED;
            record->ended_ns = now_ns;
        }
    }
}

const struct ql_message_count *ql_message_counts(void)
{
    return *ql_shared_word(QL_HAS_MESSAGE_COUNTS) ? ql_shared_table(QL_MESSAGE_TABLE) : NULL;
}

void ql_count_message(uint64_t template_hash, bool is_error, ql_span text)
{
    struct ql_message_count *table = ql_shared_table(QL_MESSAGE_TABLE);
    size_t size = is_error ? QL_ERROR_COUNTS : QL_WARNING_COUNTS;
    template_hash |= 1;
    for (size_t probe = 0; table && probe < size; probe++) {
        struct ql_message_count *entry =
            &table[(is_error ? QL_WARNING_COUNTS : 0) + (template_hash / 2 + probe) % size];
        uint64_t owner = atomic_load_explicit(&entry->template_hash, memory_order_relaxed);
        if (!owner && atomic_compare_exchange_strong(&entry->template_hash, &owner, template_hash)) {
            entry->length = (uint8_t)ql_utf8_copy(entry->text, sizeof entry->text, text).length;
            *ql_shared_word(QL_HAS_MESSAGE_COUNTS) = true;
        } else if (owner != template_hash) {
            continue;
        }
        atomic_fetch_add_explicit(&entry->count, 1, memory_order_relaxed);
        return;
    }
}
