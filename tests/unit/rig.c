#include "unit/rig.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"

static ql_limit_cell *limit_cell(struct ql_speaker *speaker, struct ql_live_rule *live, uint64_t key)
{
    struct rig *rig = (struct rig *)speaker;
    if (!rig->limits_are_used_up)
        return ql_limit_find(rig->limits, RIG_LIMIT_ENTRIES, ql_hash_number(live->identity, key), speaker->now_ms);
    rig->used_up = 0;
    for (uint32_t i = 0; i < (live->rule->action == QL_EVERY ? 1 : live->rule->amount); i++)
        ql_limit_take(&rig->used_up, live->rule, speaker->now_ms);
    return &rig->used_up;
}

static ql_span origin(struct ql_speaker *speaker)
{
    struct rig *rig = (struct rig *)speaker;
    rig->origin_questions++;
    return ql_span_of(rig->origin);
}

static void retired(struct ql_speaker *speaker, const struct ql_live_rule *live)
{
    (void)live;
    ((struct rig *)speaker)->retirements++;
}

static size_t show(struct ql_outlet *outlet, ql_span bytes)
{
    struct rig *rig = (struct rig *)outlet;
    if (bytes.length > rig->room) {
        outlet->is_blocked = true;
        if (bytes.length > QL_HELD_BYTES)
            bytes.length = rig->room;
    }
    rig->room -= ql_min(rig->room, bytes.length);
    rig->writes++;
    buffer_add(&rig->shown, bytes);
    return bytes.length;
}

static bool write_file(struct ql_outlet *outlet, struct ql_live_rule *live, ql_span bytes)
{
    struct rig *rig = (struct rig *)outlet;
    if (!live)
        abort();
    if (!rig->files_fail)
        buffer_add(&rig->filed, bytes);
    return !rig->files_fail;
}

static void decided(struct ql_outlet *outlet, struct ql_verdict *verdict)
{
    ((struct rig *)outlet)->hidden += verdict->fate == QL_HIDE;
}

static void preview(struct ql_outlet *outlet, const struct ql_unit *unit)
{
    struct rig *rig = (struct rig *)outlet;
    buffer_add(&rig->judged, unit->visible);
    buffer_add(&rig->judged, QL_SPAN("|"));
}

struct rig *rig_on(struct parsed *parsed, struct ql_process_facts facts)
{
    struct rig *rig = must_allocate(sizeof *rig);
    facts.program = facts.program.bytes ? facts.program : QL_SPAN("python3");
    rig->parsed = parsed;
    rig->engine = parsed->set.problems ? NULL : ql_engine_build(&parsed->set, &facts);
    if (!rig->engine) {
        (void)fprintf(stderr, "the test's rules cannot be used: %s\n", first_problem(parsed));
        abort();
    }
    rig->lines = must_allocate(sizeof *rig->lines);
    rig->room = SIZE_MAX;
    rig->outlet = (struct ql_outlet){
        .speaker = {.engine = rig->engine,
                    .scratch = must_allocate(sizeof(struct ql_judge_scratch)),
                    .stream = QL_STDERR,
                    .thread_name = QL_SPAN("main"),
                    .limit_cell = limit_cell,
                    .origin = origin,
                    .retired = retired},
        .visible_buffer = must_allocate(QL_HELD_BYTES),
        .show = show,
        .write_file = write_file,
        .decided = decided,
        .preview = preview,
    };
    return rig;
}

struct rig *rig_open(const char *rules)
{
    return rig_on(parse_string(rules), (struct ql_process_facts){0});
}

void rig_close(struct rig *rig)
{
    ql_match_scratch_release(&rig->outlet.speaker.scratch->match);
    ql_engine_release(rig->engine);
    parsed_release(rig->parsed);
    buffer_release(&rig->shown);
    buffer_release(&rig->filed);
    buffer_release(&rig->judged);
    buffer_release(&rig->answer);
    free(rig->outlet.speaker.scratch);
    free(rig->outlet.visible_buffer);
    free(rig->lines);
    free(rig);
}

static void judge_copy(struct rig *rig, struct ql_question question)
{
    char *copy = exact_copy(question.subject.text);
    question.subject.text.bytes = copy;
    ql_judge(&rig->outlet.speaker, &rig->lines->history, &question, &rig->verdict);
    free(copy);
}

const char *rig_ask(struct rig *rig, struct ql_question question)
{
    static const char *const fates[] = {[QL_SHOW] = "show", [QL_HIDE] = "hide", [QL_MOVE] = "move"};
    const struct ql_verdict *verdict = &rig->verdict;
    judge_copy(rig, question);
    rig->answer.length = 0;
    buffer_add(&rig->answer, ql_span_of(fates[verdict->fate]));
    if (verdict->rule)
        buffer_print(&rig->answer, " %.*s", QL_SPAN_ARGS(verdict->rule->rule->name));
    for (unsigned i = 0; i < verdict->copy_count; i++)
        buffer_print(&rig->answer, " +%.*s", QL_SPAN_ARGS(verdict->copies[i]->rule->name));
    return buffer_string(&rig->answer);
}

const char *rig_judge(struct rig *rig, const char *line)
{
    return rig_ask(rig, (struct ql_question){.subject.text = ql_span_of(line), .ends_line = true});
}

const char *rig_fates(struct rig *rig, const char *lines)
{
    buffer_release(&rig->answer);
    for (ql_span rest = ql_span_of(lines); rest.length;) {
        judge_copy(rig, (struct ql_question){.subject.text = ql_span_split(&rest, '\n'), .ends_line = true});
        const char *letters = rig->verdict.copy_count ? "CHM" : "SHM";
        buffer_add(&rig->answer, (ql_span){letters + rig->verdict.fate, 1});
    }
    return buffer_string(&rig->answer);
}

size_t rig_feed(struct rig *rig, ql_span bytes, bool is_torn)
{
    char *copy = exact_copy(bytes);
    size_t taken = ql_lines_feed(rig->lines, &rig->outlet, (ql_span){copy, bytes.length}, is_torn);
    free(copy);
    return taken;
}

void rig_write(struct rig *rig, const char *text)
{
    if (rig_feed(rig, ql_span_of(text), false) != strlen(text))
        abort();
}

void rig_release(struct rig *rig, enum ql_release how)
{
    ql_lines_release(rig->lines, &rig->outlet, how);
}
