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

/* Sizes the columns for the first `row_count` rows, within a total width of `columns`. */
struct ql_table ql_table_for(const struct ql_tally *tally, size_t row_count, int columns);
/* Prints the heading if `row` is NULL. Returns the width used, and does not end the line. */
int ql_print_table_row(struct ql_table table, const struct ql_row *row);
void ql_print_rows_as_json(const struct ql_tally *tally);

/* Switches to the alternate screen. Returns false unless stdin and stdout are a capable terminal. */
bool ql_screen_enter(void);
void ql_screen_leave(void);
/* Other keys are returned as characters. A resize or resume gives QL_KEY_REDRAW; Ctrl-C or a hangup gives 'q'. */
enum { QL_NO_KEY = -1, QL_KEY_UP = 256, QL_KEY_DOWN, QL_PAGE_UP, QL_PAGE_DOWN, QL_KEY_HOME, QL_KEY_END, QL_KEY_REDRAW };
int ql_screen_key(int timeout_ms);

/* Call after ql_screen_enter. Restores the terminal and returns when the user quits or the run ends. */
void ql_top_view(struct ql_choice *choice, uint64_t period_ms);

#endif
