#include "cli/runs/choice.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/common/console.h"
#include "job/settings.h"
#include "shm/members.h"
#include "sys/files.h"
#include "sys/process.h"

static bool has_entry(const char *directory, const char *name, mode_t type, struct stat *status)
{
    char *path = ql_format("%s/%s", directory, name);
    bool exists = ql_stat(path, status) == 0 && (status->st_mode & S_IFMT) == type;
    free(path);
    return exists;
}

bool ql_is_run_folder(const char *path)
{
    struct stat status;
    return has_entry(path, "run.json", S_IFREG, &status) || has_entry(path, "stats.json", S_IFREG, &status);
}

struct search {
    const char *directory;
    const char *prefix; /* only folders whose names start with this match */
    char *newest;
    time_t newest_time;
    bool has_logs;
};

static bool check_entry(const char *name, void *context)
{
    struct search *search = context;
    struct stat status;
    search->has_logs |= ql_span_ends(ql_span_of(name), ".log");
    char *path = ql_format("%s/%s", search->directory, name);
    if (strncmp(name, search->prefix, strlen(search->prefix)) == 0 && has_entry(path, "run.json", S_IFREG, &status) &&
        (!search->newest || status.st_mtime > search->newest_time ||
         (status.st_mtime == search->newest_time && strverscmp(path, search->newest) > 0))) {
        free(search->newest);
        search->newest = path;
        search->newest_time = status.st_mtime;
    } else {
        free(path);
    }
    return true;
}

/* The link `latest` may be missing, as in a copy. A folder that has only logs is accepted too, for `show`. */
static char *latest_run_in(const char *directory)
{
    struct stat status;
    if (ql_is_run_folder(directory))
        return ql_format("%s", directory);
    if (has_entry(directory, "latest", S_IFDIR, &status))
        return ql_format("%s/latest", directory);
    struct search search = {.directory = directory, .prefix = ""};
    int result = ql_each_entry(directory, check_entry, &search);
    if (search.newest)
        return search.newest;
    if (search.has_logs)
        return ql_format("%s", directory);
    if (result < 0)
        ql_error("cannot find a run in %s: %s", directory, ql_error_text(result));
    else
        ql_error("there is no run in %s; `quietlog ps` lists the live runs, with their ids and folders", directory);
    return NULL;
}

const char *ql_default_directory(void)
{
    struct ql_settings settings;
    ql_settings_read(&settings, (const char *const *)environ);
    return settings.directory ? settings.directory : "quietlog-logs";
}

/* Returns the folder of the newest run with this --name, from malloc, or NULL. */
static char *run_named(const char *name)
{
    char *prefix = ql_format("%s___", name);
    struct search search = {.directory = ql_default_directory(), .prefix = prefix};
    ql_each_entry(search.directory, check_entry, &search);
    free(prefix);
    return search.newest;
}

static bool choose_folder(struct ql_choice *choice, const char *start)
{
    char *found = latest_run_in(start);
    /* Resolve links at once, because `latest` changes when the next run starts. */
    choice->folder = found ? realpath(found, NULL) : NULL;
    if (found && !choice->folder)
        ql_error("cannot read %s: %s", found, ql_error_text(errno));
    free(found);
    choice->run = choice->folder ? ql_live_run_in(&choice->live, choice->folder) : NULL;
    if (choice->run && !ql_shared_visit(choice->run->id))
        choice->run = NULL;
    return choice->folder;
}

static bool choose_live_run(struct ql_choice *choice, const struct ql_live_run *run)
{
    if (!run->id) {
        ql_error("cannot reach the run of process %d: %s", run->first_pid, QL_UNREACHABLE_REASON);
        return false;
    }
    if (!ql_shared_visit(run->id)) {
        ql_error("the run has just ended");
        return false;
    }
    choice->run = run;
    choice->folder = run->folder ? ql_format("%s", run->folder) : NULL;
    return true;
}

static bool choose_by_name(struct ql_choice *choice, const char *name)
{
    struct stat status;
    uint64_t pid;
    if (ql_stat(name, &status) == 0 && S_ISDIR(status.st_mode))
        return choose_folder(choice, name);
    bool is_number = ql_span_to_number(ql_span_of(name), &pid) && pid && pid <= INT_MAX;
    const struct ql_live_run *run = ql_live_run_named(&choice->live, name);
    bool is_chosen = false;
    char *path = ql_format("%s/%s", ql_default_directory(), name);
    char *named = run_named(name);
    if (*name && has_entry(ql_default_directory(), name, S_IFDIR, &status))
        is_chosen = choose_folder(choice, path);
    else if (run)
        is_chosen = choose_live_run(choice, run);
    else if (named)
        is_chosen = choose_folder(choice, named);
    else if (is_number && kill((int)pid, 0) < 0 && errno == EPERM)
        ql_error("process %s is another user's, and only a run's owner can watch or change it", name);
    else if (name[strspn(name, "0123456789abcdef")])
        is_chosen = choose_folder(choice, name);
    else
        ql_error("\"%s\" is not a folder, nor the id or pid of a live run; `quietlog ps` lists yours", name);
    free(named);
    free(path);
    return is_chosen;
}

/* Unreachable runs count only if no run is reachable. */
static size_t count_candidates(const struct ql_live_runs *live, const struct ql_live_run **candidate)
{
    size_t count = 0;
    for (int pass = 0; pass < 2 && !count; pass++) {
        for (size_t i = 0; i < live->count; i++) {
            if (!live->runs[i].is_shell && (pass || live->runs[i].id)) {
                *candidate = &live->runs[i];
                count++;
            }
        }
    }
    return count;
}

/* Without this check, a folder that never held a run would be reported as a run that has ended. */
static bool require_run_folder(const struct ql_choice *choice, const char *name)
{
    if (choice->run || ql_is_run_folder(choice->folder))
        return true;
    ql_error("%s is not a run's folder; `quietlog ps` lists the live runs, with their ids and folders", name);
    return false;
}

bool ql_choose_run(struct ql_choice *choice, const char *name, enum ql_default_run default_run)
{
    *choice = (struct ql_choice){0};
    ql_live_runs_read(&choice->live);
    if (name)
        return choose_by_name(choice, name) &&
               (default_run == QL_THE_LATEST_FOLDER || require_run_folder(choice, name));
    const struct ql_live_run *candidate = NULL;
    size_t count = count_candidates(&choice->live, &candidate);
    if (default_run == QL_THE_LATEST_FOLDER &&
        (count != 1 || !candidate->id || access(ql_default_directory(), F_OK) == 0)) {
        if (!choose_folder(choice, ql_default_directory()))
            ql_error("give the run's folder, or set QUIETLOG_DIR; a job gets a folder with `quietlog run --dir DIR`");
        return choice->folder;
    }
    if (count == 1)
        return choose_live_run(choice, candidate);
    if (count)
        ql_error("you have %zu live runs here; name one by its id or pid, which `quietlog ps` lists", count);
    else
        ql_error("you have no live run on this machine; for a job on other machines, give its folder");
    return false;
}

bool ql_choice_is_running(struct ql_choice *choice)
{
    /* Try the pids first: checking the shared memory briefly takes a lock that the run's last process needs at exit. */
    for (size_t i = 0; i < choice->run->process_count; i++)
        if (ql_process_is_alive(choice->run->pids[i], choice->live.ticks))
            return true;
    return !ql_shared_has_ended();
}

void ql_choice_release(struct ql_choice *choice)
{
    ql_shared_detach();
    ql_live_runs_release(&choice->live);
    free(choice->folder);
}
