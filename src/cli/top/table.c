/* Prints the rows of `top` as a table or as JSON. */
#include <stdlib.h>

#include "cli/common/text.h"
#include "cli/top/display.h"

enum { RATE_COLUMNS = 8, RANKS_BYTES = 40 };

/* Formats the ranks as ranges, such as 0,2-3. */
static ql_span ranks_of(const struct ql_row *row, char buffer[RANKS_BYTES])
{
    struct ql_text text = ql_text_in(buffer, RANKS_BYTES);
    for (size_t first = 0, last = 0; first < row->rank_count; first = ++last) {
        while (last + 1 < row->rank_count && row->ranks[last + 1] == row->ranks[last] + 1)
            last++;
        ql_text_format(&text, "%s%u", first ? "," : "", row->ranks[first]);
        if (last > first)
            ql_text_format(&text, "-%u", row->ranks[last]);
    }
    if (text.overflowed) {
        ql_text_truncate(&text, 0);
        ql_text_format(&text, "%zu ranks", row->rank_count);
    }
    return text.length ? ql_text_span(&text) : QL_SPAN("-");
}

static void widen(int *columns, ql_span text, int most)
{
    int needed = ql_print_sanitized(NULL, text, most);
    *columns = needed > *columns ? needed : *columns;
}

struct ql_table ql_table_for(const struct ql_tally *tally, size_t row_count, int columns)
{
    struct ql_table table = {columns, (int)strlen("RANKS"), (int)strlen("RULE")};
    for (size_t i = 0; i < ql_min(row_count, tally->sorted_count); i++) {
        char buffer[RANKS_BYTES];
        widen(&table.ranks_columns, ranks_of(tally->rows[i], buffer), columns / 8);
        widen(&table.rule_columns, tally->rows[i]->rule, columns / 5);
    }
    return table;
}

/* A narrow terminal loses the middle columns, because the example matters most. */
static int print_cells(struct ql_table table, const ql_span cells[5])
{
    enum { NARROW = 60, GAP = 2 };
    int widths[] = {RATE_COLUMNS, RATE_COLUMNS, table.ranks_columns, table.rule_columns};
    int used = 0;
    for (size_t i = 0; i < (table.columns < NARROW ? 1 : QL_COUNT(widths)) && used + widths[i] + GAP < table.columns;
         i++) {
        ql_print_column(cells[i], widths[i]);
        printf("%*s", GAP, "");
        used += widths[i] + GAP;
    }
    return used + ql_print_sanitized(stdout, cells[4], table.columns - used);
}

static ql_span rate_text(char buffer[RANKS_BYTES], double rate)
{
    snprintf(buffer, RANKS_BYTES, "%*.*f", RATE_COLUMNS, rate > 0 && rate < 100, rate);
    return ql_span_of(buffer);
}

int ql_print_table_row(struct ql_table table, const struct ql_row *row)
{
    if (!row)
        return print_cells(table, (ql_span[]){QL_SPAN(" LINES/S"), QL_SPAN(" SHOWN/S"), QL_SPAN("RANKS"),
                                              QL_SPAN("RULE"), QL_SPAN("EXAMPLE")});
    char buffers[3][RANKS_BYTES];
    return print_cells(table,
                       (ql_span[]){rate_text(buffers[0], row->rate), rate_text(buffers[1], row->shown_rate),
                                   ranks_of(row, buffers[2]), row->rule.length ? row->rule : QL_SPAN("-"), row->text});
}

void ql_print_rows_as_json(const struct ql_tally *tally)
{
    putchar('[');
    for (size_t i = 0; i < tally->sorted_count; i++) {
        const struct ql_row *row = tally->rows[i];
        printf("%s\n  {\"rate\": %.3f, \"shown_rate\": %.3f, \"ranks\": [", i ? "," : "", row->rate, row->shown_rate);
        for (size_t k = 0; k < row->rank_count; k++)
            printf("%s%u", k ? ", " : "", row->ranks[k]);
        fputs("], \"rule\": ", stdout);
        ql_print_json_or_null(row->rule);
        fputs(", \"example\": ", stdout);
        ql_print_json(row->text);
        fputs(", \"mute\": ", stdout);
        char *rule = ql_row_muting_rule(row);
        ql_print_json(ql_span_of(rule));
        free(rule);
        putchar('}');
    }
    puts(tally->sorted_count ? "\n]" : "]");
}
