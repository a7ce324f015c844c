#include "output/loop.h"

#include "folder/folder.h"
#include "folder/wait_answers.h"
#include "job/run.h"
#include "line/visible.h"
#include "output/author.h"
#include "output/limits.h"
#include "output/origin.h"
#include "process/auto.h"
#include "process/notes.h"
#include "process/repeats.h"
#include "process/signals.h"
#include "shm/counters.h"
#include "shm/header.h"
#include "shm/receipts.h"
#include "shm/watch.h"

static void show(struct ql_writer *writer, struct ql_queue *queue, ql_span bytes)
{
    if (!bytes.length)
        return;
    if (ql_run_has(QL_IS_RELAYED) && !ql_traits.is_relay)
        ql_receipt_leave(bytes);
    ql_queue_add(queue, ql_run.settings.blame ? ql_blame(writer, queue, bytes) : bytes);
}

static void show_lines(struct ql_writer *writer, struct ql_queue *queue, ql_span lines)
{
    for (size_t length; lines.length; lines = ql_span_from(lines, length)) {
        length = ql_min(ql_span_find_byte(lines, '\n'), lines.length - 1) + 1;
        show(writer, queue, ql_span_first(lines, length));
    }
}

/* In the relay: whether the library in the program has judged this line already. */
static bool has_receipt(ql_span bytes)
{
    /* The receipt is for the line without the label that --blame put before it. */
    ql_span line = ql_without_line_ends(bytes);
    size_t label_end =
        ql_run.settings.blame && ql_span_at(line, 0) == '[' ? ql_span_find(line, QL_SPAN("] ")) : QL_NOT_FOUND;
    return (label_end != QL_NOT_FOUND && ql_receipt_take(ql_span_from(line, label_end + 2))) || ql_receipt_take(line);
}

__attribute__((noinline)) static void begin_counting(struct ql_writer *writer)
{
    writer->shard = ql_counters_choose_shard() + 1;
    ql_state.has_counted = true;
    /* Catch fatal signals, so that even Ctrl-C leaves the counts in the folder and nothing in /dev/shm. */
    ql_signals_catch_fatal();
}

__attribute__((noinline)) static void make_folder(void)
{
    ql_folder_make();
    ql_traits.has_folder = true;
}

static inline void count(struct ql_writer *writer, struct ql_live_rule *rule, enum ql_outcome outcome)
{
    if (!writer->shard)
        begin_counting(writer);
    ql_counters_add(ql_counters_of(rule), writer->shard - 1, outcome);
    if (outcome == QL_WAS_HIDDEN && ql_run.settings.directory && !QL_PEEK(ql_traits.has_folder))
        make_folder();
}

/* Without a file to take it, the text stays on its stream, unless the user asked for it to be only counted. */
__attribute__((always_inline)) static inline enum ql_outcome send_to_file(struct ql_writer *writer,
                                                                          struct ql_live_rule *rule, ql_span bytes)
{
    if (ql_run.settings.files != QL_FILES_IN_FOLDER)
        return ql_run.settings.files == QL_NO_FILES_LINES_COUNTED ? QL_WAS_HIDDEN : QL_WAS_SHOWN;
    return writer->is_dry || ql_file_append(&writer->appender, rule, bytes) ? QL_WAS_MOVED : QL_WAS_SHOWN;
}

static void send_copies(struct ql_writer *writer, const struct ql_line *line, const struct ql_verdict *verdict)
{
    for (unsigned i = 0; i < verdict->copy_count; i++) {
        const struct ql_rule *copy = verdict->copies[i]->rule;
        bool is_duplicate = verdict->fate == QL_MOVE && ql_is_same_file(copy, verdict->rule->rule);
        for (unsigned earlier = 0; earlier < i; earlier++)
            is_duplicate |= ql_is_same_file(copy, verdict->copies[earlier]->rule);
        if (!is_duplicate)
            send_to_file(writer, verdict->copies[i], line->bytes);
    }
}

