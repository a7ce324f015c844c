#include "folder/appender.h"

#include <errno.h>

#include "base/hash.h"
#include "filter/visible.h"
#include "folder/folder.h"
#include "folder/format.h"
#include "folder/parts.h"
#include "job/destination.h"
#include "job/run.h"
#include "process/private_fds.h"
#include "process/signals.h"
#include "rules/target.h"
#include "sys/clock.h"
#include "sys/files.h"
#include "sys/kernel.h"
#include "sys/os.h"

enum { NAME_BYTES = 1024, NUMBER_BYTES = 24, FIRST_SPARE_FD = 900, MAX_ROTATIONS = 100, STUCK_PAUSE_MS = 10 * 1000 };
#define HIDDEN_LOG_BYTES (64UL << 20)

/* Stands for hidden.log where a file is known by its rule. */
static const struct ql_rule hidden_target = {.target = {QL_HIDDEN_LOG, sizeof QL_HIDDEN_LOG - 1}};
static const struct ql_live_rule hidden_log = {.rule = &hidden_target};

struct append {
    struct ql_appender *appender;
    const struct ql_live_rule *rule;
    ql_span bytes;
    int result;
};

static ql_span target_of(const struct ql_rule *rule)
{
    if (rule->target.length)
        return rule->target;
    if (rule->action == QL_COPY)
        return QL_SPAN("summary.log");
    if (ql_run.settings.split == QL_SPLIT_RANK)
        return QL_SPAN("rank{rank}.log");
    ql_span target = ql_run.settings.split == QL_SPLIT_PROCESS ? QL_SPAN("rank{rank}.{host}.{pid}.log")
                                                               : QL_SPAN("rank{rank}.{host}.{pid}.{tid}.log");
    return ql_span_from(target, ql_run_has(QL_IS_RANK) ? 0 : strlen("rank{rank}."));
}

bool ql_is_same_file(const struct ql_rule *a, const struct ql_rule *b)
{
    return ql_span_equal(target_of(a), target_of(b));
}

static ql_span number(char buffer[NUMBER_BYTES], uint64_t value)
{
    struct ql_text text = ql_text_in(buffer, NUMBER_BYTES);
    ql_text_format(&text, "%lu", value);
    return ql_text_span(&text);
}

static void name_file(const struct ql_appender *appender, const struct ql_rule *rule, struct ql_text *name)
{
    char numbers[3][NUMBER_BYTES];
    ql_span values[QL_FIELD_COUNT] = {
        [QL_FIELD_PID] = number(numbers[0], (uint64_t)ql_run.pid),
        [QL_FIELD_TID] = number(numbers[1], (uint64_t)appender->context->tid),
        [QL_FIELD_RANK] = number(numbers[2], ql_run.inherited.numbers.rank),
        [QL_FIELD_THREAD] = appender->context->thread_name,
        [QL_FIELD_HOST] = ql_span_of(ql_run.host),
        [QL_FIELD_PROGRAM] = ql_run.program,
        [QL_FIELD_STREAM] = ql_span_of(ql_stream_name(appender->context->stream)),
    };
    ql_target_expand(target_of(rule), values, name);
}

void ql_file_path(const struct ql_appender *appender, const struct ql_live_rule *rule, struct ql_text *path)
{
    char buffer[NAME_BYTES];
    struct ql_text name = QL_TEXT(buffer);
    if (rule)
        name_file(appender, rule->rule, &name);
    if (ql_folder_if_made())
        ql_folder_path_for_appending(ql_folder_if_made(), ql_text_span(&name), path);
}

/* The descriptor is -errno on failure. A bounded log's last byte must be readable. */
static struct ql_open_log open_log(const char *path, uint64_t max_bytes)
{
    int flags = (max_bytes ? O_RDWR : O_WRONLY) | O_APPEND | O_CREAT | O_NOFOLLOW;
    int fd = ql_open(path, flags, 0666);
    if (fd == -ENOENT && ql_make_parents(path) == 0)
        fd = ql_open(path, flags, 0666);
    struct stat status = {0};
    if (fd >= 0 && (ql_fstat(fd, &status) < 0 || !S_ISREG(status.st_mode))) {
        ql_close(fd);
        fd = -ENXIO;
    }
    /* The host's next open would get this number, so it is given back before any slow work. */
    long moved = fd >= 0 ? QL_SYSCALL(fcntl, fd, F_DUPFD_CLOEXEC, FIRST_SPARE_FD) : -1;
    if (moved >= 0) {
        ql_close(fd);
        fd = (int)moved;
    }
    return (struct ql_open_log){fd, ql_identity_of(&status), ql_part_bytes(max_bytes)};
}

/* Where the log cannot be rotated, it grows beyond its bound rather than lose a line. */
static int append_to_full(struct ql_open_log log, const char *path, uint64_t max_bytes, ql_span bytes)
{
    static uint64_t next_try_ms;
    ql_killable_begin();
    enum ql_rotation rotation =
        ql_steady_ms() < next_try_ms ? QL_APPEND_NOW : ql_log_rotate(path, log.fd, max_bytes, bytes);
    ql_killable_end();
    if (rotation == QL_LOG_IS_STUCK)
        next_try_ms = ql_steady_ms() + STUCK_PAUSE_MS;
    int result = rotation == QL_OPEN_ANEW ? QL_LOG_IS_FULL : ql_log_append((struct ql_open_log){.fd = log.fd}, bytes);
    ql_log_unlock(log.fd);
    return result;
}

