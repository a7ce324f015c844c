#include "filter/filter.h"

#include "line/visible.h"

static bool ends_in_newline(ql_span bytes)
{
    return bytes.length && bytes.bytes[bytes.length - 1] == '\n';
}

/* Whether the last line was whole, and left no line or colour open on the stream. A plain line keeps a filter idle. */
static bool is_idle(const struct ql_filter *filter)
{
    return QL_LIKELY(!filter->in_mid_line && !filter->line_is_on_stream && !filter->joiner.expects_reset);
}

/* Judges the line without changing any state. A line with no visible text shows. */
static struct ql_verdict trial_verdict(const struct ql_filter *filter, struct ql_context *context, struct ql_line line)
{
    context->scratch->trial = filter->history;
    struct ql_verdict verdict = {.fate = QL_SHOW};
    ql_read_visible_text(&line, context->scratch->visible_text);
    line.is_trial = true;
    if (line.subject.text.length)
        ql_judge(QL_UNKNOWN_DECISION, context, &context->scratch->trial, &line, &verdict);
    return verdict;
}

static enum ql_exposure exposure_of(struct ql_verdict verdict)
{
    if (verdict.fate == QL_MOVE && !ql_rule_is_wildcard(verdict.rule->rule))
        return QL_IS_REDIRECTED;
    return verdict.fate == QL_HIDE ? QL_IS_HIDDEN : QL_IS_SEEN;
}

/* The highest exposure that any part of the line, between seams, would get as a message of its own. */
__attribute__((noinline)) static enum ql_exposure
exposure_of_parts(const struct ql_filter *filter, struct ql_context *context, const struct ql_line *line)
{
    struct ql_line last = {ql_span_from(line->bytes, line->seam), .has_controls = true};
    enum ql_exposure exposure =
        ql_without_line_ends(last.bytes).length ? exposure_of(trial_verdict(filter, context, last)) : QL_IS_HIDDEN;
    return exposure > line->before_seam ? exposure : line->before_seam;
}

/* Whether judging the line now would put it, or a part of it, where somebody may be watching. */
static bool would_be_seen(const struct ql_filter *filter, struct ql_context *context, const struct ql_line *line)
{
    struct ql_verdict verdict = trial_verdict(filter, context, *line);
    if (line->seam && exposure_of_parts(filter, context, line) > exposure_of(verdict))
        return true;
    /* A named file may have other writers, so it gets whole lines only. */
    if (verdict.fate == QL_MOVE)
        return !verdict.rule->rule->target.length;
    return verdict.fate == QL_SHOW || verdict.kept_length;
}

bool ql_filter_would_drop(const struct ql_filter *filter, struct ql_context *context, ql_span bytes)
{
    struct ql_verdict verdict =
        trial_verdict(filter, context, (struct ql_line){ql_span_first(bytes, QL_HELD_BYTES), .has_controls = true});
    return ql_is_dropped(&verdict);
}

bool ql_filter_has_text(const struct ql_filter *filter, const struct ql_context *context, enum ql_urgency urgency)
{
    return filter->joiner.held_length || (urgency == QL_FLUSH_AS_PROMPT && filter->unseen_prompt_length) ||
           ql_preparer_has_text(&filter->preparer, context, urgency);
}

__attribute__((noinline)) static bool next_flushed_line(struct ql_filter *filter, struct ql_context *context,
                                                        enum ql_urgency urgency, struct ql_line *line)
{
    if (urgency == QL_FLUSH_AS_PROMPT && filter->unseen_prompt_length) {
        *line =
            (struct ql_line){{filter->unseen_prompt, filter->unseen_prompt_length}, QL_UNJUDGED, .has_controls = true};
        filter->unseen_prompt_length = 0;
        return true;
    }
    *line = ql_held_line(&filter->joiner);
    line->is_prompt = urgency == QL_FLUSH_AS_PROMPT;
    line->part = urgency == QL_FLUSH_UNJUDGED ? QL_UNJUDGED : QL_WHOLE_LINE;
    if (!line->bytes.length ||
        (urgency < QL_FLUSH_NOW && !filter->shows_next_line && !would_be_seen(filter, context, line)))
        return false;
    filter->joiner.held_length = 0;
    return true;
}

