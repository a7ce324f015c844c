/* Appends lines to the files in the run's folder, each with one write. Nothing is buffered, so kill -9 loses none. */
#ifndef QL_RUNTIME_SINKS_H
#define QL_RUNTIME_SINKS_H

#include "runtime/lane.h"

/* False, after saying so once in the run, if the rule's file cannot be written. */
bool ql_sink_write(struct ql_lane *lane, const struct ql_live_rule *rule, ql_span bytes);
bool ql_sink_is_same(const struct ql_rule *a, const struct ql_rule *b);

#endif
