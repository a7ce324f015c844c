#include "cli/show/counts.h"

#include <stdlib.h>

#include "cli/common/console.h"
#include "cli/common/json.h"
#include "cli/common/text.h"
#include "folder/stats.h"
#include "rules/packs.h"
#include "sys/files.h"
#include "sys/os.h"

enum { MAX_STATS_BYTES = 64 * 1024 * 1024 };

struct row {
    ql_span name;
    uint64_t matched;
    uint64_t hidden;
    uint64_t redirected;
    ql_span pattern;
    ql_span example;
};

struct table {
    struct ql_arena arena;
    struct row *rows;
    size_t count;
};

static void read_live_counts(struct table *table)
{
    struct ql_stats stats = ql_stats_of_run(&table->arena);
    table->rows = ql_check_alloc(QL_NEW(&table->arena, struct row, stats.count + 1));
    for (const struct ql_rule_stats *rule = stats.rules; table->count < stats.count; rule++) {
        const uint64_t *counts = rule->counts;
        table->rows[table->count++] = (struct row){rule->name,
                                                   counts[QL_WAS_SHOWN] + counts[QL_WAS_HIDDEN] + counts[QL_WAS_MOVED],
                                                   counts[QL_WAS_HIDDEN],
                                                   counts[QL_WAS_MOVED],
                                                   rule->pattern,
                                                   rule->example};
    }
}

static bool read_row(struct row *row, ql_span object, struct ql_arena *arena)
{
    struct ql_json_items members = ql_json_open(object, '{');
    bool is_valid = true;
    for (ql_span name, value; ql_json_next(&members, &name, &value);) {
        if (ql_span_is(name, "name"))
            row->name = ql_json_string(value, ql_check_alloc(ql_arena_alloc(arena, value.length)));
        else if (ql_span_is(name, "pattern"))
            row->pattern = ql_json_string(value, ql_check_alloc(ql_arena_alloc(arena, value.length)));
        else if (ql_span_is(name, "example"))
            row->example = ql_json_string(value, ql_check_alloc(ql_arena_alloc(arena, value.length)));
        else if (ql_span_is(name, "matched"))
            is_valid &= ql_span_to_number(value, &row->matched);
        else if (ql_span_is(name, "hidden"))
            is_valid &= ql_span_to_number(value, &row->hidden);
        else if (ql_span_is(name, "redirected"))
            is_valid &= ql_span_to_number(value, &row->redirected);
    }
    return is_valid && !members.is_malformed && row->name.length;
}

static bool read_rows(struct table *table, ql_span array)
{
    size_t capacity = 1;
    ql_span object;
    struct ql_json_items items = ql_json_open(array, '[');
    while (ql_json_next(&items, NULL, &object))
        capacity++;
    table->rows = ql_check_alloc(QL_NEW(&table->arena, struct row, capacity));
    for (items = ql_json_open(array, '['); ql_json_next(&items, NULL, &object);)
        if (!read_row(&table->rows[table->count++], object, &table->arena))
            return false;
    return !items.is_malformed;
}

static bool read_saved_counts(struct table *table, const char *path)
{
    ql_span text = QL_SPAN("");
    int fd = ql_open(path, O_RDONLY, 0);
    int result = fd < 0 ? fd : ql_read_all(fd, MAX_STATS_BYTES, &table->arena, &text);
    ql_close(fd);
    if (result < 0) {
        ql_error("cannot read %s: %s; the run may have been killed, or may still be running on another machine", path,
                 ql_error_text(result));
        return false;
    }
    uint64_t format = 0;
    ql_span rules = QL_SPAN("");
    struct ql_json_items members = ql_json_open(text, '{');
    for (ql_span name, value; ql_json_next(&members, &name, &value);) {
        if (ql_span_is(name, "format") && !ql_span_to_number(value, &format))
            format = 0;
        if (ql_span_is(name, "rules"))
            rules = value;
    }
    if (format > QL_STATS_FORMAT) {
        ql_error("%s has format %lu, and this quietlog reads up to format %d; use a newer quietlog", path, format,
                 QL_STATS_FORMAT);
        return false;
    }
    if (format && !members.is_malformed && read_rows(table, rules))
        return true;
    ql_error("%s is damaged: expected JSON with a run's counts", path);
    return false;
}

static int by_matches(const void *left, const void *right)
{
    const struct row *a = left;
    const struct row *b = right;
    if (a->matched != b->matched)
        return a->matched > b->matched ? -1 : 1;
    int order = memcmp(a->name.bytes, b->name.bytes, ql_min(a->name.length, b->name.length));
    return order ? order : (a->name.length > b->name.length) - (a->name.length < b->name.length);
}

static void print_detail(const char *label, ql_span text)
{
    if (!text.length)
        return;
    printf("%s%38s%s  ", ql_style(stdout, QL_DIM), label, ql_style(stdout, QL_STYLE_RESET));
    ql_print_sanitized(stdout, text, QL_ANY_WIDTH);
    putchar('\n');
}

static void print_table(const struct table *table)
{
    qsort(table->rows, table->count, sizeof table->rows[0], by_matches);
    printf("%s%12s %12s %12s  rule%s\n", ql_style(stdout, QL_BOLD), "matched", "hidden", "redirected",
           ql_style(stdout, QL_STYLE_RESET));
    size_t printed = 0;
    for (const struct row *row = table->rows; printed < table->count && row->matched; row++, printed++) {
        printf("%12lu %12lu %12lu  %.*s\n", row->matched, row->hidden, row->redirected, QL_SPAN_ARGS(row->name));
        ql_span sentence = ql_auto_rule_description(row->name);
        print_detail(sentence.length ? "hides" : "pattern", sentence.length ? sentence : row->pattern);
        print_detail("example", row->example);
    }
    if (!printed)
        puts("No rule has matched a line.");
}

bool ql_show_counts(const struct ql_choice *choice)
{
    struct table table = {.arena = ql_arena_on(&ql_os)};
    char *path = choice->run ? NULL : ql_format("%s/stats.json", choice->folder);
    if (choice->run)
        read_live_counts(&table);
    bool was_read = choice->run || read_saved_counts(&table, path);
    if (was_read)
        print_table(&table);
    free(path);
    ql_arena_release(&table.arena);
    return was_read;
}
