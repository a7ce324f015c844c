#include "process/recorder.h"

#include <sys/prctl.h>
#include <unistd.h>

#include "base/calendar.h"
#include "job/file_work.h"
#include "job/launchers.h"
#include "job/run.h"
#include "job/shells.h"
#include "line/visible.h"
#include "process/signals.h"
#include "process/state.h"
#include "shm/header.h"
#include "shm/members.h"
#include "sys/clock.h"
#include "sys/files.h"

/* Of a long stack, the ring of errors keeps this many lines at each end. */
enum { STACK_HEAD = 2, STACK_TAIL = 8 };
enum { STOP_REQUEST_SECONDS = 60, CHECK_INTERVAL_MS = 200 };

struct ql_record *ql_own_record(void)
{
    return atomic_load_explicit(&ql_state.record, memory_order_acquire);
}

/* The read permission bits for group and others. 0 for a pipe or a terminal. */
static mode_t other_readers_of(int fd)
{
    struct stat status;
    return ql_fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? status.st_mode & (S_IRGRP | S_IROTH) : 0;
}

void ql_record_run(void)
{
    char path[PATH_MAX];
    struct stat log;
    if (!ql_shared_is_first(QL_IS_RECORDED))
        return;
    *ql_shared_word(QL_STDOUT_IS_PRIVATE) = other_readers_of(STDERR_FILENO) & ~other_readers_of(STDOUT_FILENO);
    if (ql_fstat(STDERR_FILENO, &log) == 0 && S_ISREG(log.st_mode)) {
        *ql_shared_word(QL_LOG_OFFSET) = (uint64_t)log.st_size;
        ql_shared_put(QL_LOG_PATH_TEXT, ql_read_link("/proc/self/fd/2", path, sizeof path));
    }
}

static unsigned own_traits(void)
{
    const struct ql_inherited_numbers *numbers = &ql_run.inherited.numbers;
    bool is_first = numbers->first_pid == (uint64_t)ql_run.pid && !ql_run_has(QL_CONTINUES_RUN);
    bool is_command = ql_shared_external_owner() && ql_shared_external_owner() == QL_SYSCALL(getppid, 0);
    return (is_first ? QL_IS_FIRST_PROCESS : 0U) | (is_command ? QL_IS_SCRIPTS_COMMAND : 0U) |
           (ql_run.rank_leader == ql_run.pid ? QL_LEADS_RANK : 0U) | (ql_run_has(QL_IS_RANK) ? QL_HAS_RANK : 0U) |
           (ql_is_launcher_program(ql_run.program) ? QL_IS_LAUNCHER : 0U) |
           (ql_run.only_forwards ? QL_REPEATS_OTHERS : 0U) | (ql_is_shell(ql_run.program) ? QL_IS_SHELL : 0U) |
           (ql_traits.holds_nothing ? QL_MAY_END_UNSEEN : 0U);
}

static void describe(struct ql_record *record, unsigned traits)
{
    struct ql_text program = QL_TEXT(record->program);
    ql_text_add(&program, ql_run.program);
    record->rank = (int)ql_min(ql_run.inherited.numbers.rank, INT_MAX);
    record->traits = (record->traits & (QL_IS_MAIN | QL_HAS_MOVED_LINES)) | traits;
}

static int recorded_pid(void)
{
    return ql_traits.is_relay ? ql_traits.relayed_pid : ql_run.pid;
}

static void find_or_open(void *is_needed)
{
    if (ql_state.record)
        return;
    unsigned traits = ql_traits.is_relay ? QL_IS_FIRST_PROCESS : own_traits();
    struct ql_record *found = ql_record_find(recorded_pid());
    struct ql_record *record = !found && *(bool *)is_needed ? ql_record_open(recorded_pid()) : found;
    /* A process-local record is still enough for the failure note. */
    if (!record && *(bool *)is_needed && (record = ql_map(sizeof *record)))
        record->pid = recorded_pid();
    if (record && !(found && ql_traits.is_relay))
        describe(record, traits);
    struct ql_record *parent = record && ql_run.was_launched ? ql_record_find((int)QL_SYSCALL(getppid, 0)) : NULL;
    if (parent && (traits & QL_LEADS_RANK))
        parent->traits |= QL_IS_LAUNCHER;
    ql_state.record = record;
}

