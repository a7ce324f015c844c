/* One of the program's streams on its way to the real one. */
#ifndef QL_CLI_RELAY_STREAM_H
#define QL_CLI_RELAY_STREAM_H

#include "cli/relay/terminal.h"

struct ql_relayed {
    int outer;  /* 1 or 2 */
    int source; /* what the pump reads; -1 where there is none, or it has ended */
    int write_end;
    bool is_terminal;
    bool holds_cr; /* a read ended between a \r and what may be its \n */
    bool has_lost_output;
    struct ql_pty pty;
};

/* For stdout and stderr. Where both lead to one place, the first serves both, so that their order stays. */
struct ql_relayed_pair {
    struct ql_relayed streams[2];
    bool is_merged;
};

/* Also makes the program's ends logs of the run. False, with errno, on failure. */
bool ql_relayed_open(struct ql_relayed_pair *pair);
/* In the program's process. */
void ql_relayed_connect(const struct ql_relayed_pair *pair);
void ql_relayed_close_write_ends(const struct ql_relayed_pair *pair);
void ql_relayed_close_sources(const struct ql_relayed_pair *pair);

/* Filters some of what has arrived, without waiting for more. Returns how many bytes it read. */
size_t ql_relayed_transfer(struct ql_relayed *stream);
/* All that had arrived when it was called, however fast more comes. */
void ql_relayed_drain(struct ql_relayed *stream);
/* Further writes by the program fail, as they would on the real stream once its reader is gone. */
void ql_relayed_end(struct ql_relayed *stream);

#endif
