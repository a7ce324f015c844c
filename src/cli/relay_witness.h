/*
 * A signal for the relay's pid must be passed on. One for its process group has reached the program already, and a
 * second Ctrl-C often means "give up at once". The two look alike, so an idle member of the group is asked.
 */
#ifndef QL_CLI_RELAY_WITNESS_H
#define QL_CLI_RELAY_WITNESS_H

#include "cli/relay_helper.h"

/* The witness's whole life. All signals must be blocked. */
_Noreturn void ql_witness(int line, char **command);
bool ql_witness_also_got(const struct ql_helper *witness, int signal);
void ql_witness_dismiss(const struct ql_helper *witness);

#endif
