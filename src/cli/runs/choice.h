/* What a command's RUN stands for: an id, a pid in the run, a folder, or an experiment's name. */
#ifndef QL_CLI_RUNS_CHOICE_H
#define QL_CLI_RUNS_CHOICE_H

#include "cli/runs/live.h"

/* For help texts. */
#define QL_RUN_HELP \
    "RUN is a run's folder or --name, a directory of runs (meaning its latest), or a live run's id or pid.\n"

/* At least one of `run` and `folder` is set. */
struct ql_choice {
    struct ql_live_runs live;
    const struct ql_live_run *run; /* if it goes on here; its memory is then this process's shared memory */
    char *folder;
};

enum ql_default_run { QL_THE_LIVE_RUN, QL_THE_LATEST_FOLDER };

/* QUIETLOG_DIR, or else quietlog-logs. */
const char *ql_default_directory(void);
bool ql_is_run_folder(const char *path);

/* `name` may be NULL. False after telling the user why there is none. Release it either way. */
bool ql_choose_run(struct ql_choice *choice, const char *name, enum ql_default_run default_run);
/* Whether the run that was chosen still goes on here. */
bool ql_choice_is_running(struct ql_choice *choice);
void ql_choice_release(struct ql_choice *choice);

#endif