__attribute__((noinline)) struct ql_record *ql_recorder_begin(bool is_needed)
{
    if (ql_own_record() || ql_run.is_sandboxed || ql_traits.reads_saved_log || (!is_needed && !ql_is_recorded()))
        return ql_own_record();
    is_needed = is_needed || ql_traits.is_relay || (own_traits() & QL_IS_MAIN);
    if (!is_needed && !ql_has_record(recorded_pid()))
        return NULL;
    ql_record_from_now_on();
    ql_do_file_work(find_or_open, &is_needed);
    /* Without the fatal-signal handlers, a signal would end the process unrecorded. */
    if (ql_own_record())
        ql_signals_catch_fatal();
    return ql_own_record();
}

void ql_recorder_take_rank(void)
{
    ql_run.rank_leader = ql_run.pid;
    struct ql_record *record = ql_recorder_begin(false);
    if (!record)
        return;
    record->rank = (int)ql_min(ql_run.inherited.numbers.rank, INT_MAX);
    record->traits |= QL_LEADS_RANK | QL_HAS_RANK;
}

/* A line on its way into one or more slots. */
struct entry {
    struct ql_record *record;
    uint64_t time_ns;
    uint32_t number;
    unsigned traits;
};

static inline struct entry new_entry(unsigned traits, bool is_private)
{
    struct ql_record *record = ql_own_record() ? ql_own_record() : ql_recorder_begin(true);
    if (!record)
        return (struct entry){0};
    /* The host has survived an abort. */
    if (QL_PEEK(record->signal) && !ql_thread.in_crash_handler && !record->ended_ns)
        record->signal = 0;
    return (struct entry){record, ql_wall_ns(), atomic_fetch_add_explicit(&record->line_count, 1, memory_order_relaxed),
                          traits | (is_private ? QL_KEPT_PRIVATE : 0U)};
}

bool ql_is_private_log(ql_fd_class class)
{
    const struct ql_known_stream *streams = ql_run.inherited.numbers.streams;
    if ((class & QL_FD_MAY_BE_DATA) && (ql_fd_log(class) & QL_LOG_MAY_BE_DATA) && *ql_shared_word(QL_STDOUT_IS_PRIVATE))
        return true;
    /* A launcher mutes a rank to cut noise, so that rank's errors are not private. */
    if (ql_fd_log(class) & QL_LOG_IS_DISCARDED)
        return !ql_run_has(QL_IS_RANK);
    for (size_t i = 0; i < QL_MAX_KNOWN_STREAMS; i++)
        if (streams[i].roles && ql_destination_hash(streams[i].identity) == ql_fd_destination(class))
            return streams[i].roles & QL_SERVES_SUBSTITUTION;
    return !ql_traits.is_relay;
}

static void put(const struct entry *entry, unsigned slot, ql_span text)
{
    ql_kept_put(&entry->record->lines[slot], entry->time_ns, entry->number, entry->traits, QL_SPAN(""), text);
}

/* Consecutive frames overwrite one slot, as on a screen. */
static void add_to_stream(const struct entry *entry, enum ql_stream stream, const struct ql_delivery *delivery)
{
    enum { ENDS_IN_FRAME = 1, STEP = 2 };
    bool is_stderr = stream == QL_STDERR || ql_traits.relays_one_stream;
    atomic_uint *ring = &entry->record->ring_counts[!is_stderr];
    unsigned before = QL_PEEK(*ring);
    bool is_frame = entry->traits & QL_KEPT_FRAME;
    unsigned count;
    do
        count = before / STEP + !(is_frame && (before & ENDS_IN_FRAME));
    while (!atomic_compare_exchange_weak(ring, &before, count * STEP + is_frame));
    unsigned slot = is_stderr ? QL_STDERR_SLOTS + count % QL_STDERR_LINES : QL_STDOUT_SLOTS + count % QL_STDOUT_LINES;
    ql_kept_put(&entry->record->lines[slot], entry->time_ns, entry->number,
                entry->traits | (delivery->is_moved ? QL_KEPT_MOVED : 0U), delivery->filename, delivery->text);
}

