#include "engine/settle.h"

#include "engine/visible.h"

static bool ends_line(ql_span bytes)
{
    return bytes.length && bytes.bytes[bytes.length - 1] == '\n';
}

static struct ql_question question_about(const struct ql_outlet *outlet, struct ql_raw_unit unit)
{
    struct ql_question question = {.ends_line = ends_line(unit.bytes), .is_prompt = unit.is_prompt};
    ql_span text = {unit.bytes.bytes, unit.bytes.length - question.ends_line};
    if (unit.has_controls)
        text = ql_visible_text(unit.bytes, outlet->visible_buffer);
    question.subject = (struct ql_subject){ql_span_first(text, QL_MATCHED_BYTES), text.length > QL_MATCHED_BYTES};
    return question;
}

/* Sends bytes where the last verdict says. Returns how many were taken. */
static size_t deliver(struct ql_lines *lines, struct ql_outlet *outlet, ql_span bytes)
{
    struct ql_verdict *verdict = &lines->last;
    if (verdict->fate == QL_MOVE && !outlet->write_file(outlet, verdict->rule, bytes))
        verdict->fate = QL_SHOW;
    if (verdict->fate == QL_SHOW)
        bytes.length = outlet->show(outlet, bytes);
    for (unsigned i = 0; bytes.length && i < verdict->copy_count; i++)
        outlet->write_file(outlet, verdict->copies[i], bytes);
    return bytes.length;
}

static void track_colour(struct ql_lines *lines, struct ql_outlet *outlet, ql_span bytes, bool was_shown)
{
    enum ql_colour_change change = ql_last_colour_change(bytes);
    lines->last_left_colour_on = change == QL_COLOUR_SET;
    if (change == QL_COLOUR_RESET && lines->stream_is_coloured && !was_shown)
        outlet->show(outlet, QL_SPAN("\x1b[0m"));
    if (change == QL_COLOUR_RESET || (change == QL_COLOUR_SET && was_shown))
        lines->stream_is_coloured = change == QL_COLOUR_SET;
}

/* glog resets its colour after the newline. That reset belongs to the line before, and goes where that went. */
static ql_span settle_trailing_reset(struct ql_lines *lines, struct ql_outlet *outlet, ql_span bytes)
{
    size_t length = lines->last_left_colour_on && !lines->in_mid_line ? ql_leading_reset_length(bytes) : 0;
    if (length) {
        deliver(lines, outlet, ql_span_first(bytes, length));
        track_colour(lines, outlet, ql_span_first(bytes, length), lines->last.fate == QL_SHOW);
    }
    return ql_span_from(bytes, length);
}

/* Delivers what stands before a cut, as a line that no rule took. Returns its length. */
static size_t spare_before_cut(struct ql_lines *lines, struct ql_outlet *outlet, ql_span bytes)
{
    const struct ql_speaker *speaker = &outlet->speaker;
    ql_span spared = ql_span_first(bytes, ql_raw_offset(bytes, lines->last.spared_length));
    struct ql_live_rule *split = speaker->passes_on || speaker->spared_by_wildcards ? NULL : speaker->engine->split;
    if (!split || !outlet->write_file(outlet, split, spared)) {
        outlet->show(outlet, spared);
        track_colour(lines, outlet, spared, true);
        lines->line_is_on_stream = true;
    }
    for (unsigned i = 0; i < lines->last.copy_count; i++)
        outlet->write_file(outlet, lines->last.copies[i], spared);
    return spared.length;
}

/* Returns how much of the unit a cut spared and delivered. */
static size_t announce_verdict(struct ql_lines *lines, struct ql_outlet *outlet, ql_span bytes)
{
    struct ql_verdict *verdict = &lines->last;
    outlet->decided(outlet, verdict);
    return verdict->spared_length && verdict->fate == QL_HIDE ? spare_before_cut(lines, outlet, bytes) : 0;
}

static bool is_untouched(const struct ql_verdict *verdict)
{
    return !verdict->rule && !verdict->copy_count;
}

/* Returns as announce_verdict does. */
static size_t judge(struct ql_lines *lines, struct ql_outlet *outlet, ql_span bytes, const struct ql_question *question)
{
    if (outlet->preview)
        outlet->preview(outlet, &(struct ql_unit){bytes, question->subject.text, !lines->line_is_on_stream});
    ql_judge(&outlet->speaker, &lines->history, question, &lines->last);
    return is_untouched(&lines->last) ? 0 : announce_verdict(lines, outlet, bytes);
}

/* A newline or cursor move with no text of its own goes with the text that it follows. */
static bool only_ends_earlier_text(const struct ql_lines *lines, const struct ql_question *question)
{
    return !question->subject.text.length &&
           (lines->in_mid_line || (lines->line_is_on_stream && !lines->history.has_open_block));
}

static void remember_unseen_prompt(struct ql_lines *lines, ql_span bytes)
{
    const struct ql_verdict *verdict = &lines->last;
    if (verdict->fate == QL_SHOW || !ql_rule_is_wildcard(verdict->rule->rule)) {
        lines->unseen_prompt_length = 0;
        return;
    }
    if (bytes.bytes[0] == '\r' || bytes.length > QL_PROMPT_BYTES - lines->unseen_prompt_length)
        lines->unseen_prompt_length = 0;
    bytes = ql_span_from(bytes, bytes.length - ql_min(bytes.length, QL_PROMPT_BYTES));
    memcpy(lines->unseen_prompt + lines->unseen_prompt_length, bytes.bytes, bytes.length);
    lines->unseen_prompt_length += bytes.length;
}

