#include "cli/explain.h"

#include <stdlib.h>

#include "cli/console.h"
#include "engine/lines.h"
#include "run/accounts.h"
#include "run/config.h"
#include "run/run.h"
#include "sys/clock.h"

struct explainer {
    struct ql_outlet outlet;
    bool has_row; /* its verdict is known only once the next unit begins, or the feed returns */
    struct ql_verdict verdict;
    size_t text_length;
    struct ql_judge_scratch scratch;
    struct ql_lines lines;
    char text[QL_MATCHED_BYTES];
    char visible[QL_HELD_BYTES];
};

static void print_rule(const char *prefix, const struct ql_rule *rule)
{
    printf("%s%.*s", prefix, QL_SPAN_ARGS(rule->name));
    if (!rule->source.file || rule->from_pack)
        return;
    char *place = ql_format("%s:%u", ql_span_base_name(ql_span_of(rule->source.file)).bytes, rule->source.number);
    if (rule->source.number && !ql_span_is(rule->name, place))
        printf(" (%s)", place);
    free(place);
}

static void print_fate(const struct ql_verdict *verdict)
{
    const char *word = "shown";
    enum ql_style style = verdict->rule ? QL_GREEN : QL_DIM;
    if (verdict->fate == QL_HIDE) {
        word = verdict->spared_length ? "cut" : "hidden";
        style = QL_RED;
    } else if (verdict->fate == QL_MOVE) {
        word = "moved";
        style = QL_YELLOW;
    }
    printf("%s%s%s\t", ql_style(stdout, style), word, ql_style(stdout, QL_STYLE_RESET));
}

static void print_row(struct explainer *explainer)
{
    const struct ql_verdict *verdict = &explainer->verdict;
    if (!explainer->has_row)
        return;
    explainer->has_row = false;
    print_fate(verdict);
    if (verdict->rule)
        print_rule("", verdict->rule->rule);
    else
        putchar('-');
    for (unsigned i = 0; i < verdict->copy_count; i++)
        print_rule(", copied by ", verdict->copies[i]->rule);
    putchar('\t');
    ql_print_span(stdout, (ql_span){explainer->text, explainer->text_length});
    putchar('\n');
}

static void preview(struct ql_outlet *outlet, const struct ql_unit *unit)
{
    struct explainer *explainer = (struct explainer *)outlet;
    print_row(explainer);
    explainer->has_row = true;
    explainer->verdict = (struct ql_verdict){.fate = QL_SHOW};
    explainer->text_length = ql_min(unit->visible.length, sizeof explainer->text);
    memcpy(explainer->text, unit->visible.bytes, explainer->text_length);
}

static void decided(struct ql_outlet *outlet, struct ql_verdict *verdict)
{
    struct explainer *explainer = (struct explainer *)outlet;
    explainer->verdict = *verdict;
    if (verdict->fate == QL_MOVE && ql_run.settings.files != QL_FILES_IN_FOLDER)
        explainer->verdict.fate = ql_run.settings.files == QL_NO_FILES_LINES_STAY ? QL_SHOW : QL_HIDE;
}

static size_t show_nothing(struct ql_outlet *outlet, ql_span bytes)
{
    (void)outlet;
    return bytes.length;
}

static bool write_no_file(struct ql_outlet *outlet, struct ql_live_rule *rule, ql_span bytes)
{
    (void)outlet, (void)rule, (void)bytes;
    return true;
}

static ql_limit_cell *limit_cell(struct ql_speaker *speaker, struct ql_live_rule *rule, uint64_t key)
{
    return ql_shared_limit_cell(rule, key, speaker->now_ms);
}

static ql_span unknown_origin(struct ql_speaker *speaker)
{
    (void)speaker;
    return QL_SPAN("");
}

static void retired(struct ql_speaker *speaker, const struct ql_live_rule *live)
{
    (void)speaker;
    ql_error("%s:%u: this pattern keeps taking too long, so it hides nothing more; simplify it",
             live->rule->source.file, live->rule->source.number);
}

static struct ql_engine *engine_in_force(void)
{
    static struct ql_arena arena;
    if (!ql_run.settings.off)
        ql_config_refresh();
    if (ql_current_config)
        return ql_current_config->engine;
    static struct ql_ruleset no_rules = {.arena = &arena};
    arena = ql_arena_on(ql_run.arena.platform);
    return ql_must_have(ql_engine_build(&no_rules, &(struct ql_process_facts){.program = QL_SPAN("")}));
}

static void explain_file(struct explainer *explainer, struct ql_reader *reader)
{
    for (ql_span line; !ferror(stdout) && (line = ql_reader_line(reader)).length;) {
        explainer->outlet.speaker.now_ms = ql_steady_ms();
        ql_lines_feed(&explainer->lines, &explainer->outlet, line, !ql_span_ends(line, "\n"));
        print_row(explainer);
        if (ql_reader_would_wait(reader))
            fflush(stdout);
    }
    ql_lines_release(&explainer->lines, &explainer->outlet, QL_RELEASE_NOW);
    print_row(explainer);
}

void ql_explain(struct ql_reader *reader, enum ql_stream stream)
{
    static struct explainer explainer;
    explainer.outlet = (struct ql_outlet){
        .speaker = {.engine = engine_in_force(),
                    .scratch = &explainer.scratch,
                    .stream = stream,
                    .thread_name = QL_SPAN("quietlog"),
                    .limit_cell = limit_cell,
                    .origin = unknown_origin,
                    .retired = retired},
        .visible_buffer = explainer.visible,
        .show = show_nothing,
        .write_file = write_no_file,
        .decided = decided,
        .preview = preview,
    };
    while (ql_reader_next_file(reader))
        explain_file(&explainer, reader);
}
