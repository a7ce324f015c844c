#include "runtime/sinks.h"

#include <errno.h>

#include "base/hash.h"
#include "engine/visible.h"
#include "rules/target.h"
#include "run/folder.h"
#include "run/run.h"
#include "runtime/format.h"
#include "runtime/private_fds.h"
#include "runtime/signals.h"
#include "sys/clock.h"
#include "sys/files.h"

enum { NAME_BYTES = 1024, NUMBER_BYTES = 24 };

struct append {
    struct ql_lane *lane;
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

bool ql_sink_is_same(const struct ql_rule *a, const struct ql_rule *b)
{
    return ql_span_equal(target_of(a), target_of(b));
}

static ql_span number(char buffer[NUMBER_BYTES], uint64_t value)
{
    struct ql_text text = ql_text_in(buffer, NUMBER_BYTES);
    ql_text_format(&text, "%lu", value);
    return ql_text_span(&text);
}

static void name_file(const struct ql_lane *lane, const struct ql_rule *rule, struct ql_text *name)
{
    char numbers[3][NUMBER_BYTES];
    ql_span values[QL_FIELD_COUNT] = {
        [QL_FIELD_PID] = number(numbers[0], (uint64_t)ql_run.pid),
        [QL_FIELD_TID] = number(numbers[1], (uint64_t)lane->tid),
        [QL_FIELD_RANK] = number(numbers[2], ql_run.lineage.numbers.rank),
        [QL_FIELD_THREAD] = ql_span_of(lane->name),
        [QL_FIELD_HOST] = ql_span_of(ql_run.host),
        [QL_FIELD_PROGRAM] = ql_run.program,
        [QL_FIELD_STREAM] = ql_span_of(ql_stream_name(lane->outlet.speaker.stream)),
    };
    ql_target_expand(target_of(rule), values, name);
}

static int open_for_appending(const char *path)
{
    int flags = O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW;
    int fd = ql_open(path, flags, 0666);
    if (fd == -ENOENT && ql_make_parents(path) == 0)
        fd = ql_open(path, flags, 0666);
    struct stat status;
    if (fd >= 0 && (ql_fstat(fd, &status) < 0 || !S_ISREG(status.st_mode))) {
        ql_close(fd);
        return -ENXIO;
    }
    return fd;
}

/* Arrives with the result of the quick attempt: -EBADF if the file was not known to be open. */
static void append_slowly(void *argument)
{
    struct append *append = argument;
    struct ql_lane *lane = append->lane;
    const char *folder = ql_folder_make();
    if (!folder)
        return;
    char name_buffer[NAME_BYTES];
    struct ql_text name = QL_TEXT(name_buffer);
    name_file(lane, append->rule->rule, &name);
    uint64_t key = ql_hash_span(0, ql_text_span(&name)) | 1;
    if (lane->files[0].name_hash != key || lane->files[0].rule != append->rule)
        memmove(lane->files + 1, lane->files, sizeof lane->files - sizeof lane->files[0]);
    lane->files[0] = (struct ql_cached_file){append->rule, lane->outlet.speaker.stream, key};
    if (append->result == -EBADF && (append->result = ql_private_append(key, append->bytes)) == 0)
        return;

    char path_buffer[PATH_MAX];
    struct ql_text path = QL_TEXT(path_buffer);
    ql_folder_path_for_appending(folder, ql_text_span(&name), &path);
    if (append->result == -EBADF || append->result == -ESTALE) {
        int fd = path.overflowed || name.overflowed ? -ENAMETOOLONG : open_for_appending(path_buffer);
        append->result = fd < 0 ? fd : ql_append_unnoticed(fd, append->bytes);
        if (fd >= 0)
            ql_private_keep(key, fd);
    }
    if (append->result < 0)
        ql_folder_complain(path_buffer, append->result);
}

static bool append(struct ql_lane *lane, const struct ql_live_rule *rule, ql_span bytes)
{
    struct append append = {lane, rule, bytes, -EBADF};
    for (const struct ql_cached_file *file = lane->files; file < lane->files + QL_CACHED_FILES; file++) {
        if (file->rule == rule && file->stream == lane->outlet.speaker.stream) {
            append.result = ql_private_append(file->name_hash, bytes);
            break;
        }
    }
    if (append.result < 0) {
        /* Their handler is what keeps a file size limit from killing the host. */
        ql_signals_stand_by();
        ql_exclusively(append_slowly, &append);
    }
    return append.result == 0;
}

__attribute__((noinline)) static bool append_formatted(struct ql_lane *lane, const struct ql_live_rule *rule,
                                                       ql_span bytes)
{
    struct ql_entry entry = {
        ql_wall_ns(),
        ql_span_of(ql_run.host),
        ql_run.lineage.numbers.rank,
        ql_run.pid,
        lane->tid,
        ql_span_of(lane->name),
        lane->outlet.speaker.stream,
        rule->rule->name,
        ql_without_line_ends(bytes),
    };
    /* Every record has its own newline, so a bare ending or colour reset makes none. */
    bool is_whole_line = !lane->channel->lines.in_mid_line && ql_span_ends(bytes, "\n");
    if (!is_whole_line && entry.line.length == ql_leading_reset_length(entry.line))
        return true;
    struct ql_text record = QL_TEXT(lane->text_buffer);
    ql_format_entry(&record, ql_run.settings.format, &entry);
    if (!record.overflowed)
        return append(lane, rule, ql_text_span(&record));

    size_t capacity = ql_format_capacity(entry.line.length);
    char *buffer = ql_map(capacity);
    if (!buffer)
        return false;
    record = ql_text_in(buffer, capacity);
    ql_format_entry(&record, ql_run.settings.format, &entry);
    bool was_written = append(lane, rule, ql_text_span(&record));
    ql_unmap(buffer, capacity);
    return was_written;
}

bool ql_sink_write(struct ql_lane *lane, const struct ql_live_rule *rule, ql_span bytes)
{
    return ql_run.settings.format == QL_PLAIN ? append(lane, rule, bytes) : append_formatted(lane, rule, bytes);
}
