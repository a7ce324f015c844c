/* Creates or joins the run's folder. Unless stated otherwise, a function needs a large stack, as in exclusive work. */
#ifndef QL_FOLDER_FOLDER_H
#define QL_FOLDER_FOLDER_H

#include "base/text.h"

/* Returns the folder, creating or joining it if needed. NULL if files are off, or on failure. Any stack will do. */
const char *ql_folder_make(void);
/*
 * Whether to create or join the folder although no line needs it, so that `quietlog add` can reach this machine. True
 * if another machine has created the folder, or if a long-running job that may span machines has QUIETLOG_DIR. Needs
 * neither a large stack nor exclusive work.
 */
bool ql_folder_is_due(bool is_long_running);
/* Called by a launcher: lets ranks on other machines find the folder, whether or not the folder exists yet. */
void ql_folder_expect_other_machines(void);

/* Recreates the folder if its parent directory was deleted in mid-run, as by `git clean`. */
void ql_folder_restore(void);
/* Adds the path of the log file `name`. If another machine owns that name, adds the host: summary.node2.log. */
void ql_folder_path_for_appending(const char *folder, ql_span name, struct ql_text *path);
/* Reports that `path` cannot be written, at most once per run. */
void ql_folder_report_error(const char *path, int error);

/* Rewrites the folder's `rules` file, if this process has seen the rules change. */
void ql_folder_refresh_rules(void);

#endif
