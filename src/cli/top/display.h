/* How `top` shows its rows: as a table, as JSON, or on the whole screen of a terminal. */
#ifndef QL_CLI_TOP_DISPLAY_H
#define QL_CLI_TOP_DISPLAY_H

#include "cli/runs/choice.h"
#include "cli/top/tally.h"

struct ql_table {
    int columns;
    int ranks_columns;
    int rule_columns;
};

/* With room for the first `row_count` rows, as far as `columns` has it. */
struct ql_table ql_table_for(const struct ql_tally *tally, size_t row_count, int columns);
/* Prints the heading where `row` is NULL. Returns the columns that it took, and does not end the line. */
int ql_print_table_row(struct ql_table table, const struct ql_row *row);
void ql_print_rows_as_json(const struct ql_tally *tally);

/* False unless stdin and stdout are a terminal that can do it. */
bool ql_screen_enter(void);
void ql_screen_leave(void);
/* Other keys are their characters. A resize or a stop gives QL_KEY_REDRAW; Ctrl-C or a lost terminal gives 'q'. */
enum { QL_NO_KEY = -1, QL_KEY_UP = 256, QL_KEY_DOWN, QL_PAGE_UP, QL_PAGE_DOWN, QL_KEY_HOME, QL_KEY_END, QL_KEY_REDRAW };
int ql_screen_key(int timeout_ms);

/* After ql_screen_enter. Returns when the user quits or the run ends, with the terminal as it was. */
void ql_top_view(struct ql_choice *choice, uint64_t period_ms);

#endif
