/*
 * A signal for the relay's pid must be passed on. One for its process group has reached the program already, and a
 * second Ctrl-C often means "give up at once". The two look alike, so an idle member of the group is asked.
 */
#ifndef QL_CLI_RELAY_SIGNAL_PROBE_H
#define QL_CLI_RELAY_SIGNAL_PROBE_H

#include "cli/relay/helper.h"

/* The probe's whole life. All signals must be blocked. */
_Noreturn void ql_probe_serve(int channel, char **command);
bool ql_probe_received(const struct ql_helper *probe, int signal);
void ql_probe_stop(const struct ql_helper *probe);

#endif
