/* Starting a run from the command, which refuses what the library would only complain of. */
#ifndef QL_CLI_FOUNDING_H
#define QL_CLI_FOUNDING_H

#include "run/run.h"

enum ql_founding { QL_FOUNDED, QL_SWITCHED_OFF, QL_NOT_FOUNDED /* and the user was told why */ };

/* Begins the run, checks its settings and rules, and puts the rules in force. It publishes nothing yet. */
enum ql_founding ql_found_run(enum ql_beginning how, const char *const *arguments);

#endif
