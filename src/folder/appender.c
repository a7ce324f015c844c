#include "folder/appender.h"

#include <errno.h>

#include "base/hash.h"
#include "folder/folder.h"
#include "folder/format.h"
#include "folder/hidden.h"
#include "folder/parts.h"
#include "job/run.h"
#include "line/visible.h"
#include "process/private_fds.h"
#include "process/signals.h"
#include "rules/target.h"
#include "shm/header.h"
#include "sys/clock.h"
#include "sys/files.h"
#include "sys/os.h"

enum { NAME_BYTES = 1024, NUMBER_BYTES = 24, MAX_ROTATIONS = 100, STUCK_RETRY_MS = 10 * 1000 };
enum { IS_HIDDEN_LOG = QL_LOG_IS_FULL - 1 };

/* The cache of files is keyed by rule, so hidden.log needs a placeholder rule. */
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

static ql_span format_number(char buffer[NUMBER_BYTES], uint64_t value)
{
    struct ql_text text = ql_text_in(buffer, NUMBER_BYTES);
    ql_text_format(&text, "%lu", value);
    return ql_text_span(&text);
}

static void expand_file_name(const struct ql_appender *appender, const struct ql_rule *rule, struct ql_text *name)
{
    char numbers[3][NUMBER_BYTES];
    ql_span values[QL_FIELD_COUNT] = {
        [QL_FIELD_PID] = format_number(numbers[0], (uint64_t)ql_run.pid),
        [QL_FIELD_TID] = format_number(numbers[1], (uint64_t)appender->context->tid),
        [QL_FIELD_RANK] = format_number(numbers[2], ql_run.inherited.numbers.rank),
        [QL_FIELD_THREAD] = appender->context->thread_name,
        [QL_FIELD_HOST] = ql_span_of(ql_run.host),
        [QL_FIELD_PROGRAM] = ql_run.program,
        [QL_FIELD_STREAM] = ql_span_of(ql_stream_name(appender->context->stream)),
    };
    ql_target_expand(target_of(rule), values, name);
}

ql_span ql_file_name(const struct ql_appender *appender, const struct ql_live_rule *rule)
{
    for (size_t i = 0; i < QL_CACHED_FILES; i++)
        if (appender->files[i].rule == rule)
            return ql_span_of(appender->files[i].name);
    return QL_SPAN("");
}

/* A bounded log is opened for reading too, because rotation reads its last byte. */
static struct ql_open_log open_log(const char *path)
{
    uint64_t max_bytes = ql_run.settings.max_size;
    ql_killable_begin();
    struct ql_open_log log = ql_log_open(path, max_bytes ? O_RDWR : O_WRONLY, 0666);
    ql_killable_end();
    log.full_bytes = ql_part_bytes(max_bytes);
    return log;
}

/* A log that cannot be rotated grows beyond its bound, so that no line is lost. */
static int append_to_full(struct ql_open_log log, ql_span bytes, bool may_rotate)
{
    static uint64_t next_retry_ms;
    ql_killable_begin();
    enum ql_rotation rotation = may_rotate && ql_steady_ms() >= next_retry_ms
                                    ? ql_log_rotate(log.path, log.fd, ql_run.settings.max_size, bytes)
                                    : QL_APPEND_NOW;
    ql_killable_end();
    if (rotation == QL_LOG_IS_STUCK)
        next_retry_ms = ql_steady_ms() + STUCK_RETRY_MS;
    int result = rotation == QL_REOPEN ? QL_LOG_IS_FULL : ql_log_append((struct ql_open_log){.fd = log.fd}, bytes);
    ql_log_unlock(log.fd);
    return result;
}

static int open_and_append(const char *path, uint64_t key, bool is_hidden_log, ql_span bytes)
{
    for (int rotations = 0;; rotations++) {
        struct ql_open_log log = is_hidden_log ? ql_hidden_open(path) : open_log(path);
        if (log.fd < 0)
            return log.fd;
        int result = ql_log_append(log, bytes);
        if (result == QL_LOG_IS_FULL && !is_hidden_log)
            result = append_to_full(log, bytes, rotations < MAX_ROTATIONS);
        if (result != QL_LOG_IS_FULL) {
            ql_private_keep(key, log);
            return result;
        }
        ql_close(log.fd);
    }
}

/* Detects a rule's `to=hidden.log`. Returns IS_HIDDEN_LOG, 0 for any other file, or -errno. */
static int check_for_hidden_log(ql_span name)
{
    if (!ql_run.settings.hidden || !ql_may_hold_hidden_lines(name))
        return 0;
    char buffers[2][PATH_MAX];
    struct ql_text path = QL_TEXT(buffers[0]);
    struct ql_text hidden_path = QL_TEXT(buffers[1]);
    ql_folder_path_for_appending(ql_shared_folder(), name, &path);
    ql_hidden_path(&hidden_path);
    if (strcmp(path.bytes, hidden_path.bytes) != 0)
        return 0;
    int result = ql_hidden_mark_mixed(path.bytes);
    if (result < 0)
        ql_folder_report_error(path.bytes, result);
    return result < 0 ? result : IS_HIDDEN_LOG;
}

