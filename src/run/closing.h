/* What a process does as it leaves the run, and the last one as the run ends. */
#ifndef QL_RUN_CLOSING_H
#define QL_RUN_CLOSING_H

#include "run/shared.h"

/* Renews the counts in the folder if this process added to them; the last to leave also gives the closing notes. */
void ql_run_leave(bool has_counted);
/* Says how many lines the limit hid since it last did, if any. */
void ql_note_limit(struct ql_account *account);

#endif