static bool next_joined_line(struct ql_filter *filter, struct ql_context *context, struct ql_request *request,
                             struct ql_line *line)
{
    request->input.holds_return = context->may_be_data && context->screen;
    if (!ql_join(&filter->joiner, context->engine->prefilter.scanner, &request->input, line) &&
        !(request->flush > QL_FLUSH_DUE_FRAMES && next_flushed_line(filter, context, request->flush, line)))
        return false;
    line->part = filter->shows_next_line ? QL_UNJUDGED : line->part;
    filter->shows_next_line = false;
    line->input = &request->input;
    request->input.line_count++;
    if (context->was_judged && line->part != QL_LONG_REST)
        context->is_forwarded = context->was_judged(line->bytes);
    return true;
}

static bool find_prepared_line(struct ql_filter *filter, struct ql_context *context, struct ql_request *request,
                               struct ql_line *line)
{
    struct ql_preparer *preparer = &filter->preparer;
    while (!ql_take_prepared(preparer, context, &filter->history, line)) {
        /* The partial line may be the start of data, so held frames must go out before it. */
        bool flushes_first =
            request->flush == QL_FLUSH_UNJUDGED && !request->has_flushed && !request->input.rest.length;
        if (!flushes_first && next_joined_line(filter, context, request, line)) {
            if (line->part == QL_LONG_START && ql_preparer_may_copy(preparer, context))
                ql_shorten_long_start(&filter->joiner, &request->input, line);
            if (!ql_prepare(preparer, context, &filter->history, line))
                return true;
            continue;
        }
        /* Nothing may come between the fragments of a long line. */
        if (!request->flush || request->has_flushed || (filter->joiner.in_long_line && request->flush < QL_FLUSH_NOW))
            return false;
        request->has_flushed = true;
        ql_prepare_flush(preparer, context, &filter->history, request->flush);
    }
    return true;
}

__attribute__((noinline)) static bool next_prepared_line(struct ql_filter *filter, struct ql_context *context,
                                                         struct ql_request *request, struct ql_line *line)
{
    struct ql_preparer *preparer = &filter->preparer;
    if (!find_prepared_line(filter, context, request, line))
        return false;
    ql_finish_preparing(preparer, context, line);
    line->input = ql_preparer_has_lines(preparer) ? NULL : &request->input;
    line->needs_new_line = (line->needs_new_line || preparer->preparation.is_frame) && filter->line_is_on_stream;
    return true;
}

static bool prepares_lines(const struct ql_filter *filter, const struct ql_context *context)
{
    return context->engine->prepares_lines || filter->preparer.is_used;
}

bool ql_next_line(struct ql_filter *filter, struct ql_context *context, struct ql_request *request,
                  struct ql_line *line)
{
    return (prepares_lines(filter, context) ? next_prepared_line : next_joined_line)(filter, context, request, line);
}

/* A newline or cursor move with no text of its own goes with the text that it follows. */
static bool only_ends_earlier_text(const struct ql_filter *filter, const struct ql_line *line)
{
    return !line->subject.text.length &&
           (filter->in_mid_line || (filter->line_is_on_stream && !filter->history.has_open_block));
}

/* The newline must end both the stream's open line and the moved text that followed that line. */
static void end_line_on_stream(struct ql_filter *filter)
{
    struct ql_live_rule *moved_by = filter->last.fate == QL_MOVE && filter->in_mid_line ? filter->last.rule : NULL;
    filter->last = (struct ql_verdict){.fate = QL_SHOW, .copy_count = moved_by != NULL, .copies = {moved_by}};
}

static void find_kept_start(const struct ql_context *context, const struct ql_verdict *verdict, struct ql_line *line)
{
    if (verdict->fate == QL_HIDE && verdict->kept_length) {
        bool is_split = !context->is_forwarded && !context->exempt_from_wildcards && !context->engine->split_also_shows;
        line->kept_bytes = ql_raw_offset(line->bytes, verdict->kept_length);
        line->kept_bytes_file = is_split ? context->engine->split : NULL;
    } else if (line->has_controls && line->ends_line && !ql_rule_is_wildcard(verdict->rule->rule)) {
        line->kept_bytes = ql_leading_erasure_length(line->bytes);
    }
}

