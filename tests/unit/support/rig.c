#include "unit/support/rig.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"

static ql_limit_cell *find_limit(struct ql_context *context, const struct ql_limit_request *request)
{
    uint64_t key = ql_hash_number(request->rule->identity, request->key);
    return ql_limit_find(((struct rig *)context)->limits, RIG_LIMIT_ENTRIES, key, ql_limit_time(context));
}

static enum ql_allowance ask_limit(struct ql_context *context, const struct ql_limit_request *request)
{
    return ql_limit_ask(find_limit(context, request), request->rule->rule, ql_limit_time(context), request->is_trial);
}

static ql_span origin(struct ql_context *context)
{
    struct rig *rig = (struct rig *)context;
    rig->origin_questions++;
    return ql_span_of(rig->origin);
}

static void show(struct rig *rig, ql_span bytes)
{
    rig->is_blocked |= bytes.length > rig->room;
    rig->room -= ql_min(rig->room, bytes.length);
    rig->writes += bytes.length > 0;
    buffer_add(&rig->shown, bytes);
}

static bool write_file(struct rig *rig, const struct ql_live_rule *live, ql_span bytes)
{
    if (!live)
        abort();
    if (!rig->files_fail)
        buffer_add(&rig->filed, bytes);
    return !rig->files_fail;
}

static void count_retirement(struct rig *rig, const struct ql_verdict *verdict)
{
    rig->retirements += verdict->retired && !atomic_exchange(&verdict->retired->retirement_reported, true);
}

static void deliver(struct rig *rig, struct ql_line *line, struct ql_verdict *verdict)
{
    ql_span spared = ql_span_first(line->bytes, line->kept_bytes);
    if (verdict->fate == QL_MOVE && !write_file(rig, verdict->rule, line->bytes))
        verdict->fate = QL_SHOW;
    if (line->kept_bytes_file && !write_file(rig, line->kept_bytes_file, spared))
        line->kept_bytes_file = NULL;
    if (verdict->fate == QL_HIDE)
        buffer_add(&rig->hidden_text, ql_span_from(line->bytes, line->kept_bytes));
    if (line->preparation && line->preparation->merged.needs_note)
        buffer_print(&rig->notes, "%u=%u ", line->preparation->merged.rank, line->preparation->merged.shown_by);
    if (line->needs_new_line && verdict->fate == QL_SHOW)
        show(rig, QL_SPAN("\n"));
    buffer_add(&rig->restored, line->restored);
    if (verdict->fate == QL_SHOW)
        show(rig, line->restored);
    if (!line->kept_bytes_file)
        show(rig, verdict->fate == QL_SHOW ? line->bytes : spared);
    for (unsigned i = 0; i < verdict->copy_count; i++)
        write_file(rig, verdict->copies[i], line->bytes);
}

static struct ql_verdict *next_verdict(struct rig *rig, struct ql_request *request, struct ql_line *line)
{
    if (rig->avoids_fast_path) {
        rig->filter->cache = (struct ql_decision_cache){0};
        rig->filter->preparer.cache = (struct ql_reading_cache){0};
    }
    struct ql_verdict *verdict =
        rig->avoids_fast_path ? NULL : ql_next_plain_line(rig->filter, &rig->context, &request->input, line);
    rig->plain_lines += verdict != NULL;
    if (verdict || !ql_next_line(rig->filter, &rig->context, request, line))
        return verdict;
    line->has_controls |= rig->avoids_fast_path;
    return ql_judge_line(rig->filter, &rig->context, line);
}

static void pass_lines(struct rig *rig, struct ql_request *request)
{
    struct ql_line line;
    for (struct ql_verdict *verdict;
         (request->flush || !rig->is_blocked) && (verdict = next_verdict(rig, request, &line));) {
        if (line.has_own_verdict) {
            buffer_add(&rig->judged, line.subject.text);
            buffer_add(&rig->judged, QL_SPAN("|"));
            rig->hidden += verdict->fate == QL_HIDE;
            count_retirement(rig, verdict);
        }
        deliver(rig, &line, verdict);
        show(rig, ql_line_delivered(rig->filter, &line));
    }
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
    rig->filter = must_allocate(sizeof *rig->filter);
    rig->room = SIZE_MAX;
    rig->context = (struct ql_context){.engine = rig->engine,
                                       .scratch = must_allocate(sizeof(struct ql_judge_scratch)),
                                       .stream = QL_STDERR,
                                       .thread_name = QL_SPAN("main"),
                                       .ask_limit = ask_limit,
                                       .find_limit = find_limit,
                                       .origin = origin};
    if (rig->engine->first_thin)
        rig->context.screen = must_allocate(sizeof(struct ql_screen));
    return rig;
}

static struct ql_seen seen;

static struct ql_seen *seen_table(void)
{
    return &seen;
}

void rig_join_ranks(struct rig *rig, struct ql_merging merging)
{
    rig->context.merging = merging;
    rig->context.merging.table = seen_table;
}

void rig_forget_ranks(void)
{
    seen.generation += 2;
}

struct rig *rig_open(const char *rules)
{
    return rig_on(parse_string(rules), (struct ql_process_facts){0});
}

void rig_close(struct rig *rig)
{
    ql_filter_reset(rig->filter);
    free(rig->context.screen);
    buffer_release(&rig->hidden_text);
    buffer_release(&rig->restored);
    buffer_release(&rig->notes);
    ql_match_scratch_release(&rig->context.scratch->match);
    ql_engine_release(rig->engine);
    parsed_release(rig->parsed);
    buffer_release(&rig->shown);
    buffer_release(&rig->filed);
    buffer_release(&rig->judged);
    buffer_release(&rig->answer);
    free(rig->context.scratch);
    free(rig->filter);
    free(rig);
}

static void judge_copy(struct rig *rig, struct ql_line line)
{
    char *copy = exact_copy(line.subject.text);
    line.subject.text.bytes = copy;
    ql_judge(QL_UNKNOWN_DECISION, &rig->context, &rig->filter->history, &line, &rig->verdict);
    count_retirement(rig, &rig->verdict);
    free(copy);
}

const char *rig_ask(struct rig *rig, struct ql_line line)
{
    static const char *const fates[] = {[QL_SHOW] = "show", [QL_HIDE] = "hide", [QL_MOVE] = "move"};
    const struct ql_verdict *verdict = &rig->verdict;
    judge_copy(rig, line);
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
    return rig_ask(rig, (struct ql_line){.subject.text = ql_span_of(line), .ends_line = true});
}

const char *rig_fates(struct rig *rig, const char *lines)
{
    buffer_release(&rig->answer);
    for (ql_span rest = ql_span_of(lines); rest.length;) {
        judge_copy(rig, (struct ql_line){.subject.text = ql_span_split(&rest, '\n'), .ends_line = true});
        const char *letters = rig->verdict.copy_count ? "CHM" : "SHM";
        buffer_add(&rig->answer, (ql_span){letters + rig->verdict.fate, 1});
    }
    return buffer_string(&rig->answer);
}

size_t rig_feed(struct rig *rig, ql_span bytes, bool is_torn)
{
    char *copy = exact_copy(bytes);
    struct ql_request request = {.input = {{copy, bytes.length}, .continues = is_torn}};
    pass_lines(rig, &request);
    free(copy);
    return bytes.length - request.input.rest.length;
}

void rig_write(struct rig *rig, const char *text)
{
    if (rig_feed(rig, ql_span_of(text), false) != strlen(text))
        abort();
}

void rig_release(struct rig *rig, enum ql_urgency urgency)
{
    pass_lines(rig, &(struct ql_request){.flush = urgency});
}
