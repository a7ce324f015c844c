#include "cli/filter/explain.h"

#include <stdlib.h>

#include "cli/common/console.h"
#include "job/run.h"
#include "output/loop.h"
#include "process/auto.h"
#include "sys/clock.h"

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
    if (verdict->fate == QL_HIDE || (verdict->fate == QL_MOVE && ql_run.settings.files == QL_NO_FILES_LINES_COUNTED)) {
        word = verdict->kept_length ? "cut" : "hidden";
        style = QL_RED;
    } else if (verdict->fate == QL_MOVE) {
        word = "moved";
        style = QL_YELLOW;
    }
    printf("%s%s%s\t", ql_style(stdout, style), word, ql_style(stdout, QL_STYLE_RESET));
}

static void print_verdict(const struct ql_verdict *verdict)
{
    print_fate(verdict);
    if (verdict->rule)
        print_rule("", verdict->rule->rule);
    else
        putchar('-');
    for (unsigned i = 0; i < verdict->copy_count; i++)
        print_rule(", copied by ", verdict->copies[i]->rule);
    putchar('\t');
}

static void print_kinds(const struct ql_line *line, struct ql_level_state *levels)
{
    struct ql_reading reading;
    ql_read(&reading, line->subject.text);
    printf("%s\t", ql_level_name(ql_read_level(&reading, levels)));
    const char *separator = "";
    ql_span names = QL_SPAN(QL_KIND_NAMES);
    for (enum ql_kind kind = 0; kind < QL_KIND_COUNT; kind++) {
        ql_span name = ql_span_trim(ql_span_split(&names, ','));
        if (ql_is_kind(&reading, kind)) {
            printf("%s%.*s", separator, QL_SPAN_ARGS(name));
            separator = ",";
        }
    }
    printf("%s\t", *separator ? "" : "-");
}

static struct ql_engine *engine_for(struct ql_columns columns)
{
    static struct ql_arena arena;
    if (!ql_run.settings.off)
        ql_config_refresh();
    if (ql_current_config && columns.has_verdict)
        return ql_current_config->engine;
    static struct ql_ruleset no_rules = {.arena = &arena};
    arena = ql_arena_on(ql_run.arena.platform);
    return ql_check_alloc(ql_engine_build(&no_rules, &(struct ql_process_facts){.program = QL_SPAN("")}));
}

static void explain(struct ql_writer *writer, struct ql_request request, struct ql_columns columns,
                    struct ql_level_state *levels)
{
    struct ql_line line;
    writer->context.now_ms = ql_steady_ms();
    for (const struct ql_verdict *verdict; (verdict = ql_loop_step(writer, &request, &writer->queue, &line));) {
        if (!line.has_own_verdict)
            continue;
        if (columns.has_verdict)
            print_verdict(verdict);
        if (columns.has_kinds)
            print_kinds(&line, levels);
        ql_print_span(stdout, line.subject.text);
        putchar('\n');
    }
    ql_queue_clear(&writer->queue);
}

ql_span ql_next_chunk(struct ql_reader *reader)
{
    const struct ql_config *config = ql_current_config;
    return config && config->engine->reads_messages ? ql_reader_messages(reader) : ql_reader_chunk(reader);
}

void ql_explain(struct ql_reader *reader, enum ql_stream stream, struct ql_columns columns)
{
    struct ql_level_state levels = {0};
    struct ql_writer *writer = ql_check_alloc(ql_dry_writer(engine_for(columns), stream, "quietlog"));
    ql_auto_bind(&writer->context, -1, 0);
    while (ql_reader_next_file(reader)) {
        for (ql_span chunk; !ferror(stdout) && (chunk = ql_next_chunk(reader)).length;) {
            explain(writer, (struct ql_request){.input = {chunk, .continues = !ql_span_ends(chunk, "\n")}}, columns,
                    &levels);
            if (ql_reader_would_wait(reader))
                fflush(stdout);
        }
        explain(writer, (struct ql_request){.flush = QL_FLUSH_AT_END}, columns, &levels);
    }
}
