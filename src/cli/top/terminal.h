/* The whole screen, and single keys. The terminal is put back on every way out, and while the command is stopped. */
#ifndef QL_CLI_TOP_TERMINAL_H
#define QL_CLI_TOP_TERMINAL_H

#include <stdbool.h>

/* False unless stdin and stdout are a terminal that can do it. */
bool ql_screen_take(void);
void ql_screen_give_back(void);

/* Other keys are their characters. */
enum {
    QL_NO_KEY = -1,
    QL_KEY_UP = 256,
    QL_KEY_DOWN,
    QL_KEY_PAGE_UP,
    QL_KEY_PAGE_DOWN,
    QL_KEY_HOME,
    QL_KEY_END,
    QL_KEY_REDRAW, /* also after a resize or a stop */
    QL_KEY_QUIT,   /* Ctrl-C, or the terminal is gone */
};

int ql_screen_key(int timeout_ms);

#endif
