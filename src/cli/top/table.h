/* The rows of `top` as text. */
#ifndef QL_CLI_TOP_TABLE_H
#define QL_CLI_TOP_TABLE_H

#include "cli/top/tally.h"

struct ql_table {
    int columns;
    int ranks_columns;
    int rule_columns;
};

/* With room for the first `row_count` rows, as far as `columns` has it. */
struct ql_table ql_table_for(const struct ql_tally *tally, size_t row_count, int columns);
/* Each returns the columns that it took, and does not end its line. */
int ql_print_table_heading(struct ql_table table);
int ql_print_table_row(struct ql_table table, const struct ql_row *row);

void ql_print_rows_as_json(const struct ql_tally *tally);

#endif
