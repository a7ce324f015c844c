/* Carries the program's stdout or stderr from its pipe or pty, through the filter, to the real stream. */
#ifndef QL_CLI_RELAY_STREAM_H
#define QL_CLI_RELAY_STREAM_H

#include "cli/relay/terminal.h"

struct ql_relayed {
    int outer;  /* the real stream: 1 or 2 */
    int source; /* the end that the pump reads; -1 if there is none, or after end of file */
    int write_end;
    bool is_terminal;
    bool holds_cr; /* a read ended between a \r and what may be its \n */
    bool has_lost_output;
    struct ql_pty pty;
};

/* If stdout and stderr have the same destination, streams[0] carries both, which preserves their order. */
struct ql_relayed_pair {
    struct ql_relayed streams[2];
    bool is_merged;
};

/* Also registers the write ends as logs of the run. False, with errno, on failure. */
bool ql_relayed_open(struct ql_relayed_pair *pair);
/* Puts the write ends on descriptors 1 and 2, in the program's process. */
void ql_relayed_connect(const struct ql_relayed_pair *pair);
void ql_relayed_close_write_ends(const struct ql_relayed_pair *pair);
void ql_relayed_close_sources(const struct ql_relayed_pair *pair);

/* Filters some of what has arrived, without waiting for more. Returns the number of bytes read. */
size_t ql_relayed_transfer(struct ql_relayed *stream);
/* Transfers and flushes everything written before the call. Returns even if a daemon keeps writing. */
void ql_relayed_drain(struct ql_relayed *stream);
/* Closes the source, so that the program's next write fails as it would on a real stream with no reader. */
void ql_relayed_end(struct ql_relayed *stream);

#endif
