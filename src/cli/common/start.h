/* Starting a run from the command, which refuses what the library would only complain of. */
#ifndef QL_CLI_COMMON_START_H
#define QL_CLI_COMMON_START_H

#include "lifecycle/start.h"

enum ql_start_result { QL_STARTED, QL_SWITCHED_OFF, QL_NOT_STARTED /* and the user was told why */ };

/* Begins the run, checks its settings and rules, and puts the rules in force. It publishes nothing yet. */
enum ql_start_result ql_start_run(enum ql_beginning how, const char *const *arguments);
/* At once, so that `latest` is this run even if it never needs a file. */
void ql_make_folder_if_asked(void);

#endif
