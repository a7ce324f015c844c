/* The process that filters a relayed program's output. It outlives the relay where a daemon keeps the streams. */
#ifndef QL_CLI_RELAY_PUMP_H
#define QL_CLI_RELAY_PUMP_H

#include <sys/types.h>

#include "cli/relay/stream.h"

/* The first two are answered once all that the program wrote is out. Its status and signal follow the second. */
enum ql_pump_request { QL_PROGRAM_HAS_STOPPED, QL_PROGRAM_HAS_ENDED, QL_RELAY_HAS_RESUMED };
enum ql_pump_answer_flag { QL_OUTPUT_WAS_LOST = 1 << 0, QL_PUMP_ENDS = 1 << 1 };

/* The pump's whole life. All signals must be blocked, so that none can make it lose text. */
_Noreturn void ql_pump(int channel, pid_t program, struct ql_relayed_pair *pair);

#endif
