/*
 * Distinguishes a signal sent to the relay's pid, which must be forwarded, from one sent to the process group, which
 * the program has already received. Forwarding that would double it, and a second Ctrl-C often means "abort at once".
 * The two look alike to the relay, so it asks the probe, an idle member of the group, whether the signal arrived there.
 */
#ifndef QL_CLI_RELAY_SIGNAL_PROBE_H
#define QL_CLI_RELAY_SIGNAL_PROBE_H

#include "cli/relay/helper.h"

/* The probe's main loop. All signals must be blocked. */
_Noreturn void ql_probe_serve(int channel, char **command);
bool ql_probe_received(const struct ql_helper *probe, int signal);
void ql_probe_stop(const struct ql_helper *probe);

#endif
