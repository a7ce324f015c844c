/* Connects a lane's engine to the stream, the files and the run's counts. */
#ifndef QL_RUNTIME_OUTLET_H
#define QL_RUNTIME_OUTLET_H

#include "runtime/lane.h"

void ql_outlet_init(struct ql_lane *lane);
/* Sends the channel's backlog. On failure the lane is blocked, and has the error. */
void ql_outlet_drain(struct ql_lane *lane);

/* Whether what this lane prints was printed first by another process of the run. */
bool ql_passes_on(const struct ql_lane *lane, enum ql_stream stream);
/* Makes this process the relay of `quietlog run`: only the lines that no library saw are its own. */
void ql_outlet_become_relay(void);
/* Writes the base name of the object that is printing, or "" if that cannot be told. */
void ql_find_origin(char name[QL_ORIGIN_BYTES]);

bool ql_has_counted(void);
void ql_outlet_after_fork(void);

#endif
