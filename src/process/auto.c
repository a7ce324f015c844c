#include "process/auto.h"

#include <poll.h>

#include "base/hash.h"
#include "job/run.h"
#include "process/notes.h"
#include "process/repeats.h"
#include "process/state.h"
#include "shm/limits.h"
#include "sys/clock.h"
#include "sys/files.h"
#include "sys/os.h"

_Static_assert(sizeof(struct ql_seen) <= QL_MERGE_TABLE_BYTES, "the table has room");

static struct ql_screen *screen_for(int fd, ql_fd_class class, bool may_make)
{
    for (size_t i = 0; i < QL_MAX_SCREENS; i++) {
        struct ql_log_screen *log = ql_state.screens[i];
        struct ql_log_screen *made = !log && may_make ? ql_map(sizeof *made) : NULL;
        if (made) {
            made->class = class;
            made->fd = fd;
            if (atomic_compare_exchange_strong(&ql_state.screens[i], &log, made))
                return &made->screen;
            ql_unmap(made, sizeof *made);
        }
        if (log && ql_fd_destination(log->class) == ql_fd_destination(class))
            return &log->screen;
    }
    return NULL;
}

static struct ql_seen *run_table(void)
{
    return ql_shared_table(QL_MERGE_TABLE);
}

static void pause_briefly(void)
{
    ql_sleep_us(QL_PAUSE_MS * 1000L);
}

/* A rank's lines are merged with those of its job, and labelled lines with the others that this process prints. */
static struct ql_merging merging_for(const struct ql_context *context, ql_log log)
{
    const struct ql_inherited_numbers *numbers = &ql_run.inherited.numbers;
    struct ql_merging merging = {.table = run_table, .group = ql_log_key(log)};
    if (numbers->job && !context->is_forwarded && !ql_traits.is_relay && !ql_traits.reads_saved_log) {
        merging.authors = QL_THIS_RANK;
        merging.rank = (uint32_t)numbers->rank;
        merging.group = ql_hash_number(ql_hash_number(merging.group, numbers->job), context->stream);
        merging.pause = pause_briefly;
        return merging;
    }
    merging.authors = context->has_labels         ? QL_ALL_LABELS
                      : ql_traits.reads_saved_log ? QL_LIKELY_LABELS
                                                  : QL_CERTAIN_LABELS;
    merging.group = ql_hash_number(ql_hash_number(merging.group, ~(uint64_t)ql_run.pid), context->stream);
    return merging;
}

void ql_auto_bind(struct ql_context *context, int fd, ql_fd_class class)
{
    const struct ql_engine *engine = context->engine;
    if (!QL_PEEK(ql_state.may_hold_lines))
        ql_state.may_hold_lines = true;
    context->is_saved_log = ql_traits.reads_saved_log;
    context->may_be_data =
        (class & QL_FD_MAY_BE_DATA) && (ql_fd_log(class) & QL_LOG_MAY_BE_DATA) && !ql_traits.reads_saved_log;
    /* Thinning holds frames back, and a process that may exit without a hook would lose them. */
    bool may_thin = engine->first_thin && !ql_traits.holds_nothing;
    bool has_reader = !context->is_discarded || engine->writes_files;
    context->screen = (ql_fd_log(class) & QL_LOG_IS_TERMINAL) || !has_reader ? NULL : screen_for(fd, class, may_thin);
    /* After an edit that removed the merge, held blocks still need the table. */
    if (engine->merges)
        context->merging = merging_for(context, ql_fd_log(class));
}

struct ql_lock *ql_auto_lock_screen(const struct ql_context *context, int fd)
{
    enum { STEP_MS = 20, MAX_WAIT_MS = 1000 };
    struct ql_lock *write_lock = NULL;
    for (size_t i = 0; i < QL_MAX_SCREENS && ql_state.screens[i]; i++)
        if (&ql_state.screens[i]->screen == context->screen)
            write_lock = &ql_state.screens[i]->write_lock;
    for (int waited_ms = 0; write_lock && !ql_lock_is_ours(write_lock) && waited_ms < MAX_WAIT_MS;
         waited_ms += STEP_MS) {
        if (ql_lock_take(write_lock, STEP_MS))
            return write_lock;
        if (ql_state.dying_threads || ql_interrupted_holders || !ql_poll_one(fd, POLLOUT, 0))
            break;
    }
    return NULL;
}

uint64_t ql_auto_due_ms(void)
{
    uint64_t first_ms = 0;
    for (size_t i = 0; i < QL_MAX_SCREENS && ql_state.screens[i] && !ql_traits.reads_saved_log; i++) {
        uint64_t due_ms = ql_state.screens[i]->screen.due_ms;
        first_ms = due_ms && (!first_ms || due_ms < first_ms) ? due_ms : first_ms;
    }
    return first_ms;
}

void ql_auto_recover(void)
{
    for (size_t i = 0; i < QL_MAX_SCREENS && ql_state.screens[i]; i++)
        if (ql_lock_is_ours(&ql_state.screens[i]->write_lock))
            ql_lock_break(&ql_state.screens[i]->write_lock);
}

bool ql_auto_needs_note(const struct ql_line *line, const struct ql_verdict *verdict, ql_log log)
{
    return verdict->folded_key ? ql_count_folded_message(verdict->folded_key, log, line->subject.text)
                               : line->preparation->merged.needs_note;
}

void ql_auto_note(const struct ql_line *line, const struct ql_verdict *verdict, ql_log log)
{
    const struct ql_merged *merged = &line->preparation->merged;
    if (verdict->folded_key)
        ql_note_fold(verdict->folded_key, log);
    if (merged->needs_note)
        ql_note(QL_NOTE_INFO, "rank %u printed the same %s as rank %u", merged->rank,
                merged->has_own_numbers ? "stack" : "error", merged->shown_by);
}
