/* Resolves a command's RUN argument: an id, a pid in the run, a folder, or a --name. */
#ifndef QL_CLI_RUNS_CHOICE_H
#define QL_CLI_RUNS_CHOICE_H

#include "cli/runs/live.h"

/* The description of RUN in help texts. */
#define QL_RUN_HELP \
    "RUN is a run's folder or --name, a directory of runs (meaning its latest), or a live run's id or pid.\n"

/* At least one of `run` and `folder` is set. */
struct ql_choice {
    struct ql_live_runs live;
    const struct ql_live_run *run; /* set if the run is live here; its shared memory is then mapped */
    char *folder;
};

enum ql_default_run { QL_THE_LIVE_RUN, QL_THE_LATEST_FOLDER };

/* QUIETLOG_DIR, or else quietlog-logs. */
const char *ql_default_directory(void);
bool ql_is_run_folder(const char *path);

/* `name` may be NULL. Prints an error and returns false if there is no such run. Release the choice either way. */
bool ql_choose_run(struct ql_choice *choice, const char *name, enum ql_default_run default_run);
/* Whether `choice->run`, which must be set, is still running on this machine. */
bool ql_choice_is_running(struct ql_choice *choice);
void ql_choice_release(struct ql_choice *choice);

#endif
