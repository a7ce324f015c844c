#include "runtime/outlet.h"

#include "base/hash.h"
#include "engine/visible.h"
#include "run/accounts.h"
#include "run/closing.h"
#include "run/folder.h"
#include "run/notes.h"
#include "run/run.h"
#include "runtime/signals.h"
#include "runtime/sinks.h"
#include "sys/caller.h"

static atomic_bool has_counted;
static atomic_bool has_asked_for_folder;
static bool is_relay;
static atomic_uint marks_seen;
static atomic_int launcher_mark; /* the ql_mark that a rank left on this process, or 0 */

static struct ql_lane *lane_of(void *first_member)
{
    return first_member;
}

bool ql_has_counted(void)
{
    return has_counted;
}

void ql_outlet_after_fork(void)
{
    has_counted = false;
    marks_seen = 0;
    launcher_mark = 0;
}

bool ql_passes_on(const struct ql_lane *lane, enum ql_stream stream)
{
    unsigned marks = ql_shared_mark_count();
    if (marks != atomic_load_explicit(&marks_seen, memory_order_relaxed)) {
        if (ql_shared_has_mark(QL_PID_OF_TORCHRUN, (uint64_t)ql_run.pid))
            launcher_mark = QL_PID_OF_TORCHRUN;
        else if (ql_shared_has_mark(QL_PID_OF_LAUNCHER, (uint64_t)ql_run.pid))
            launcher_mark = QL_PID_OF_LAUNCHER;
        marks_seen = marks;
    }
    int mark = atomic_load_explicit(&launcher_mark, memory_order_relaxed);
    /* torchrun logs to stderr from its main thread, and repeats its ranks from other threads. */
    if (mark == QL_PID_OF_TORCHRUN)
        return lane->tid != ql_run.pid || stream == QL_STDOUT;
    return mark || ql_run.only_passes_on;
}

void ql_find_origin(char name[QL_ORIGIN_BYTES])
{
    const char *path = is_relay ? "" : ql_calling_object();
    struct ql_text text = ql_text_in(name, QL_ORIGIN_BYTES);
    if (path)
        ql_text_add(&text, *path ? ql_span_base_name(ql_span_of(path)) : ql_run.program);
}

static ql_span origin(struct ql_speaker *speaker)
{
    struct ql_lane *lane = lane_of(speaker);
    if (lane->origin_state == QL_ORIGIN_UNASKED)
        ql_find_origin(lane->channel->origin);
    lane->origin_state = QL_ORIGIN_IN_CHANNEL;
    return ql_span_of(lane->channel->origin);
}

static size_t send(struct ql_lane *lane, ql_span more)
{
    struct ql_sent sent = ql_backlog_send(&lane->channel->backlog, &lane->way, more);
    lane->has_sent |= sent.bytes > 0;
    lane->error = sent.error;
    lane->outlet.is_blocked = sent.error != 0;
    return sent.of_more;
}

QL_SHALLOW void ql_outlet_drain(struct ql_lane *lane)
{
    if (lane->channel->backlog.length && !lane->outlet.is_blocked)
        send(lane, QL_SPAN(""));
}

/* For the notes' sake. glog's colour reset after a newline leaves no line open. */
static void track_open_line(ql_fd_class class, ql_span shown)
{
    unsigned destination = ql_fd_destination(class) + 1;
    unsigned unfinished = atomic_load_explicit(&ql_unfinished_destination, memory_order_relaxed);
    if (shown.bytes[shown.length - 1] == '\n') {
        if (unfinished == destination)
            ql_unfinished_destination = 0;
    } else if (unfinished != destination && (!unfinished || (class & QL_FD_STDERR)) &&
               ql_leading_reset_length(shown) < shown.length) {
        ql_unfinished_destination = destination;
    }
}

static size_t show(struct ql_outlet *outlet, ql_span bytes)
{
    struct ql_lane *lane = lane_of(outlet);
    struct ql_backlog *backlog = &lane->channel->backlog;
    size_t chunk_bytes = lane->channel->class & QL_FD_REGULAR ? QL_FILE_CHUNK_BYTES : QL_PIPE_CHUNK_BYTES;
    if (!bytes.length)
        return 0;
    track_open_line(lane->channel->class, bytes);
    if (bytes.length > QL_HELD_BYTES)
        return outlet->is_blocked ? 0 : send(lane, bytes);
    if (backlog->length + bytes.length > chunk_bytes && backlog->length &&
        (backlog->bytes[backlog->length - 1] == '\n' || backlog->length > chunk_bytes))
        ql_outlet_drain(lane);
    ql_backlog_add(backlog, bytes);
    return bytes.length;
}

static size_t show_with_extras(struct ql_outlet *outlet, ql_span bytes)
{
    struct ql_lane *lane = lane_of(outlet);
    struct ql_channel *channel = lane->channel;
    ql_span text = ql_without_line_ends(bytes);
    if (ql_run_has(QL_IS_RELAYED) && !is_relay)
        ql_ticket_leave(bytes);
    size_t returns = (size_t)(text.bytes - bytes.bytes);
    channel->is_blamed &= !returns;
    if (ql_run.settings.blame && !channel->is_blamed && !outlet->speaker.passes_on &&
        text.length > ql_leading_reset_length(text)) {
        ql_span name = origin(&outlet->speaker);
        show(outlet, ql_span_first(bytes, returns));
        show(outlet, QL_SPAN("["));
        show(outlet, name.length ? name : QL_SPAN("?"));
        show(outlet, QL_SPAN("] "));
        channel->is_blamed = true;
    } else {
        returns = 0;
    }
    size_t taken = returns + show(outlet, ql_span_from(bytes, returns));
    channel->is_blamed &= !taken || (bytes.bytes[taken - 1] != '\n' && bytes.bytes[taken - 1] != '\r');
    return taken;
}