__attribute__((noinline)) static void note_no_hidden_log(struct ql_queue *queue)
{
    if (*ql_shared_word(QL_NO_HIDDEN_LOG_NOTED) || !ql_notes_can_print() || !ql_shared_is_first(QL_NO_HIDDEN_LOG_NOTED))
        return;
    ql_queue_send(queue);
    ql_note(ql_run.settings.is_auto ? QL_NOTE_INFO : QL_NOTE_ERROR,
            "QUIETLOG_DIR (--dir) turns files off, so hidden lines are only counted; name a directory to keep them "
            "in hidden.log, or set QUIETLOG_HIDDEN=0");
}

/* A line that hidden.log cannot take shows. */
static void save_hidden(struct ql_writer *writer, const struct ql_line *line, struct ql_verdict *verdict,
                        struct ql_queue *queue)
{
    if (ql_run.settings.files != QL_FILES_IN_FOLDER)
        note_no_hidden_log(queue);
    else if (!ql_file_append_hidden(&writer->appender, verdict->rule, ql_span_from(line->bytes, line->kept_bytes)))
        verdict->fate = QL_SHOW;
}

static enum ql_outcome deliver(struct ql_writer *writer, struct ql_line *line, struct ql_verdict *verdict,
                               struct ql_queue *queue)
{
    ql_span spared = ql_span_first(line->bytes, line->kept_bytes);
    enum ql_outcome outcome = verdict->fate == QL_HIDE ? QL_WAS_HIDDEN : QL_WAS_SHOWN;
    if (verdict->fate == QL_MOVE && line->restored.length)
        send_to_file(writer, verdict->rule, line->restored);
    if (verdict->fate == QL_MOVE && (outcome = send_to_file(writer, verdict->rule, line->bytes)) == QL_WAS_SHOWN)
        verdict->fate = QL_SHOW;
    if (line->kept_bytes_file && send_to_file(writer, line->kept_bytes_file, spared) == QL_WAS_SHOWN)
        line->kept_bytes_file = NULL;
    if (line->needs_new_line && verdict->fate == QL_SHOW)
        ql_queue_add(queue, QL_SPAN("\n"));
    if (verdict->fate == QL_SHOW)
        show_lines(writer, queue, line->restored);
    if (!line->kept_bytes_file)
        show(writer, queue, verdict->fate == QL_SHOW ? line->bytes : spared);
    if (verdict->copy_count)
        send_copies(writer, line, verdict);
    return outcome;
}

static void count_line(struct ql_writer *writer, ql_span text, const struct ql_verdict *verdict,
                       enum ql_outcome outcome)
{
    for (unsigned i = 0; i < verdict->copy_count; i++)
        count(writer, verdict->copies[i], QL_WAS_SHOWN);
    if (verdict->rule && (outcome != QL_WAS_SHOWN || !writer->context.is_forwarded))
        count(writer, verdict->rule, outcome);
    if (verdict->rule && outcome != QL_WAS_SHOWN)
        ql_counters_offer_example(ql_counters_of(verdict->rule), text);
    if (verdict->rule && outcome == QL_WAS_HIDDEN && verdict->rule->rule->action == QL_LIMIT)
        ql_count_limited_line(verdict->rule, ql_fd_log(writer->class));
    if (ql_is_watched())
        ql_watch_offer(text, verdict->rule ? verdict->rule->rule->name : QL_SPAN(""), outcome == QL_WAS_SHOWN,
                       writer->context.is_forwarded);
}

/* A note goes between the lines before it and the line that it is about. */
__attribute__((noinline)) static void emit_notes(const struct ql_writer *writer, const struct ql_verdict *verdict,
                                                 struct ql_queue *queue)
{
    ql_queue_send(queue);
    if (verdict->limit_reopened && !writer->is_dry)
        ql_note_limit(verdict->rule, ql_fd_log(writer->class));
    if (verdict->retired && !atomic_exchange(&verdict->retired->retirement_reported, true))
        ql_note(QL_NOTE_ERROR,
                "%s:%u: this pattern keeps taking too long, so it hides nothing more in process %d; simplify it",
                verdict->retired->rule->source.file, verdict->retired->rule->source.number, ql_run.pid);
}

static void emit_auto_note(const struct ql_line *line, const struct ql_verdict *verdict, ql_log log,
                           struct ql_queue *queue)
{
    if (verdict->fate == QL_HIDE && ql_auto_needs_note(line, verdict, log)) {
        ql_queue_send(queue);
        ql_auto_note(line, verdict, log);
    }
}