static void show_if_in_doubt(struct ql_filter *filter, const struct ql_context *context, struct ql_line *line,
                             enum ql_exposure of_parts)
{
    line->is_in_doubt =
        filter->last.fate != QL_SHOW &&
        (of_parts > exposure_of(filter->last) || (context->was_in_doubt && context->was_in_doubt(line->subject.text)));
    if (line->is_in_doubt)
        ql_override_to_show(context, &filter->history, &filter->last);
}

static inline void judge(struct ql_filter *filter, struct ql_context *context, const struct ql_line *line)
{
    if (filter->history.has_open_block && (context->has_labels || context->is_saved_log))
        ql_switch_to_rank(&filter->history, filter->interrupted, ql_labels_of(line->subject.text));
    ql_judge_cached(&filter->cache, context, &filter->history, line, &filter->last);
}

bool ql_filter_ignores(const struct ql_filter *filter, struct ql_context *context, ql_span bytes)
{
    struct ql_engine *engine = context->engine;
    ql_span text = ql_span_first(bytes, bytes.length - 1);
    /* If a rule took the last line, this line is probably part of a flood, and would be prefiltered twice. */
    if (filter->last.rule || !is_idle(filter) || ql_is_in_mid_line(&filter->joiner) || filter->history.has_open_block ||
        engine->needs_level || prepares_lines(filter, context) || !ends_in_newline(bytes) ||
        bytes.length > QL_MATCHED_BYTES || engine->prefilter.scanner->find_control(bytes) != text.length)
        return false;
    struct ql_screening screening = ql_prefilter_screen(&engine->prefilter, text, context->scratch->candidates);
    if (screening.anchor_hits && !screening.has_candidates)
        ql_prefilter_learn(&engine->prefilter, text, &context->scratch->misfires);
    return !screening.has_candidates;
}

struct ql_live_rule *ql_filter_drop_cached(struct ql_filter *filter, const struct ql_context *context, ql_span bytes)
{
    const struct ql_cached_decision *cached =
        ql_find_cached_decision(&filter->cache, (ql_span){bytes.bytes, bytes.length - 1});
    if (!cached || !QL_LIKELY(cached->is_only_dropped && ends_in_newline(bytes) && is_idle(filter) &&
                              !ql_is_in_mid_line(&filter->joiner) && !filter->preparer.is_used &&
                              ql_text_alone_decides(context, &filter->history)))
        return NULL;
    ql_verdict_clear(&filter->last);
    filter->last.fate = QL_HIDE;
    return filter->last.rule = cached->decision.rule;
}

/* Whether plain text would simply be the next line, or join the partial line. */
static bool takes_plain_text(const struct ql_filter *filter, const struct ql_context *context)
{
    return is_idle(filter) && !filter->joiner.in_long_line && !context->was_judged &&
           !(filter->preparer.is_used && ql_preparer_has_lines(&filter->preparer));
}

bool ql_filter_hold_fragment(struct ql_filter *filter, const struct ql_context *context, ql_span bytes)
{
    struct ql_joiner *joiner = &filter->joiner;
    if (!takes_plain_text(filter, context) || (joiner->held_length && joiner->held_has_controls) ||
        joiner->held_length + bytes.length > QL_MATCHED_BYTES ||
        context->engine->prefilter.scanner->find_control(bytes) != bytes.length)
        return false;
    ql_joiner_hold(joiner, bytes, false);
    return true;
}

