#include "auto/merge.h"

#include "base/hash.h"
#include "judge/offer.h"
#include "reading/level_table.h"
#include "reading/token.h"

enum {
    IDLE_LINES = 16,
    MESSAGE_LINES = 20,
    LONGEST_LABEL = 48,
    NETWORK_MS = 400,
    LONGEST_OFFSET_DIGITS = 8,
    MAX_PAUSES = 100 / QL_PAUSE_MS
};

struct author {
    uint64_t id; /* 0 for nobody */
    uint32_t rank;
    ql_span text; /* behind the labels */
};

/* srun counts from 0, so 1, 2, 3 in a row number a list, even at the log's start. */
static bool counts_from_one(const struct ql_merger *merger, struct ql_labels labels)
{
    return labels.rank > 1 && labels.rank < 63 && merger->numbers_seen == (2UL << labels.rank) - 2;
}

static bool has_open_block(const struct ql_merger *merger, uint64_t author)
{
    for (size_t i = 0; i < merger->block_count; i++)
        if (merger->blocks[i].author == author)
            return true;
    return false;
}

static struct author author_of(const struct ql_merger *merger, const struct ql_context *context,
                               struct ql_reading *reading)
{
    struct ql_labels labels = reading->labels;
    ql_span text = reading->line;
    const struct ql_merging *merging = &context->merging;
    ql_span rest = reading->text;
    if (merging->authors == QL_THIS_RANK)
        return (struct author){merging->rank + 1UL, merging->rank, labels.is_certain ? rest : text};
    uint64_t id = (context->joins_logs ? ql_outer_label_of(text) : labels).hash >> 1 | 1UL << 63;
    /* Keep the guess while the author has an open error block, or the error would be torn apart. */
    bool is_guessed = merging->authors == QL_LIKELY_LABELS &&
                      (has_open_block(merger, id) ||
                       (!merger->may_be_in_list && !counts_from_one(merger, labels) && ql_template_hash(reading)));
    if (!labels.length || labels.names_worker ||
        !(labels.is_certain || is_guessed || merging->authors == QL_ALL_LABELS))
        return (struct author){0};
    return (struct author){id, (uint32_t)labels.rank, rest};
}

/* A list follows an unlabelled heading and has each number once, whereas srun's labels recur. */
static void track_number_labels(struct ql_merger *merger, struct ql_labels labels)
{
    uint64_t bit = labels.rank >= 0 && labels.rank < 64 ? 1UL << labels.rank : 0;
    merger->may_be_in_list = !labels.length || (merger->may_be_in_list && !(merger->numbers_seen & bit));
    merger->numbers_seen = labels.length ? merger->numbers_seen | bit : 0;
}

static bool is_whole(const struct ql_line *line)
{
    return line->ends_line && !line->subject.is_truncated;
}

static uint64_t text_hash(struct ql_reading *reading, struct author author)
{
    return (author.text.length == reading->text.length ? ql_unlabelled_hash : ql_text_hash)(reading);
}

/* Masks what differs between processes: addresses in native stack traces, and Rust's thread numbers. */
static uint64_t hash_report_line(uint64_t hash, struct ql_reading *reading, struct author author)
{
    const struct ql_prefix *prefix = ql_prefix(reading);
    ql_span text = reading->text;
    hash = author.text.length == text.length ? hash : ql_hash_number(hash, reading->labels.hash);
    if (ql_format_matches("thread '%s' (%d) ", text)) {
        size_t id = ql_span_find(text, QL_SPAN("' (")) + strlen("' (");
        return ql_hash_span(ql_hash_span(hash, ql_span_first(text, id)), ql_span_from(text, ql_skip_digits(text, id)));
    }
    for (size_t start; (start = ql_span_find(text, QL_SPAN("0x"))) != QL_NOT_FOUND; prefix = &ql_no_prefix) {
        size_t end = start + ql_number_length(ql_span_from(text, start), 0);
        hash = ql_hash_number(
            hash, ql_hash_without_timestamps(ql_span_first(text, end - start > 2 + LONGEST_OFFSET_DIGITS ? start : end),
                                             prefix));
        text = ql_span_from(text, end);
    }
    return ql_hash_number(hash, ql_hash_without_timestamps(text, prefix));
}

