/* Finds a run's folder, and the run itself while it lasts. */
#ifndef QL_CLI_SHOW_FOLDER_H
#define QL_CLI_SHOW_FOLDER_H

#include "run/shared.h"

/* `run` is a run's folder, its name, a directory of runs, or NULL. From malloc; NULL after saying why there is none. */
char *ql_find_run_folder(const char *run);

/* Calls `visit`, if given, on what the folder's run shares on this machine. False if there is no such thing. */
bool ql_visit_live_run(const char *folder, void (*visit)(const struct ql_shared *shared, void *context), void *context);

#endif