struct ql_verdict *ql_next_plain_line(struct ql_filter *filter, struct ql_context *context, struct ql_input *input,
                                      struct ql_line *line)
{
    const struct ql_engine *engine = context->engine;
    struct ql_joiner *joiner = &filter->joiner;
    bool is_prepared = prepares_lines(filter, context);
    if (!input->rest.length || !takes_plain_text(filter, context))
        return NULL;
    size_t length = engine->prefilter.scanner->find_control(ql_span_first(input->rest, QL_MATCHED_BYTES));
    if (length == input->rest.length && !input->follows_return && !input->draws_display &&
        ql_filter_hold_fragment(filter, context, input->rest))
        input->rest = ql_span_from(input->rest, length);
    if (ql_span_at(input->rest, length) != '\n')
        return NULL;
    ql_span bytes = {input->rest.bytes, length + 1};
    if (joiner->held_length) {
        if (joiner->held_has_controls || joiner->seam || joiner->held_length + length >= QL_MATCHED_BYTES)
            return NULL;
        ql_joiner_hold(joiner, bytes, false);
        bytes = (ql_span){joiner->held, joiner->held_length};
        joiner->held_length = 0;
    }
    *line = (struct ql_line){bytes, .input = input, .subject.text = {bytes.bytes, bytes.length - 1}, .ends_line = true,
                             .has_own_verdict = true};
    input->rest = ql_span_from(input->rest, length + 1);
    input->follows_return = false;
    input->line_count++;
    if (is_prepared && ql_prepare(&filter->preparer, context, &filter->history, line))
        return NULL;
    if (is_prepared)
        ql_finish_preparing(&filter->preparer, context, line);
    judge(filter, context, line);
    if (context->was_in_doubt)
        show_if_in_doubt(filter, context, line, QL_IS_HIDDEN);
    if (filter->last.kept_length)
        find_kept_start(context, &filter->last, line);
    ql_track_verdict(&filter->preparer, line, &filter->last);
    return &filter->last;
}

struct ql_verdict *ql_judge_line(struct ql_filter *filter, struct ql_context *context, struct ql_line *line)
{
    struct ql_verdict *verdict = &filter->last;
    if (line->part == QL_UNJUDGED)
        *verdict = (struct ql_verdict){.fate = QL_SHOW};
    if (line->part != QL_WHOLE_LINE && line->part != QL_LONG_START)
        return verdict;
    enum ql_exposure of_parts = line->seam ? exposure_of_parts(filter, context, line) : QL_IS_HIDDEN;
    if (!line->reading || line->seam)
        ql_read_visible_text(line, context->scratch->visible_text);
    line->has_own_verdict = !only_ends_earlier_text(filter, line);
    if (line->has_own_verdict)
        judge(filter, context, line);
    else if (filter->line_is_on_stream && verdict->fate != QL_SHOW)
        end_line_on_stream(filter);
    show_if_in_doubt(filter, context, line, of_parts);
    if (line->has_own_verdict && verdict->fate != QL_SHOW)
        find_kept_start(context, verdict, line);
    if (line->has_own_verdict)
        ql_track_verdict(&filter->preparer, line, &filter->last);
    return verdict;
}

/* Returns whether the stream needs a colour reset that was hidden. */
static bool track_colour(struct ql_filter *filter, ql_span bytes, bool has_shown)
{
    enum ql_colour_change change = ql_last_colour_change(bytes);
    bool owes_reset = change == QL_COLOUR_RESET && filter->stream_is_coloured && !has_shown;
    filter->joiner.expects_reset = change == QL_COLOUR_SET && ends_in_newline(bytes);
    if (change == QL_COLOUR_RESET || (change == QL_COLOUR_SET && has_shown))
        filter->stream_is_coloured = change == QL_COLOUR_SET;
    return owes_reset;
}

/* A long line is not held, so a colour code may be split between two fragments. */
static bool track_split_colour(struct ql_filter *filter, ql_span bytes, bool has_shown)
{
    char buffer[2 * QL_ESCAPE_BYTES];
    struct ql_text seam = QL_TEXT(buffer);
    ql_text_add(&seam, (ql_span){filter->split_escape, filter->split_escape_length});
    ql_text_add(&seam, bytes);
    bool owes_reset = filter->split_escape_length && track_colour(filter, ql_text_span(&seam), has_shown);
    if (!filter->split_escape_length || seam.overflowed)
        owes_reset |= track_colour(filter, bytes, has_shown);
    ql_span end = seam.overflowed ? bytes : ql_text_span(&seam);
    end = ql_span_from(end, end.length - ql_min(end.length, QL_ESCAPE_BYTES));
    while ((end = ql_span_from(end, ql_span_find_byte(end, QL_ESCAPE))).length && ql_escape_length(end))
        end = ql_span_from(end, 1);
    filter->split_escape_length = ends_in_newline(end) ? 0 : (uint8_t)end.length;
    memcpy(filter->split_escape, end.bytes, end.length);
    return owes_reset;
}