/* Returns the hash of a line's text together with the lines that it depends on. */
static uint64_t hash_with_parent(struct ql_parent *parent, const struct ql_line *line, ql_span text, uint64_t hash)
{
    bool is_nested = line->preparation->continues_message || ql_is_nested(text);
    /* Fortran starts every line with one blank, so such lines depend on the parent but not on each other. */
    if (is_nested)
        hash = ql_hash_number(parent->so_far, hash);
    else if (text.bytes[0] == ' ' || parent->lines_left)
        hash = ql_hash_number(parent->text, hash);
    else
        parent->text = hash;
    parent->so_far = hash;
    /* "passed" means something different under "testing shard 2" than under "testing shard 1". */
    hash ^= is_nested ? 0 : parent->label;
    bool is_label = ql_message_text(line->reading).length <= LONGEST_LABEL && ql_kinds(line->reading) & QL_IS_CAPTION;
    parent->label = is_label ? ql_hash_number(0, parent->so_far) : 0;
    parent->is_python_warning = is_nested ? parent->is_python_warning : ql_prefix(line->reading)->is_warning_location;
    line->preparation->is_under_warning = is_nested && parent->is_python_warning;
    return hash;
}

void ql_merge_identify(struct ql_merger *merger, const struct ql_context *context, const struct ql_line *line)
{
    struct ql_reading *reading = line->reading;
    struct ql_preparation *preparation = line->preparation;
    if (context->merging.authors == QL_LIKELY_LABELS)
        track_number_labels(merger, reading->labels);
    struct author author = author_of(merger, context, reading);
    if (!author.id || !is_whole(line))
        return;
    struct ql_parent *parent = &merger->parents[author.rank % QL_FOLLOWED_RANKS];
    if (reading->severity.place != QL_OUTSIDE_REPORT) {
        if (author.text.length)
            parent->text =
                hash_report_line(reading->severity.place == QL_BEGINS_REPORT ? 0 : parent->text, reading, author);
        *parent = (struct ql_parent){parent->text, parent->text, .lines_left = author.text.length ? MESSAGE_LINES : 0};
        return;
    }
    uint64_t text = text_hash(reading, author);
    /* The later lines of an exception's message are unmarked, and must show if their report was shown. */
    if (!author.text.length || reading->severity.level != QL_INFO)
        parent->lines_left = 0;
    if (!preparation->is_frame && author.text.length)
        text = hash_with_parent(parent, line, author.text, text);
    parent->lines_left -= parent->lines_left > 0;
    preparation->author = reading->severity.level < QL_ERROR ? author.id : 0;
    preparation->merge_key = text ^ context->merging.group;
}

static void take_step(struct ql_seen *seen, struct ql_error_block *block, uint64_t previous, uint64_t step)
{
    /* Take the step before marking the previous one, or a rank that is a line ahead would think the blocks differ. */
    ql_step_take(seen, step, block->rank);
    if (previous != step)
        ql_step_mark(seen, previous, QL_STEP_HAS_NEXT);
}

static void show_block(struct ql_merger *merger, struct ql_seen *seen, struct ql_error_block *block,
                       struct ql_pending *pending)
{
    uint64_t previous = 0;
    size_t offset = 0;
    ql_step_take(seen, block->numbers_step, block->rank);
    for (struct ql_pending_line *line; (line = ql_pending_release(pending, block, &offset)); previous = line->step)
        take_step(seen, block, previous, line->step);
    merger->held_count -= block->held_count;
    block->held_count = 0;
    block->state = QL_BLOCK_SHOWS;
}

static void hide_block(struct ql_merger *merger, struct ql_seen *seen, struct ql_error_block *block, uint32_t shown_by,
                       struct ql_pending *pending)
{
    bool has_own_numbers = block->numbers && ql_step_take(seen, block->numbers_step, block->rank);
    if (block->numbers && !has_own_numbers)
        shown_by = (uint32_t)(ql_step_read(seen, block->numbers_step) >> QL_STEP_OWNER_SHIFT);
    struct ql_merged merged = {!block->has_note, has_own_numbers, block->rank, shown_by};
    size_t offset = 0;
    for (struct ql_pending_line *line; (line = ql_pending_release(pending, block, &offset));
         merged.needs_note = false) {
        line->preparation.taken_by = has_own_numbers && line->states_error ? 0 : block->rule;
        line->preparation.merged = merged;
    }
    merger->held_count -= block->held_count;
    block->held_count = 0;
    block->has_note = true;
}