static int open_and_append(const char *path, uint64_t key, uint64_t max_bytes, ql_span bytes)
{
    for (int rotations = 0;; rotations++) {
        ql_killable_begin();
        struct ql_open_log log = open_log(path, rotations < MAX_ROTATIONS ? max_bytes : 0);
        ql_killable_end();
        if (log.fd < 0)
            return log.fd;
        int result = ql_log_append(log, bytes);
        if (result == QL_LOG_IS_FULL)
            result = append_to_full(log, path, max_bytes, bytes);
        if (result != QL_LOG_IS_FULL) {
            log.full_bytes = ql_part_bytes(max_bytes);
            ql_private_keep(key, log, path);
            return result;
        }
        ql_close(log.fd);
    }
}

static uint64_t bound_of(ql_span name)
{
    const struct ql_settings *settings = &ql_run.settings;
    return !settings->max_size && settings->hidden && ql_span_is(name, QL_HIDDEN_LOG) ? HIDDEN_LOG_BYTES
                                                                                      : settings->max_size;
}

/* Arrives with the result of the quick attempt: -EBADF if the file was not known to be open. */
static void append_slowly(void *argument)
{
    struct append *append = argument;
    struct ql_appender *appender = append->appender;
    char name_buffer[NAME_BYTES];
    struct ql_text name = QL_TEXT(name_buffer);
    name_file(appender, append->rule->rule, &name);
    uint64_t key = ql_hash_span(0, ql_text_span(&name)) | 1;
    if (appender->files[0].name_hash != key || appender->files[0].rule != append->rule)
        memmove(appender->files + 1, appender->files, sizeof appender->files - sizeof appender->files[0]);
    appender->files[0] = (struct ql_cached_file){append->rule, key};
    if (append->result == -EBADF && (append->result = ql_private_append(key, append->bytes)) == 0)
        return;

    char path_buffer[PATH_MAX];
    struct ql_text path = QL_TEXT(path_buffer);
    ql_folder_path_for_appending(ql_folder_if_made(), ql_text_span(&name), &path);
    if (path.overflowed || name.overflowed)
        append->result = -ENAMETOOLONG;
    if (append->result == -EBADF || append->result == -ESTALE || append->result == QL_LOG_IS_FULL)
        append->result = open_and_append(path_buffer, key, bound_of(ql_text_span(&name)), append->bytes);
    if (append->result < 0)
        ql_folder_complain(path_buffer, append->result);
}

__attribute__((always_inline)) static inline bool append(struct ql_appender *appender, const struct ql_live_rule *rule,
                                                         ql_span bytes)
{
    struct append append = {appender, rule, bytes, -EBADF};
    for (const struct ql_cached_file *file = appender->files; file < appender->files + QL_CACHED_FILES; file++) {
        if (file->rule == rule) {
            append.result = ql_private_append(file->name_hash, bytes);
            break;
        }
    }
    if (append.result < 0) {
        /* Their handler is what keeps a file size limit from killing the host. */
        ql_signals_stand_by();
        if (ql_folder_make())
            ql_exclusively(append_slowly, &append);
    }
    return append.result == 0;
}

__attribute__((noinline)) static bool append_formatted(struct ql_appender *appender, const struct ql_live_rule *rule,
                                                       ql_span bytes, bool is_hidden)
{
    const struct ql_live_rule *file = is_hidden ? &hidden_log : rule;
    enum ql_format format = ql_run.settings.format == QL_JSONL ? QL_JSONL : QL_STAMPED;
    struct ql_entry entry = {
        ql_wall_ns(),
        ql_span_of(ql_run.host),
        ql_run.inherited.numbers.rank,
        ql_run.pid,
        appender->context->tid,
        appender->context->thread_name,
        appender->context->stream,
        rule->rule->name,
        ql_without_line_ends(bytes),
        is_hidden,
    };
    /* Every record has its own newline, so a bare ending or colour reset makes none. */
    bool is_whole_line = !appender->filter->in_mid_line && ql_span_ends(bytes, "\n");
    if (!is_whole_line && entry.line.length == ql_leading_reset_length(entry.line))
        return true;
    struct ql_text record = QL_TEXT(appender->record);
    ql_format_entry(&record, format, &entry);
    if (!record.overflowed)
        return append(appender, file, ql_text_span(&record));

    size_t capacity = ql_format_capacity(entry.line.length);
    char *buffer = ql_map(capacity);
    if (!buffer)
        return false;
    record = ql_text_in(buffer, capacity);
    ql_format_entry(&record, format, &entry);
    bool was_written = append(appender, file, ql_text_span(&record));
    ql_unmap(buffer, capacity);
    return was_written;
}

bool ql_file_append(struct ql_appender *appender, const struct ql_live_rule *rule, ql_span bytes)
{
    return ql_run.settings.format == QL_PLAIN ? append(appender, rule, bytes)
                                              : append_formatted(appender, rule, bytes, false);
}

bool ql_file_append_hidden(struct ql_appender *appender, const struct ql_live_rule *rule, ql_span bytes)
{
    return append_formatted(appender, rule, bytes, true);
}