static void note_end_of_unit(struct ql_lines *lines, ql_span bytes, bool has_text)
{
    lines->in_mid_line = !ends_line(bytes);
    if (lines->last.fate == QL_SHOW)
        lines->line_is_on_stream = lines->in_mid_line && (has_text || lines->line_is_on_stream);
    if (!lines->in_mid_line)
        lines->unseen_prompt_length = 0;
}

void ql_settle(struct ql_lines *lines, struct ql_outlet *outlet, struct ql_raw_unit unit)
{
    if (unit.has_controls && !(unit.bytes = settle_trailing_reset(lines, outlet, unit.bytes)).length)
        return;
    struct ql_question question = question_about(outlet, unit);
    ql_span bytes = unit.bytes;
    if (!only_ends_earlier_text(lines, &question)) {
        bytes = ql_span_from(bytes, judge(lines, outlet, bytes, &question));
    } else if (lines->line_is_on_stream && lines->last.fate != QL_SHOW) {
        if (lines->last.fate == QL_MOVE && lines->in_mid_line)
            outlet->write_file(outlet, lines->last.rule, bytes);
        lines->last = (struct ql_verdict){.fate = QL_SHOW};
    }
    deliver(lines, outlet, bytes);
    if (unit.has_controls)
        track_colour(lines, outlet, bytes, lines->last.fate == QL_SHOW);
    else
        lines->last_left_colour_on = false;
    note_end_of_unit(lines, unit.bytes, question.subject.text.length > 0);
    if (lines->in_mid_line)
        remember_unseen_prompt(lines, unit.bytes);
}

void ql_settle_plain(struct ql_lines *lines, struct ql_outlet *outlet, ql_span line)
{
    struct ql_question question = {.subject.text = {line.bytes, line.length - 1}, .ends_line = true};
    lines->last_left_colour_on = false;
    ql_judge(&outlet->speaker, &lines->history, &question, &lines->last);
    if (is_untouched(&lines->last))
        outlet->show(outlet, line);
    else
        deliver(lines, outlet, ql_span_from(line, announce_verdict(lines, outlet, line)));
}

bool ql_would_be_seen(const struct ql_lines *lines, struct ql_outlet *outlet, struct ql_raw_unit unit)
{
    struct ql_question question = question_about(outlet, unit);
    if (!question.subject.text.length)
        return true;
    struct ql_history history = lines->history;
    struct ql_verdict verdict;
    question.is_trial = true;
    ql_judge(&outlet->speaker, &history, &question, &verdict);
    /* A named file may have other writers, so it gets whole lines only. */
    return verdict.fate == QL_SHOW || verdict.spared_length ||
           (verdict.fate == QL_MOVE && !verdict.rule->rule->target.length);
}

size_t ql_settle_long_start(struct ql_lines *lines, struct ql_outlet *outlet, ql_span start)
{
    ql_span bytes = settle_trailing_reset(lines, outlet, start);
    struct ql_question question = question_about(outlet, (struct ql_raw_unit){bytes, .has_controls = true});
    question.subject.is_truncated = question.ends_line = true;
    size_t delivered = start.length - bytes.length + judge(lines, outlet, bytes, &question);
    lines->in_long_line = true;
    return delivered;
}

/* A long line is not held, so a colour code may lie across two of its pieces. */
static void track_colour_across_pieces(struct ql_lines *lines, struct ql_outlet *outlet, ql_span bytes)
{
    char buffer[2 * QL_ESCAPE_BYTES];
    struct ql_text seam = QL_TEXT(buffer);
    ql_text_add(&seam, (ql_span){lines->torn_escape, lines->torn_escape_length});
    ql_text_add(&seam, bytes);
    if (lines->torn_escape_length)
        track_colour(lines, outlet, ql_text_span(&seam), lines->last.fate == QL_SHOW);
    if (!lines->torn_escape_length || seam.overflowed)
        track_colour(lines, outlet, bytes, lines->last.fate == QL_SHOW);
    ql_span end = seam.overflowed ? bytes : ql_text_span(&seam);
    end = ql_span_from(end, end.length - ql_min(end.length, QL_ESCAPE_BYTES));
    while ((end = ql_span_from(end, ql_span_find_byte(end, QL_ESCAPE))).length && ql_escape_length(end))
        end = ql_span_from(end, 1);
    lines->torn_escape_length = ends_line(end) ? 0 : (uint8_t)end.length;
    memcpy(lines->torn_escape, end.bytes, end.length);
}

size_t ql_settle_long_rest(struct ql_lines *lines, struct ql_outlet *outlet, ql_span bytes)
{
    bytes.length = deliver(lines, outlet, bytes);
    track_colour_across_pieces(lines, outlet, bytes);
    note_end_of_unit(lines, bytes, true);
    lines->in_long_line = lines->in_mid_line;
    return bytes.length;
}
