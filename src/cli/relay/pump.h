/* The process that filters a relayed program's output. The pump outlives the relay if a daemon keeps a stream open. */
#ifndef QL_CLI_RELAY_PUMP_H
#define QL_CLI_RELAY_PUMP_H

#include <sys/types.h>

#include "cli/relay/stream.h"

/* The pump answers STOPPED and ENDED after a flush. ENDED is followed by two bytes: the exit status and the signal. */
enum ql_pump_request { QL_PROGRAM_HAS_STOPPED, QL_PROGRAM_HAS_ENDED, QL_RELAY_HAS_RESUMED };
enum ql_pump_answer_flag { QL_OUTPUT_WAS_LOST = 1 << 0, QL_PUMP_ENDS = 1 << 1 };

/* The pump's main loop. All signals must be blocked, so that no signal kills the pump while it holds text. */
_Noreturn void ql_pump(int channel, pid_t program, struct ql_relayed_pair *pair);

#endif