static void add_to_errors(const struct entry *entry, struct ql_reading *reading)
{
    struct ql_record *record = entry->record;
    struct ql_severity severity = reading->severity;
    bool is_stack =
        severity.place == QL_CONTINUES_REPORT && (severity.role == QL_GIVES_FRAME || severity.role == QL_GIVES_DETAIL);
    /* Skip the source line under a stack frame, to leave room for more frames. */
    if (severity.role == QL_GIVES_FRAME && ql_span_starts(reading->text, "    "))
        return;
    if (!is_stack)
        record->stack_length = 0;
    unsigned length = is_stack ? record->stack_length++ : 0U;
    atomic_uint *ring = &record->ring_counts[2];
    unsigned count = length < STACK_HEAD + STACK_TAIL
                         ? atomic_fetch_add(ring, 1)
                         : atomic_load(ring) - STACK_TAIL + (length - STACK_HEAD) % STACK_TAIL;
    put(entry, QL_ERROR_SLOTS + count % QL_ERROR_LINES, reading->line);
    if (severity.place == QL_CONTINUES_REPORT)
        record->traits |= QL_HAS_PRINTED_STACK;
}

static struct ql_reading *reading_of(struct ql_recorder *recorder, struct ql_filter *filter,
                                     const struct ql_context *context, const struct ql_line *line)
{
    if (line->reading)
        return line->reading;
    struct ql_reading *reading = &context->scratch->reading;
    ql_read(reading, line->subject.text);
    ql_reading_from_cache(reading, &recorder->levels, &filter->preparer.cache);
    ql_read_level(reading, &recorder->levels);
    return reading;
}

static bool is_frame(const struct ql_line *line)
{
    return (line->preparation && line->preparation->is_frame) || (!line->ends_line && ql_is_redraw(line->bytes));
}

void ql_recorder_add_line(struct ql_recorder *recorder, struct ql_filter *filter, const struct ql_context *context,
                          const struct ql_line *line, struct ql_delivery delivery)
{
    struct ql_reading *reading = reading_of(recorder, filter, context, line);
    /* The library in the relay's program has already recorded the lines that it judged. */
    bool is_recorded_elsewhere =
        context->is_forwarded && (ql_traits.is_relay || ql_span_starts(reading->text, QL_NOTE_PREFIX));
    if (is_recorded_elsewhere || !ql_span_trim(reading->text).length)
        return;
    enum ql_level level = reading->severity.level;
    unsigned traits = level >= QL_ERROR ? QL_KEPT_ERROR : is_frame(line) ? QL_KEPT_FRAME : 0;
    struct entry entry = new_entry(traits, delivery.is_private);
    if (!entry.record)
        return;
    if (context->is_forwarded && !ql_record_has(entry.record, QL_REPEATS_OTHERS))
        entry.record->traits |= QL_REPEATS_OTHERS;
    if (delivery.is_moved && !ql_record_has(entry.record, QL_HAS_MOVED_LINES))
        entry.record->traits |= QL_HAS_MOVED_LINES;
    if (delivery.text.length)
        add_to_stream(&entry, context->stream, &delivery);
    if (entry.traits & QL_KEPT_FRAME ? recorder->has_input : !delivery.text.length)
        put(&entry, entry.traits & QL_KEPT_FRAME ? QL_FRAME_SLOT : QL_HIDDEN_SLOT, reading->line);
    if (level >= QL_ERROR)
        add_to_errors(&entry, reading);
    bool is_statement = level >= QL_ERROR && (!reading->severity.place || reading->severity.role == QL_STATES_FAILURE);
    if (is_statement && !entry.record->lines[QL_FIRST_ERROR_SLOT].time_ns)
        put(&entry, QL_FIRST_ERROR_SLOT, reading->line);
    if ((is_statement || level == QL_WARNING) && !context->is_forwarded && !ql_run.is_sandboxed)
        ql_count_message(ql_template_hash(reading), is_statement, reading->text);
}

