#include "process/auto.h"

#include <poll.h>

#include "base/hash.h"
#include "filter/label.h"
#include "job/run.h"
#include "process/notes.h"
#include "process/state.h"
#include "shm/facts.h"
#include "shm/folds.h"
#include "sys/clock.h"
#include "sys/files.h"
#include "sys/os.h"

/* More would bury the end of the job's own output. The closing summary counts the rest. */
enum { MAX_CLOSING_NOTES = 20 };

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
            ql_os.give_back_memory(made, sizeof *made);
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

/*
 * A line is merged in one place only. Were a launcher to merge what its ranks had merged already, it would take one
 * rank's second printing for the first. So ranks whose lines get labels, or files of their own, are in circles apart.
 */
static struct ql_merging merging_for(const struct ql_context *context, ql_fd_class class)
{
    struct ql_merging merging = {.table = run_table};
    if (ql_run_has(QL_IS_RANK) && !context->passes_on && !ql_traits.is_relay && !ql_traits.reads_saved_log) {
        merging.authors = QL_THIS_RANK;
        merging.rank = (uint32_t)ql_run.inherited.numbers.rank;
        merging.circle =
            ql_hash_number(ql_run.task, class & QL_FD_REGULAR ? ql_fd_destination(class) : context->stream);
        merging.pause = pause_briefly;
        return merging;
    }
    merging.authors = ql_run.labels_lines         ? QL_ALL_LABELS
                      : ql_traits.reads_saved_log ? QL_LIKELY_LABELS
                                                  : QL_CERTAIN_LABELS;
    merging.circle = ql_hash_number(~(uint64_t)ql_run.pid, ql_fd_destination(class));
    merging.takes_passed_lines = ql_run.labels_lines || QL_PEEK(ql_state.launcher_fact) == QL_PID_OF_TORCHRUN;
    return merging;
}

void ql_auto_aim(struct ql_context *context, int fd, ql_fd_class class)
{
    const struct ql_engine *engine = context->engine;
    if (!QL_PEEK(ql_state.may_hold_lines))
        ql_state.may_hold_lines = true;
    context->is_saved_log = ql_traits.reads_saved_log;
    context->may_carry_data = (class & QL_FD_STANDS_APART) && !ql_traits.reads_saved_log;
    /* A frame waits, and a process that may end unseen would lose it. */
    bool may_thin = engine->first_thin && !ql_traits.holds_nothing;
    context->screen = class & QL_FD_TERMINAL ? NULL : screen_for(fd, class, may_thin);
    /* After an edit that removed the merge, held blocks still need the table. */
    if (engine->merges)
        context->merging = merging_for(context, class);
}

struct ql_lock *ql_auto_take_turn(const struct ql_context *context, int fd)
{
    enum { STEP_MS = 20, MAX_WAIT_MS = 1000 };
    struct ql_lock *turn = NULL;
    for (size_t i = 0; i < QL_MAX_SCREENS && ql_state.screens[i]; i++)
        if (&ql_state.screens[i]->screen == context->screen)
            turn = &ql_state.screens[i]->turn;
    for (int waited_ms = 0; turn && !ql_lock_is_ours(turn) && waited_ms < MAX_WAIT_MS; waited_ms += STEP_MS) {
        if (ql_lock_take(turn, STEP_MS))
            return turn;
        if (ql_state.hurries || ql_interrupted_holders || !ql_poll_one(fd, POLLOUT, 0))
            break;
    }
    return NULL;
}

void ql_auto_recover(void)
{
    for (size_t i = 0; i < QL_MAX_SCREENS && ql_state.screens[i]; i++)
        if (ql_lock_is_ours(&ql_state.screens[i]->turn))
            ql_lock_break(&ql_state.screens[i]->turn);
}

/* A Python warning starts with a path that may be longer than all the quote. */
static void keep_quote(struct ql_fold *fold, ql_span text)
{
    text = ql_span_trim(ql_without_labels(text));
    ql_span first_word = ql_span_first(text, ql_span_find_byte(text, ' '));
    if (ql_span_starts(first_word, "/") && ql_span_ends(first_word, ":"))
        text = ql_span_from(text, ql_span_directory(first_word).length);
    size_t length = ql_min(text.length, QL_QUOTE_BYTES - strlen("..."));
    while (length && (ql_span_at(text, length) & 0xC0) == 0x80)
        length--;
    memcpy(mempcpy(fold->quote, text.bytes, length), "...", sizeof "..." - 1);
    fold->quote_length = length + (length < text.length ? strlen("...") : 0);
}

static void note_fold(struct ql_fold *fold)
{
    uint64_t hidden = fold->hidden;
    fold->noted = hidden;
    ql_note(QL_REMARK, "folded %lu more of: %.*s", hidden, (int)ql_min(fold->quote_length, QL_QUOTE_BYTES),
            fold->quote);
}

bool ql_auto_owes_note(const struct ql_line *line, const struct ql_verdict *verdict)
{
    struct ql_fold *fold = verdict->folded_key ? ql_fold_find(verdict->folded_key) : NULL;
    if (!fold)
        return line->reading->merged.needs_note;
    uint64_t hidden = ++fold->hidden;
    if (hidden == 1) {
        keep_quote(fold, line->subject.text);
        return false;
    }
    while (hidden % 10 == 0)
        hidden /= 10;
    return hidden == 1;
}

static const char *kind_of(uint32_t name)
{
    return name & QL_NAME_IS_PID ? "process" : "rank";
}

void ql_auto_note(const struct ql_line *line, const struct ql_verdict *verdict)
{
    const struct ql_merged *merged = &line->reading->merged;
    struct ql_fold *fold = verdict->folded_key && ql_notes_have_a_place() ? ql_fold_find(verdict->folded_key) : NULL;
    if (fold)
        note_fold(fold);
    if (merged->needs_note)
        ql_note(QL_REMARK, "%s %u printed the same error as %s %u", kind_of(merged->rank),
                merged->rank & ~QL_NAME_IS_PID, kind_of(merged->shown_by), merged->shown_by & ~QL_NAME_IS_PID);
}

void ql_note_folds(void)
{
    struct ql_fold *fold;
    for (int count = 0; count < MAX_CLOSING_NOTES && ql_notes_have_a_place() && (fold = ql_fold_most_unnoted());
         count++)
        note_fold(fold);
}
