#include "cli/show_folder.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/console.h"
#include "run/identity.h"
#include "run/settings.h"
#include "sys/files.h"

static bool has_entry(const char *directory, const char *name, mode_t type, struct stat *status)
{
    char *path = ql_format("%s/%s", directory, name);
    bool has = ql_stat(path, status) == 0 && (status->st_mode & S_IFMT) == type;
    free(path);
    return has;
}

static bool is_run_folder(const char *path)
{
    struct stat status;
    return has_entry(path, "run.json", S_IFREG, &status) || has_entry(path, "stats.json", S_IFREG, &status);
}

struct search {
    const char *directory;
    char *newest;
    time_t newest_time;
    bool has_logs;
};

static bool consider(const char *name, void *context)
{
    struct search *search = context;
    struct stat status;
    search->has_logs |= ql_span_ends(ql_span_of(name), ".log");
    char *path = ql_format("%s/%s", search->directory, name);
    if (has_entry(path, "run.json", S_IFREG, &status) &&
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

/* `latest` may be gone, or a copy may have left it out. */
static char *run_in(const char *directory)
{
    struct stat status;
    if (is_run_folder(directory))
        return ql_format("%s", directory);
    if (has_entry(directory, "latest", S_IFDIR, &status))
        return ql_format("%s/latest", directory);
    struct search search = {.directory = directory};
    int result = ql_each_entry(directory, consider, &search);
    if (search.newest)
        return search.newest;
    if (search.has_logs)
        return ql_format("%s", directory);
    if (result < 0)
        ql_error("cannot find a run in %s: %s", directory, ql_error_text(result));
    else
        ql_error("there is no run in %s", directory);
    return NULL;
}

char *ql_find_run_folder(const char *run)
{
    struct ql_settings settings;
    struct stat status;
    ql_settings_read(&settings, (const char *const *)environ);
    const char *directory = settings.directory ? settings.directory : "quietlog-logs";
    bool is_name = run && *run && ql_stat(run, &status) < 0 && has_entry(directory, run, S_IFDIR, &status);
    char *start = is_name ? ql_format("%s/%s", directory, run) : ql_format("%s", run ? run : directory);
    char *found = run_in(start);
    /* Resolved now, because `latest` moves on when the next run starts. */
    char *folder = found ? realpath(found, NULL) : NULL;
    if (found && !folder)
        ql_error("cannot read %s: %s", found, ql_error_text(errno));
    if (!found && !run)
        ql_error("name a run's folder, or set QUIETLOG_DIR; `quietlog run --dir DIR` always makes one");
    free(start);
    free(found);
    return folder;
}

struct errand {
    uint64_t folder_identity;
    void (*visit)(const struct ql_shared *shared, void *context);
    void *context;
    bool was_found;
};

static bool visit_if_owner(const struct ql_shared *shared, void *context)
{
    struct errand *errand = context;
    struct stat status;
    errand->was_found = shared->header.has_folder && ql_stat(shared->folder, &status) == 0 &&
                        ql_identity_of(&status) == errand->folder_identity;
    if (errand->was_found && errand->visit)
        errand->visit(shared, errand->context);
    return !errand->was_found;
}

bool ql_visit_live_run(const char *folder, void (*visit)(const struct ql_shared *shared, void *context), void *context)
{
    struct stat status;
    if (ql_stat(folder, &status) < 0)
        return false;
    struct errand errand = {ql_identity_of(&status), visit, context, false};
    ql_shared_each(visit_if_owner, &errand);
    return errand.was_found;
}