/* Ignores blanks and escapes, so that clearing a bar or moving the cursor does not erase the recorded frame. */
static bool has_text(ql_span bytes)
{
    bytes = ql_span_trim(bytes);
    for (size_t length; (length = ql_escape_length(bytes));)
        bytes = ql_span_trim(ql_span_from(bytes, length));
    return bytes.length;
}

/* No rule has seen the line yet, so it is recorded as private. It is recorded again once it is shown. */
void ql_recorder_add_partial_line(ql_span line)
{
    struct entry entry = has_text(line) ? new_entry(0, true) : (struct entry){0};
    if (entry.record)
        put(&entry, QL_PARTIAL_LINE_SLOT, line);
}

void ql_recorder_add_rest(const struct ql_filter *filter, struct ql_context *context, ql_span input, bool is_private)
{
    ql_span rest = ql_without_line_ends(input);
    size_t start = rest.length;
    while (start && rest.bytes[start - 1] != '\n' && rest.bytes[start - 1] != '\r')
        start--;
    bool follows_return = rest.bytes + start > input.bytes && rest.bytes[(ptrdiff_t)start - 1] != '\n';
    bool is_frame = follows_return || ql_span_ends(input, "\r");
    rest = filter->joiner.held_length && !is_frame ? ql_held_line(&filter->joiner).bytes : ql_span_from(rest, start);
    if (!is_frame) {
        ql_recorder_add_partial_line(rest);
        return;
    }
    /* A frame is not recorded again after it is judged, so ask the rules here whether it is private. */
    struct entry entry = has_text(rest)
                             ? new_entry(QL_KEPT_FRAME, is_private || ql_filter_would_drop(filter, context, rest))
                             : (struct entry){0};
    if (entry.record)
        put(&entry, QL_FRAME_SLOT, rest);
}

void ql_record_stop_request(struct ql_record *record, int signal, int sender)
{
    bool asks_to_end = signal == SIGTERM || signal == SIGINT || signal == SIGHUP || signal == SIGQUIT ||
                       signal == SIGXCPU || signal == SIGKILL;
    uint64_t now_ns = ql_wall_ns();
    if (!record || !asks_to_end || record->ended_ns ||
        now_ns < record->stop_ns + STOP_REQUEST_SECONDS * QL_NS_PER_SECOND)
        return;
    record->stop_signal = signal;
    record->sender_pid = sender;
    record->stop_ns = now_ns;
}

struct kill {
    int target;
    int signal;
};

static void record_before_kill(void *argument)
{
    static uint64_t next_check_ms;
    const struct kill *kill = argument;
    if (ql_steady_ms() >= next_check_ms) {
        ql_records_mark_vanished();
        next_check_ms = ql_steady_ms() + CHECK_INTERVAL_MS;
    }
    /* A process group's id is its leader's pid. */
    struct ql_record *target = ql_record_find(kill->target < 0 ? -kill->target : kill->target);
    ql_record_stop_request(target, kill->signal, ql_run.pid);
    if (target && target->sender_pid == ql_run.pid)
        QL_SYSCALL(prctl, PR_GET_NAME, target->sender);
}

void ql_recorder_before_kill(int target, int signal)
{
    bool is_another = target != ql_run.pid && target != 0 && target != -1 && target != INT_MIN;
    /* Skip if the lock is taken: a watchdog's kill must not wait behind work that a file server has stalled. */
    if (!is_another || (signal != SIGTERM && signal != SIGKILL && signal != SIGINT) || !ql_is_recorded() ||
        ql_run.is_sandboxed || ql_is_other_process() || ql_exclusive_is_taken())
        return;
    int saved_errno = errno;
    ql_do_file_work(record_before_kill, &(struct kill){target, signal});
    errno = saved_errno;
}