bool ql_records_lines(const struct ql_writer *writer)
{
    return !writer->is_dry && !ql_traits.reads_saved_log && (ql_is_recorded() || writer->context.engine->has_wildcard);
}

__attribute__((noinline)) static void record(struct ql_writer *writer, const struct ql_line *line,
                                             const struct ql_verdict *verdict, enum ql_outcome outcome)
{
    struct ql_delivery delivery = {.text = line->subject.text, .is_private = ql_is_private_log(writer->class)};
    const struct ql_live_rule *file = outcome == QL_WAS_MOVED ? verdict->rule : NULL;
    if (outcome == QL_WAS_HIDDEN) {
        delivery.is_private |= ql_is_dropped(verdict);
        delivery.text = ql_span_first(delivery.text, verdict->kept_length);
        file = ql_run.settings.files == QL_FILES_IN_FOLDER ? line->kept_bytes_file : NULL;
    }
    delivery.is_moved = file && ql_rule_is_wildcard(file->rule);
    if (delivery.is_moved)
        delivery.filename = ql_file_name(&writer->appender, file);
    ql_recorder_add_line(&writer->recorder, &writer->filter, &writer->context, line, delivery);
}

__attribute__((noinline)) static void apply_verdict(struct ql_writer *writer, struct ql_line *line,
                                                    struct ql_verdict *verdict, struct ql_queue *queue)
{
    bool is_counted = line->has_own_verdict && !writer->is_dry;
    if (line->has_own_verdict && (verdict->limit_reopened || verdict->retired))
        emit_notes(writer, verdict, queue);
    if (verdict->fate == QL_HIDE && ql_run.settings.hidden && !writer->is_dry)
        save_hidden(writer, line, verdict, queue);
    if (line->is_in_doubt ||
        (verdict->fate == QL_SHOW && !line->ends_line && !writer->context.was_in_doubt && !ql_is_redraw(line->bytes)))
        ql_seam_receipt_leave(line->subject.text);
    if (is_counted && line->reading)
        emit_auto_note(line, verdict, ql_fd_log(writer->class), queue);
    enum ql_outcome outcome = deliver(writer, line, verdict, queue);
    if (is_counted)
        count_line(writer, line->subject.text, verdict, outcome);
    if (is_counted && writer->config->waits)
        ql_answer_waits(writer->config->waits, line->subject, &writer->context.scratch->match);
    if (is_counted && ql_records_lines(writer))
        record(writer, line, verdict, outcome);
    show(writer, queue, ql_line_delivered(&writer->filter, line));
}

static void set_callbacks(struct ql_context *context)
{
    context->ask_limit = ql_ask_limit;
    context->find_limit = ql_find_limit;
    context->origin = ql_origin;
    context->was_judged = ql_traits.is_relay ? has_receipt : NULL;
    context->was_in_doubt = context->is_forwarded || ql_traits.is_relay ? ql_seam_receipt_take : NULL;
}

const struct ql_verdict *ql_loop_step(struct ql_writer *writer, struct ql_request *request, struct ql_queue *queue,
                                      struct ql_line *line)
{
    QL_ASSERT(ql_lock_is_ours(&writer->lock));
    set_callbacks(&writer->context);
    if (!ql_next_line(&writer->filter, &writer->context, request, line))
        return NULL;
    struct ql_verdict *verdict = ql_judge_line(&writer->filter, &writer->context, line);
    apply_verdict(writer, line, verdict, queue);
    return verdict;
}

static bool has_observers(const struct ql_writer *writer)
{
    return writer->is_dry || ql_run.settings.blame || ql_run_has(QL_IS_RELAYED) || ql_is_watched() ||
           writer->config->waits;
}

bool ql_lines_need_only_verdicts(const struct ql_writer *writer)
{
    return !has_observers(writer) && !ql_records_lines(writer);
}

bool ql_count_flood_line(struct ql_writer *writer, ql_span bytes)
{
    struct ql_live_rule *rule =
        ql_run.settings.hidden ? NULL : ql_filter_drop_cached(&writer->filter, &writer->context, bytes);
    if (!rule)
        return false;
    count(writer, rule, QL_WAS_HIDDEN);
    return true;
}