static bool ends_like_shown_block(const struct ql_error_block *block, uint64_t step, bool is_complete)
{
    return step &&
           ((step & QL_STEP_IS_LAST) || (!(step & QL_STEP_HAS_NEXT) && (is_complete || block->may_be_complete)));
}

static void decide_block(struct ql_merger *merger, struct ql_context *context, struct ql_error_block *block,
                         bool is_complete, struct ql_pending *pending)
{
    if (!block->held_count)
        return;
    struct ql_seen *seen = context->merging.table();
    /* A launcher gets lines over a network, so wait up to NETWORK_MS for the rest of either block. */
    if (!is_complete && context->has_labels && context->now_ms < block->last_ms + NETWORK_MS &&
        !ends_like_shown_block(block, ql_step_read(seen, block->step), false))
        return;
    /* Ranks die at the same moment, so wait up to 100 ms for the first to finish printing. Then both errors show. */
    for (unsigned i = 0; is_complete && context->merging.pause && i < MAX_PAUSES && !ql_step_read(seen, block->step);
         i++)
        context->merging.pause();
    uint64_t step = ql_step_take(seen, block->step, block->rank) ? 0 : ql_step_read(seen, block->step);
    if (ends_like_shown_block(block, step, is_complete))
        hide_block(merger, seen, block, (uint32_t)(step >> QL_STEP_OWNER_SHIFT), pending);
    else
        show_block(merger, seen, block, pending);
}

static void end_block(struct ql_merger *merger, struct ql_context *context, struct ql_error_block *block,
                      struct ql_pending *pending)
{
    decide_block(merger, context, block, true, pending);
    if (block->state == QL_BLOCK_SHOWS)
        ql_step_mark(context->merging.table(), block->step, QL_STEP_IS_LAST);
    block->author = 0;
    while (merger->block_count && !merger->blocks[merger->block_count - 1].author)
        merger->block_count--;
}

/*
 * A logger prints its own line before a traceback. If that line would be merged, it waits for the traceback's verdict.
 * The traceback is still compared by itself, because other ranks may print it under a different line.
 */
static bool may_lead_report(const struct ql_context *context, const struct ql_error_block *block)
{
    return !block->is_report && block->held_count &&
           ends_like_shown_block(block, ql_step_read(context->merging.table(), block->step), true);
}

/* Ends the blocks that this line ends, and returns the one that it continues, if any. */
static struct ql_error_block *continued_block(struct ql_merger *merger, struct ql_context *context, uint64_t author,
                                              struct ql_severity *severity, struct ql_pending *pending)
{
    struct ql_error_block *continued = NULL;
    for (size_t i = 0; i < merger->block_count; i++) {
        struct ql_error_block *block = &merger->blocks[i];
        if (!block->author)
            continue;
        if (block->author == author && block->write_continues && severity->level == QL_INFO)
            severity->place = QL_CONTINUES_REPORT;
        if (block->author == author && (severity->place == QL_CONTINUES_REPORT ||
                                        (severity->place == QL_BEGINS_REPORT && may_lead_report(context, block))))
            continued = block;
        else if (block->author == author || (severity->level < QL_ERROR && ++block->idle_lines > IDLE_LINES))
            end_block(merger, context, block, pending);
    }
    return continued;
}

static struct ql_error_block *begin_block(struct ql_merger *merger, struct ql_context *context,
                                          const struct ql_history *history, const struct ql_line *line,
                                          struct author author)
{
    size_t slot = 0;
    while (slot < merger->block_count && merger->blocks[slot].author)
        slot++;
    if (slot == QL_MAX_ERROR_BLOCKS)
        return NULL;
    merger->block_count += slot == merger->block_count;
    const struct ql_live_rule *rule = ql_merge_rule_for(context, history, line);
    merger->blocks[slot] = (struct ql_error_block){
        .author = author.id,
        .rank = author.rank,
        .state = rule ? QL_BLOCK_IS_HELD : QL_BLOCK_IS_IGNORED,
        .rule = rule ? rule->identity : 0,
        .text = context->merging.group,
        .is_report = line->reading->severity.place == QL_BEGINS_REPORT,
    };
    return &merger->blocks[slot];
}

