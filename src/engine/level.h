/* A line's level, read from the prefixes of common loggers and from the blocks that crashes print. */
#ifndef QL_ENGINE_LEVEL_H
#define QL_ENGINE_LEVEL_H

#include "rules/rule.h"

/* What the thread's earlier lines began. Starts zeroed. */
enum ql_report { QL_NO_REPORT, QL_IN_TRACEBACK, QL_IN_EXCEPTION_GROUP, QL_AFTER_TRACEBACK, QL_IN_CRASH_REPORT };

enum ql_level ql_level_of(ql_span text, enum ql_report *report);

/* Without what launchers put first: "[rank0]:", "[default1]:", "[1,0]<stderr>:", srun's "3: ", Ray's "(f pid=1) ". */
ql_span ql_without_launcher_prefix(ql_span text);

#endif
