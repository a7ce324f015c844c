#ifndef QL_CLI_RUNS_ENDING_H
#define QL_CLI_RUNS_ENDING_H

#include "cause/diagnosis.h"
#include "cli/common/console.h"

static inline enum ql_style ql_ending_style(enum ql_ending ending)
{
    static const enum ql_style styles[] = {
        [QL_ENDING_UNKNOWN] = QL_YELLOW, [QL_RUNNING] = QL_CYAN, [QL_FINISHED] = QL_GREEN, [QL_FAILED] = QL_RED};
    return styles[ending];
}

#endif