static void make_folder(void *unused)
{
    (void)unused;
    ql_folder_make();
}

__attribute__((noinline)) static void count_for_the_first_time(struct ql_lane *lane)
{
    lane->shard = ql_account_choose_shard() + 1;
    has_counted = true;
    /* So that Ctrl-C, too, leaves the counts in the folder and nothing in /dev/shm. */
    ql_signals_stand_by();
}

static void count(struct ql_lane *lane, struct ql_live_rule *rule, enum ql_outcome outcome)
{
    if (!lane->shard)
        count_for_the_first_time(lane);
    struct ql_account *account = ql_account_of(rule);
    if (account)
        atomic_fetch_add_explicit(&account->shards[lane->shard - 1].counts[outcome], 1, memory_order_relaxed);
    if (outcome == QL_WAS_HIDDEN && ql_run.settings.directory && !has_asked_for_folder) {
        ql_exclusively(make_folder, NULL);
        has_asked_for_folder = true;
    }
}

static bool write_file(struct ql_outlet *outlet, struct ql_live_rule *rule, ql_span bytes)
{
    struct ql_lane *lane = lane_of(outlet);
    enum ql_outcome outcome = ql_run.settings.files == QL_NO_FILES_LINES_COUNTED ? QL_WAS_HIDDEN : QL_WAS_SHOWN;
    if (ql_run.settings.files == QL_FILES_IN_FOLDER && ql_sink_write(lane, rule, bytes))
        outcome = QL_WAS_MOVED;
    if (lane->uncounted_move == rule)
        count(lane, rule, outcome);
    lane->uncounted_move = NULL;
    return outcome != QL_WAS_SHOWN;
}

static void count_copies(struct ql_lane *lane, struct ql_verdict *verdict)
{
    unsigned distinct = 0;
    for (unsigned i = 0; i < verdict->copy_count; i++) {
        struct ql_live_rule *copy = verdict->copies[i];
        bool is_twin = verdict->fate == QL_MOVE && ql_sink_is_same(copy->rule, verdict->rule->rule);
        for (unsigned earlier = 0; earlier < distinct; earlier++)
            is_twin |= ql_sink_is_same(copy->rule, verdict->copies[earlier]->rule);
        count(lane, copy, QL_WAS_SHOWN);
        if (!is_twin)
            verdict->copies[distinct++] = copy;
    }
    verdict->copy_count = distinct;
}

static void decided(struct ql_outlet *outlet, struct ql_verdict *verdict)
{
    struct ql_lane *lane = lane_of(outlet);
    if (verdict->copy_count)
        count_copies(lane, verdict);
    if (verdict->fate == QL_MOVE)
        lane->uncounted_move = verdict->rule;
    else if (verdict->fate == QL_HIDE || (verdict->rule && !outlet->speaker.passes_on))
        count(lane, verdict->rule, verdict->fate == QL_HIDE ? QL_WAS_HIDDEN : QL_WAS_SHOWN);
    if (verdict->limit_reopened) {
        ql_outlet_drain(lane);
        ql_note_limit(ql_account_of(verdict->rule));
    }
}

static ql_limit_cell *limit_cell(struct ql_speaker *speaker, struct ql_live_rule *rule, uint64_t key)
{
    struct ql_lane *lane = lane_of(speaker);
    if (rule->rule->sharing != QL_PER_THREAD)
        return ql_shared_limit_cell(rule, key, speaker->now_ms);
    lane->has_thread_limits = true;
    return ql_limit_find(lane->thread_limits, QL_THREAD_LIMIT_KEYS, ql_hash_number(rule->identity, key),
                         speaker->now_ms);
}

static void retired(struct ql_speaker *speaker, const struct ql_live_rule *live)
{
    (void)speaker;
    ql_note(QL_COMPLAINT,
            "%s:%u: this pattern keeps taking too long, so it hides nothing more in process %d; simplify it",
            live->rule->source.file, live->rule->source.number, ql_run.pid);
}

static void look_for_ticket(struct ql_outlet *outlet, const struct ql_unit *unit)
{
    /* The ticket is for the line without the label that --blame put before it. */
    ql_span line = ql_without_line_ends(unit->bytes);
    size_t label_end =
        ql_run.settings.blame && ql_span_at(line, 0) == '[' ? ql_span_find(line, QL_SPAN("] ")) : QL_NOT_FOUND;
    outlet->speaker.passes_on =
        (label_end != QL_NOT_FOUND && ql_ticket_take(ql_span_from(line, label_end + 2))) || ql_ticket_take(line);
}

void ql_outlet_become_relay(void)
{
    is_relay = true;
}

void ql_outlet_init(struct ql_lane *lane)
{
    lane->outlet = (struct ql_outlet){
        .speaker = {.scratch = &lane->scratch, .limit_cell = limit_cell, .origin = origin, .retired = retired},
        .visible_buffer = lane->text_buffer,
        .show = ql_run.settings.blame || ql_run_has(QL_IS_RELAYED) ? show_with_extras : show,
        .write_file = write_file,
        .decided = decided,
        .preview = is_relay ? look_for_ticket : NULL,
    };
}