/* Whether no shown block can still reach this step, and this block is the first to take the step. */
static bool diverges_from_shown(struct ql_seen *seen, const struct ql_error_block *block, uint64_t previous)
{
    bool is_past_previous = !previous || ql_step_read(seen, previous) & (QL_STEP_HAS_NEXT | QL_STEP_IS_LAST);
    return !block->step || (is_past_previous && ql_step_take(seen, block->step, block->rank));
}

/* Ranks that fail at one place often print different numbers in the message, but their stacks can still merge. */
static void advance_step(struct ql_seen *seen, struct ql_error_block *block, const struct ql_line *line,
                         struct author author, bool states_error)
{
    struct ql_reading *reading = line->reading;
    uint64_t exact =
        reading->severity.level >= QL_ERROR ? hash_report_line(0, reading, author) : text_hash(reading, author);
    block->text = ql_hash_number(block->text, states_error ? ql_shape(reading).hash : exact);
    block->step = is_whole(line) ? ql_step_of(seen, block->text, author.id) : 0;
    block->may_be_complete = reading->severity.may_end_report;
    if (states_error) {
        block->numbers = ql_hash_span(block->numbers, ql_message_text(reading));
        block->numbers_step = ql_step_of(seen, block->text ^ block->numbers, author.id);
    }
}

bool ql_merge_holds(struct ql_merger *merger, struct ql_context *context, const struct ql_history *history,
                    const struct ql_line *line, struct ql_pending *pending)
{
    struct author author = author_of(merger, context, line->reading);
    struct ql_severity *severity = &line->reading->severity;
    struct ql_error_block *block = continued_block(merger, context, author.id, severity, pending);
    if (block && severity->place == QL_BEGINS_REPORT) {
        if (ql_merge_rule_for(context, history, line)) {
            block->text = context->merging.group;
            block->step = 0;
            block->is_report = true;
        } else {
            show_block(merger, context->merging.table(), block, pending);
            end_block(merger, context, block, pending);
            block = NULL;
        }
    }
    if (!block && author.id && severity->level >= QL_ERROR && severity->place != QL_CONTINUES_REPORT)
        block = begin_block(merger, context, history, line, author);
    if (!block)
        return false;
    block->idle_lines = 0;
    block->last_ms = context->now_ms;
    if (block->state == QL_BLOCK_IS_IGNORED)
        return false;
    struct ql_seen *seen = context->merging.table();
    uint64_t previous = block->step;
    /* A line that is not whole may have any length, so it gets no step and is never held. */
    bool is_step = author.text.length || !is_whole(line);
    bool states_error = previous && block->is_report && severity->may_end_report && is_whole(line);
    if (is_step)
        advance_step(seen, block, line, author, states_error);
    /* The later lines of an error's message are unmarked, but come in the same write. */
    block->write_continues = context->writes_whole_messages && line->input && line->input->rest.length;
    if (block->state == QL_BLOCK_IS_HELD && is_step && diverges_from_shown(seen, block, previous))
        show_block(merger, seen, block, pending);
    bool is_held = block->state == QL_BLOCK_IS_HELD;
    if (is_held) {
        QL_ASSERT(block->step && !line->is_trial);
        struct ql_pending_line *held = ql_pending_add(pending, line);
        held->states_error = states_error || (!is_step && block->numbers);
        held->held_by = block;
        held->step = block->step;
        block->held_count++;
        merger->held_count++;
    } else {
        ql_step_take(seen, block->numbers_step, block->rank);
        take_step(seen, block, previous, block->step);
    }
    bool more_may_follow = context->merging.authors != QL_THIS_RANK || (line->input && line->input->rest.length);
    bool awaits_report = is_held && !block->is_report && more_may_follow;
    if (!block->write_continues && !awaits_report &&
        (severity->place == QL_OUTSIDE_REPORT || severity->level < QL_ERROR))
        end_block(merger, context, block, pending);
    return is_held;
}

void ql_merge_show_held(struct ql_merger *merger, struct ql_context *context, struct ql_pending *pending)
{
    for (size_t i = 0; i < merger->block_count; i++)
        if (merger->blocks[i].held_count)
            show_block(merger, context->merging.table(), &merger->blocks[i], pending);
}

void ql_merge_flush(struct ql_merger *merger, struct ql_context *context, bool is_last_chance,
                    struct ql_pending *pending)
{
    for (size_t i = 0; i < merger->block_count; i++)
        decide_block(merger, context, &merger->blocks[i], is_last_chance, pending);
}
