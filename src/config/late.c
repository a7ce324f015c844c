#include "config/late.h"

#include "base/calendar.h"
#include "config/discovery.h"
#include "config/load.h"
#include "job/run.h"
#include "shm/header.h"
#include "sys/clock.h"
#include "sys/files.h"
#include "sys/os.h"

/* Younger runs skip the check, so short commands do not pay for it. */
#define MIN_RUN_AGE_NS (200 * QL_NS_PER_MS)

QL_LARGE_BSS static char late_file[PATH_MAX];
static bool has_late_file;

const char *ql_late_file_or_found(void)
{
    return has_late_file ? late_file : ql_run.inherited.found_rules;
}

void ql_late_file_load(struct ql_arena *arena)
{
    ql_span path = ql_shared_get(QL_LATE_FILE_TEXT, arena);
    if (path.length) {
        struct ql_text text = QL_TEXT(late_file);
        ql_text_add(&text, path);
        has_late_file = true;
    }
}

static void share_path(void *path)
{
    ql_shared_put(QL_LATE_FILE_TEXT, ql_span_of(path));
}

/* A deleted file is an error, not a reason to use the next one. A child with another HOME must not pick its own. */
static bool comes_first(const char *path, const char *in_use)
{
    struct stat status;
    return ql_span_ends(ql_span_of(path), "/quietlog.rules") ||
           ((!*in_use || ql_lstat(in_use, &status) == 0) &&
            *ql_shared_word(QL_HOME_HASH) == ql_home_hash(ql_run.environment));
}

void ql_late_file_check(void)
{
    if (ql_run.settings.rules || ql_run.is_sandboxed ||
        ql_wall_ns() - ql_run.inherited.numbers.started_ns < MIN_RUN_AGE_NS)
        return;
    struct ql_arena arena = ql_arena_on(&ql_os);
    ql_span shared_path = ql_shared_get(QL_LATE_FILE_TEXT, &arena);
    const char *in_use = shared_path.length ? shared_path.bytes : ql_late_file_or_found();
    const char *path = ql_discover_rules(ql_run.inherited.directory, ql_run.environment, &arena, NULL);
    struct stat status;
    if (*path && strcmp(path, in_use) != 0 && comes_first(path, in_use) && ql_stat(path, &status) == 0 &&
        !ql_is_still_changing(&status))
        ql_exclusively(share_path, (void *)path);
    ql_arena_release(&arena);
}
