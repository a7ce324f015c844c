/* Starts a run from the command. Wrong rules or settings are fatal here, whereas the library only warns. */
#ifndef QL_CLI_COMMON_START_H
#define QL_CLI_COMMON_START_H

#include "lifecycle/start.h"

enum ql_start_result { QL_STARTED, QL_SWITCHED_OFF, QL_NOT_STARTED /* the error is printed */ };

/* Begins the run, validates its settings and rules, and activates the rules. Does not call ql_run_publish. */
enum ql_start_result ql_start_run(enum ql_start_mode how, const char *const *arguments);
/* --dir, --name and --auto create the folder up front, so that `latest` is this run even if no file is written. */
void ql_make_folder_if_asked(void);

#endif
