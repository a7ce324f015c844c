#ifndef QL_CLI_RUNS_WORDINGS_H
#define QL_CLI_RUNS_WORDINGS_H

#include "cause/evidence.h"

/* The pack's, behind those of the rules that a run would have here. They last as long as the process. */
struct ql_wordings *ql_users_wordings(void);

#endif