/* A shorter loop for whole lines without control codes. Most are only queued or counted. Returns how many showed. */
static uint64_t run_plain_lines(struct ql_writer *writer, struct ql_input *input, struct ql_queue *queue)
{
    bool is_unobserved = !has_observers(writer);
    bool is_recorded = ql_records_lines(writer);
    uint64_t shown = 0;
    struct ql_line line;
    struct ql_verdict *verdict;
    while (ql_queue_takes_more(queue) &&
           (verdict = ql_next_plain_line(&writer->filter, &writer->context, input, &line))) {
        bool is_simple = QL_LIKELY(is_unobserved && !verdict->copy_count && !verdict->retired && !line.restored.length);
        if (is_simple && !verdict->rule && !line.is_in_doubt) {
            ql_queue_add(queue, line.bytes);
            if (is_recorded)
                record(writer, &line, verdict, QL_WAS_SHOWN);
        } else if (is_simple && verdict->fate == QL_HIDE && !line.kept_bytes && !line.reading && !is_recorded &&
                   !ql_run.settings.hidden) {
            count_line(writer, line.subject.text, verdict, QL_WAS_HIDDEN);
        } else {
            apply_verdict(writer, &line, verdict, queue);
        }
        shown += verdict->fate == QL_SHOW;
    }
    return writer->context.is_forwarded ? 0 : shown;
}

__attribute__((noinline)) static void note_stdout_may_be_data(struct ql_writer *writer, struct ql_queue *queue)
{
    writer->context.has_exempted_data = false;
    if (*ql_shared_word(QL_EXEMPT_DATA_NOTED) || !ql_notes_can_print() || !ql_shared_is_first(QL_EXEMPT_DATA_NOTED))
        return;
    ql_queue_send(queue);
    ql_note(
        QL_NOTE_INFO,
        "stdout may be data, so --auto hides only progress bars and logger messages there; if it is a log, add 2>&1");
}

void ql_loop_run(struct ql_writer *writer, struct ql_request *request, struct ql_queue *queue)
{
    uint64_t shown = 0;
    struct ql_line line;
    ql_span input = queue->borrowable = request->input.rest;
    writer->recorder.has_input = input.length;
    set_callbacks(&writer->context);
    struct ql_lock *bars_lock = ql_has_bars(&writer->context) ? ql_auto_lock_screen(&writer->context, queue->fd) : NULL;
    for (;;) {
        shown += run_plain_lines(writer, &request->input, queue);
        bool has_more =
            request->flush || (ql_queue_takes_more(queue) && ql_filter_may_give_line(&writer->filter, request));
        const struct ql_verdict *verdict = has_more ? ql_loop_step(writer, request, queue, &line) : NULL;
        if (!verdict)
            break;
        shown += line.has_own_verdict && verdict->fate == QL_SHOW && !writer->context.is_forwarded;
    }
    /* The tail of a full buffer is not recorded as a partial line. */
    if (input.length && input.bytes[input.length - 1] != '\n' && !request->input.continues &&
        ql_records_lines(writer) && !(writer->context.is_forwarded && !ql_traits.is_relay))
        ql_recorder_add_rest(&writer->filter, &writer->context, input, ql_is_private_log(writer->class));
    if (writer->context.has_exempted_data && !writer->is_dry)
        note_stdout_may_be_data(writer, queue);
    if (bars_lock)
        ql_lock_release(bars_lock);
    /* A frame may be waiting, and must show if a signal ends the process. */
    if (ql_has_bars(&writer->context))
        ql_signals_catch_fatal();
    if (shown && !writer->is_dry)
        ql_lines_add_shown((unsigned)writer->context.tid, shown);
}

struct ql_writer *ql_dry_writer(struct ql_engine *engine, enum ql_stream stream, const char *name)
{
    struct ql_author *author = ql_author_new();
    struct ql_writer *writer = author ? &author->writers[stream] : NULL;
    if (!writer || !ql_lock_try(&writer->lock))
        return NULL;
    writer->is_dry = writer->knows_origin = true;
    writer->context.engine = engine;
    writer->context.thread_name = ql_span_of(name);
    ql_queue_begin(&writer->queue, -1, 0, QL_SEND_NEVER);
    return writer;
}
