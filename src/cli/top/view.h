/* `top` on a terminal. */
#ifndef QL_CLI_TOP_VIEW_H
#define QL_CLI_TOP_VIEW_H

#include "cli/runs/choice.h"

/* After ql_screen_take. Returns when the user quits or the run ends, with the terminal as it was. */
void ql_top_view(struct ql_choice *choice, uint64_t period_ms);

#endif
