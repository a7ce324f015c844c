/* The run's folder. Unless it says otherwise, a function needs a large stack: the library calls it inside exclusive
 * work. */
#ifndef QL_FOLDER_FOLDER_H
#define QL_FOLDER_FOLDER_H

#include "base/text.h"

/* Makes or joins it at first need. NULL where there are to be no files, or after saying why it cannot be made. Any
 * stack will do. */
const char *ql_folder_make(void);
/* NULL if nobody in the run has needed it yet. */
const char *ql_folder_if_made(void);
/*
 * Whether to make or join it now, only so that `quietlog add` reaches this machine: another has made it, or a job that
 * may span several has lasted and was given a directory. Needs neither the stack nor exclusive work.
 */
bool ql_folder_is_due(bool has_lasted);
/* For a launcher: ranks on other machines must find the folder, whether it is made yet or not. */
void ql_folder_expect_other_machines(void);

/* Makes it again if its directory was deleted in mid-run, as by `git clean`. */
void ql_folder_restore(void);
/* The path for one of its log files. Where another machine has that name already, this one's name is added. */
void ql_folder_path_for_appending(const char *folder, ql_span name, struct ql_text *path);
/* Says, once in the run, that `path` cannot be written. */
void ql_folder_complain(const char *path, int error);

/* Renews the folder's copy of the rules, if this process has seen them change. */
void ql_folder_renew_rules(void);

#endif
