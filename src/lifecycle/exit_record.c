#include "lifecycle/exit_record.h"

#include <signal.h>

#include "folder/folder.h"
#include "folder/housekeeping.h"
#include "job/run.h"
#include "process/notes.h"
#include "process/recorder.h"
#include "process/state.h"
#include "shm/header.h"
#include "shm/members.h"
#include "sys/clock.h"
#include "sys/files.h"
#include "sys/process.h"

void ql_record_start(void)
{
    int saved_errno = errno;
    bool ends_idleness = ql_is_recorded() && *ql_shared_word(QL_WAS_SAVED_AS_IDLE);
    struct ql_record *record = ql_recorder_begin(ends_idleness);
    if (record && !record->saved_version && (ends_idleness || ql_record_has(record, QL_IS_MAIN)))
        ql_announce_process();
    errno = saved_errno;
}

void ql_record_exec(bool has_failed)
{
    struct ql_record *record = ql_own_record();
    if (record && has_failed && !ql_traits.holds_nothing)
        record->traits &= ~(unsigned)QL_MAY_END_UNSEEN;
    else if (record)
        record->traits |= QL_MAY_END_UNSEEN;
}

static void record_circumstances(struct ql_record *record)
{
    enum { CHECK_INTERVAL_MS = 100 };
    struct ql_process sender;
    /* Rate-limited: hundreds of ranks may die at once, and only the first few can see who vanished before them. */
    if (ql_take_interval(QL_NEXT_VANISHED_CHECK_MS, CHECK_INTERVAL_MS))
        ql_records_mark_vanished();
    if (record->sender_pid > 0 && ql_process_read(record->sender_pid, &sender))
        memcpy(record->sender, sender.name, sizeof record->sender);
    /* A script that stops its own command has not failed. */
    if (record->sender_pid && record->sender_pid == ql_shared_external_owner())
        record->traits &= ~(unsigned)QL_IS_SCRIPTS_COMMAND;
}

/* Selects the moved lines that no earlier failure note has shown. */
static size_t moved_lines(const struct ql_record *record, const struct ql_kept_line **lines)
{
    size_t count = ql_record_lines(record, QL_ERROR_SLOTS, lines);
    size_t moved = 0;
    /* A line of stdout counts only among the last few of both streams, and not after a signal asked for the end. */
    for (size_t i = 0; i < count; i++)
        if ((lines[i]->traits & QL_KEPT_MOVED) && lines[i]->number - record->noted_count <= INT32_MAX &&
            (lines[i] < &record->lines[QL_STDOUT_SLOTS] || (count - i <= QL_STDERR_LINES && !record->stop_ns)))
            lines[moved++] = lines[i];
    return moved;
}

static void note_file(const struct ql_record *record, const struct ql_kept_line *line, bool is_first)
{
    char buffers[2][PATH_MAX];
    struct ql_text path = QL_TEXT(buffers[0]);
    struct ql_text end = QL_TEXT(buffers[1]);
    if (ql_shared_folder())
        ql_folder_path_for_appending(ql_shared_folder(), ql_kept_name(line), &path);
    ql_text_add_end(&end, record);
    if (is_first)
        ql_note(QL_NOTE_INFO, "rank %d (%s, pid %d) %s; its last lines in %s:", record->rank, record->program,
                record->pid, end.bytes, path.bytes);
    else
        ql_note(QL_NOTE_INFO, "and in %s:", path.bytes);
}

static void note_last_lines(struct ql_record *record)
{
    struct ql_record *copy = ql_map(sizeof *copy);
    const struct ql_kept_line *lines[QL_ERROR_SLOTS];
    if (!copy)
        return;
    ql_record_copy(copy, record);
    record->noted_count = copy->line_count;
    size_t count = moved_lines(copy, lines);
    for (size_t i = 0; i < count; i++) {
        char text[QL_KEPT_BYTES];
        ql_span line = ql_kept_text(lines[i]);
        for (size_t offset = 0; offset < line.length; offset++)
            text[offset] = line.bytes[offset] == '\t' ? (char)' ' : line.bytes[offset];
        if (!i || !ql_span_equal(ql_kept_name(lines[i]), ql_kept_name(lines[i - 1])))
            note_file(copy, lines[i], !i);
        ql_note(QL_NOTE_INFO, "  %.*s", (int)line.length, text);
    }
    ql_unmap(copy, sizeof *copy);
}

static void set_end(struct ql_record *record, struct ql_exit exit)
{
    record->status = exit.status & 0xff;
    record->signal = exit.signal;
    record->traits &= ~(unsigned)QL_HAS_VANISHED;
    record->ended_ns = ql_wall_ns();
}

static void print_failure_note(void *unused)
{
    (void)unused;
    struct ql_record *record = ql_own_record();
    /* The relay may still be reading its program's last lines, so the relay prints the note instead. */
    if (ql_run_has(QL_IS_RELAYED) && ql_record_has(record, QL_IS_FIRST_PROCESS) && !ql_traits.is_relay)
        return;
    ql_notes_reopen_stderr();
    note_last_lines(record);
}

static void record_failure(void *exit)
{
    if (!ql_run.is_sandboxed)
        record_circumstances(ql_own_record());
    set_end(ql_own_record(), *(struct ql_exit *)exit);
    print_failure_note(NULL);
}

void ql_record_end(struct ql_exit exit)
{
    struct ql_record *record = ql_recorder_begin(false);
    if (record && (exit.signal || (exit.status & 0xff)))
        ql_exclusively(record_failure, &exit);
    else if (record)
        set_end(record, exit);
    ql_notes_finish();
}

void ql_record_abort(void)
{
    struct ql_record *record = ql_recorder_begin(false);
    if (record && !record->ended_ns) {
        record->signal = SIGABRT;
        ql_exclusively(print_failure_note, NULL);
    }
    ql_notes_finish();
}