static void remember_unseen_prompt(struct ql_filter *filter, ql_span bytes)
{
    const struct ql_verdict *verdict = &filter->last;
    if (verdict->fate == QL_SHOW || !ql_rule_is_wildcard(verdict->rule->rule)) {
        filter->unseen_prompt_length = 0;
        return;
    }
    if (bytes.bytes[0] == '\r' || bytes.length > QL_PROMPT_BYTES - filter->unseen_prompt_length)
        filter->unseen_prompt_length = 0;
    bytes = ql_span_from(bytes, bytes.length - ql_min(bytes.length, QL_PROMPT_BYTES));
    memcpy(filter->unseen_prompt + filter->unseen_prompt_length, bytes.bytes, bytes.length);
    filter->unseen_prompt_length += bytes.length;
}

__attribute__((noinline)) static bool track_any_line(struct ql_filter *filter, const struct ql_line *line)
{
    bool has_shown = filter->last.fate == QL_SHOW;
    bool is_long = line->part == QL_LONG_START || line->part == QL_LONG_REST;
    ql_span judged = line->bytes;
    if (line->kept_bytes && filter->last.kept_length) {
        judged = ql_span_from(judged, line->kept_bytes);
        filter->line_is_on_stream |= !line->kept_bytes_file;
        if (!line->kept_bytes_file)
            track_colour(filter, ql_span_first(line->bytes, line->kept_bytes), true);
    }
    bool owes_reset = (is_long ? track_split_colour : track_colour)(filter, judged, has_shown);
    if (line->part == QL_TRAILING_RESET)
        return owes_reset;
    bool has_text = line->part != QL_WHOLE_LINE || line->subject.text.length;
    filter->in_mid_line = !ends_in_newline(line->bytes);
    if (has_shown)
        filter->line_is_on_stream = filter->in_mid_line && (has_text || filter->line_is_on_stream);
    if (!filter->in_mid_line)
        filter->unseen_prompt_length = 0;
    else if (!is_long)
        remember_unseen_prompt(filter, line->bytes);
    return owes_reset;
}

ql_span ql_line_delivered(struct ql_filter *filter, const struct ql_line *line)
{
    bool is_plain = !line->has_controls && line->ends_line && !line->kept_bytes && is_idle(filter);
    return !is_plain && track_any_line(filter, line) ? QL_SPAN("\x1b[0m") : QL_SPAN("");
}

void ql_filter_show_next_line(struct ql_filter *filter)
{
    filter->shows_next_line = filter->in_mid_line = true;
}

void ql_filter_interrupt(struct ql_filter *filter, struct ql_context *context)
{
    struct ql_line held = ql_held_line(&filter->joiner);
    if (held.bytes.length)
        filter->joiner.before_seam = context->engine ? exposure_of_parts(filter, context, &held) : QL_IS_SEEN;
    filter->joiner.seam = filter->joiner.held_length;
    filter->joiner.in_long_line &= filter->last.fate != QL_HIDE;
}

void ql_filter_carry_over(struct ql_filter *filter, const struct ql_engine *engine)
{
    struct ql_verdict *last = &filter->last;
    unsigned copies_left = 0;
    for (unsigned i = 0; i < last->copy_count; i++)
        copies_left += (last->copies[copies_left] = ql_engine_find(engine, last->copies[i]->identity)) != NULL;
    last->copy_count = (uint8_t)copies_left;
    if (last->rule && !(last->rule = ql_engine_find(engine, last->rule->identity)))
        last->fate = QL_SHOW;
    filter->cache = (struct ql_decision_cache){0};
    ql_history_carry_over(&filter->history, engine);
}

void ql_filter_reset(struct ql_filter *filter)
{
    memset(filter, 0, offsetof(struct ql_filter, unseen_prompt));
    memset(&filter->joiner, 0, offsetof(struct ql_joiner, held));
    ql_preparer_reset(&filter->preparer);
}