/* On entry, `result` holds the fast path's error: -EBADF if the file was not cached or not open. */
static void append_slow_path(void *argument)
{
    struct append *append = argument;
    struct ql_appender *appender = append->appender;
    char name_buffer[NAME_BYTES];
    struct ql_text name = QL_TEXT(name_buffer);
    expand_file_name(appender, append->rule->rule, &name);
    int target_check = append->rule == &hidden_log ? 0 : check_for_hidden_log(ql_text_span(&name));
    if (target_check) {
        append->result = target_check;
        return;
    }
    uint64_t key = ql_hash_span(0, ql_text_span(&name)) | 1;
    if (appender->files[0].name_hash != key || appender->files[0].rule != append->rule)
        memmove(appender->files + 1, appender->files, sizeof appender->files - sizeof appender->files[0]);
    appender->files[0] = (struct ql_cached_file){append->rule, key, ""};
    if (name.length < sizeof appender->files[0].name)
        memcpy(appender->files[0].name, name.bytes, name.length);
    if (append->result == -EBADF && (append->result = ql_private_append(key, append->bytes)) >= 0)
        return;

    char path_buffer[PATH_MAX];
    struct ql_text path = QL_TEXT(path_buffer);
    ql_folder_restore();
    ql_folder_path_for_appending(ql_shared_folder(), ql_text_span(&name), &path);
    if (path.overflowed || name.overflowed)
        append->result = -ENAMETOOLONG;
    if (append->result == -EBADF || append->result == -ESTALE || append->result == QL_LOG_IS_FULL)
        append->result = open_and_append(path_buffer, key, append->rule == &hidden_log, append->bytes);
    if (append->result < 0)
        ql_folder_report_error(path_buffer, append->result);
}

/* Returns a negative number if the bytes were not appended. */
__attribute__((always_inline)) static inline int append(struct ql_appender *appender, const struct ql_live_rule *rule,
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
        /* The fatal-signal handler is what keeps SIGXFSZ from quietlog's own append from killing the host. */
        ql_signals_catch_fatal();
        if (ql_folder_make())
            ql_exclusively(append_slow_path, &append);
    }
    return append.result;
}

__attribute__((noinline)) static int append_formatted(struct ql_appender *appender, const struct ql_live_rule *file,
                                                      const struct ql_live_rule *rule, ql_span bytes, bool is_hidden)
{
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
    /* Every record ends in a newline, so a fragment that is only a line ending or a colour reset gets no record. */
    bool is_whole_line = !appender->filter->in_mid_line && ql_span_ends(bytes, "\n");
    if (!is_whole_line && entry.line.length == ql_leading_reset_length(entry.line))
        return 0;
    struct ql_text record = QL_TEXT(appender->record);
    ql_format_entry(&record, format, &entry, &appender->head);
    if (!record.overflowed)
        return append(appender, file, ql_text_span(&record));

    size_t capacity = ql_format_capacity(entry.line.length);
    char *buffer = ql_map(capacity);
    if (!buffer)
        return -ENOMEM;
    record = ql_text_in(buffer, capacity);
    ql_format_entry(&record, format, &entry, &appender->head);
    int result = append(appender, file, ql_text_span(&record));
    ql_unmap(buffer, capacity);
    return result;
}

/* Packing needs whole records, so a line that `to=` sends to hidden.log is formatted too. */
static bool append_to_hidden_log(struct ql_appender *appender, const struct ql_live_rule *rule, ql_span bytes,
                                 bool is_hidden)
{
    if (ql_hidden_is_full())
        return false;
    int result = append_formatted(appender, &hidden_log, rule, bytes, is_hidden);
    if (result == QL_LOG_HAS_FILLED)
        ql_hidden_pack(bytes.length);
    return result >= 0;
}

bool ql_file_append(struct ql_appender *appender, const struct ql_live_rule *rule, ql_span bytes)
{
    int result = ql_run.settings.format == QL_PLAIN ? append(appender, rule, bytes)
                                                    : append_formatted(appender, rule, rule, bytes, false);
    return result == IS_HIDDEN_LOG ? append_to_hidden_log(appender, rule, bytes, false) : result >= 0;
}

bool ql_file_append_hidden(struct ql_appender *appender, const struct ql_live_rule *rule, ql_span bytes)
{
    return append_to_hidden_log(appender, rule, bytes, true);
}
