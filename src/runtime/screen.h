/* A full-screen program draws, and hiding a "line" of that would only garble it. */
#ifndef QL_RUNTIME_SCREEN_H
#define QL_RUNTIME_SCREEN_H

#include "runtime/funnel.h"

/* For a write to a terminal: whether this process has switched it to its second screen, as editors do. */
bool ql_draws_screen(const struct ql_write *write, ql_fd_class class);

#endif
