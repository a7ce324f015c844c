/* run.json: the command, the machine and the environment that a run had. */
#ifndef QL_RUN_RECORD_H
#define QL_RUN_RECORD_H

#include "base/span.h"

#define QL_RECORD_FORMAT 1

/* Needs a large stack. */
void ql_record_write(const char *folder);

enum ql_git_state { QL_GIT_UNKNOWN, QL_GIT_CLEAN, QL_GIT_DIRTY };
/*
 * What only `quietlog run` can find out, left for whichever process makes the folder. `python_json` is the JSON value
 * of the member "python", or empty.
 */
void ql_record_add_extras(enum ql_git_state git, ql_span python_json);

#endif
