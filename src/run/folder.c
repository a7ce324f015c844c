#include "run/folder.h"

#include "base/calendar.h"
#include "base/hash.h"
#include "run/config.h"
#include "run/launchers.h"
#include "run/notes.h"
#include "run/record.h"
#include "run/run.h"
#include "sys/clock.h"
#include "sys/files.h"
#include "sys/kernel.h"
#include "sys/os.h"

enum { MAX_NAME_BYTES = 150, MAX_SUFFIX = 100000, RETRY_MS = 5000, MAX_ZONE_BYTES = 64 * 1024 };
/* Launchers' ids come round again. A folder made this long before the run started belongs to an earlier job. */
enum { STALE_SECONDS = 600 };

static int64_t local_offset(int64_t unix_seconds, struct ql_arena *arena)
{
    const char *zone = ql_env_find(ql_run.environment, QL_SPAN("TZ"));
    const char *directory = ql_env_find(ql_run.environment, QL_SPAN("TZDIR"));
    zone = zone ? zone + (zone[0] == ':') : "/etc/localtime";
    char buffer[PATH_MAX];
    struct ql_text path = QL_TEXT(buffer);
    if (zone[0] != '/')
        ql_text_format(&path, "%s/", directory ? directory : "/usr/share/zoneinfo");
    ql_text_add(&path, ql_span_of(zone));
    ql_span file = ql_read_file(buffer, MAX_ZONE_BYTES, arena);
    return ql_zone_offset(file.length ? file : ql_span_of(zone), unix_seconds);
}

/* Adds the new folder's name to `path`, which ends in a slash. */
static int make_named_folder(struct ql_text *path, uint64_t started_ns, struct ql_arena *arena)
{
    int64_t seconds = (int64_t)(started_ns / QL_NS_PER_SECOND);
    struct ql_date date = ql_date_of(seconds + local_offset(seconds, arena));
    if (ql_run.settings.name) {
        ql_text_add_file_name(path, ql_span_first(ql_span_of(ql_run.settings.name), MAX_NAME_BYTES));
        ql_text_add(path, QL_SPAN("___"));
    }
    ql_text_format(path, "%04d.%02d.%02d-%02d%02d%02d", date.year, date.month, date.day, date.hour, date.minute,
                   date.second);
    size_t stem_length = path->length;
    int result = path->overflowed ? -ENAMETOOLONG : ql_make_directory(path->bytes);
    for (int suffix = 2; result == -EEXIST && suffix < MAX_SUFFIX; suffix++) {
        ql_text_truncate(path, stem_length);
        ql_text_format(path, "-%d", suffix);
        result = ql_make_directory(path->bytes);
    }
    return result;
}

/* 0 where no process outside this machine's shared memory can belong to the run. */
static uint64_t joining_key(void)
{
    uint64_t family = ql_run.lineage.numbers.family;
    if (!ql_run_has(QL_STARTED_APART)) {
        /* Each machine's torchrun starts a run of its own, and only its ranks know the job. */
        bool has_job_id =
            !ql_span_is(ql_span_of(ql_env_find(ql_run.environment, QL_SPAN("TORCHELASTIC_RUN_ID"))), "none");
        uint64_t torchrun = has_job_id && !ql_shared_is_own_memory() ? ql_torchrun_job_key(ql_run.environment) : 0;
        if (torchrun)
            family = torchrun;
        else if (!ql_shared_is_own_memory() && !ql_run_has(QL_IS_RANK) && !ql_is_in_batch_job(ql_run.environment) &&
                 !ql_is_launcher_program(ql_run.program))
            return 0;
    }
    return ql_hash_span(family, ql_span_of(ql_run.settings.name)) | 1;
}

/* Adds the name of the folder that `marker` points at to `path`, if there is one that this run should join. */
static bool follow_marker(const char *marker, struct ql_text *path, uint64_t started_ns)
{
    char name[NAME_MAX + 1];
    struct stat status;
    size_t directory_length = path->length;
    if (ql_lstat(marker, &status) < 0 ||
        (!ql_run.settings.run && status.st_mtime + STALE_SECONDS < (time_t)(started_ns / QL_NS_PER_SECOND)))
        return false;
    ql_text_add(path, ql_span_base_name(ql_read_link(marker, name, sizeof name)));
    if (path->length > directory_length && ql_stat(path->bytes, &status) == 0 && S_ISDIR(status.st_mode))
        return true;
    ql_text_truncate(path, directory_length);
    return false;
}

/* Returns 1 if this process made the folder, 0 if it joined one, else -errno. */
static int make_or_join(struct ql_text *path, uint64_t key, uint64_t started_ns, struct ql_arena *arena)
{
    size_t directory_length = path->length;
    char marker[PATH_MAX];
    struct ql_text text = QL_TEXT(marker);
    ql_text_format(&text, "%s.job-%016lx", path->bytes, key);
    if (key && follow_marker(marker, path, started_ns))
        return 0;
    int result = ql_make_parents(path->bytes);
    if (result < 0 || (result = make_named_folder(path, started_ns, arena)) < 0)
        return result;
    /* Making a link is atomic even over NFS, so of those that race, exactly one wins. */
    if (!key || ql_make_link(marker, path->bytes + directory_length) != -EEXIST)
        return 1;
    char own[PATH_MAX];
    memcpy(own, path->bytes, path->length + 1);
    ql_text_truncate(path, directory_length);
    if (follow_marker(marker, path, started_ns)) {
        QL_SYSCALL(unlinkat, AT_FDCWD, own, AT_REMOVEDIR);
        return 0;
    }
    ql_text_add(path, ql_span_of(own + directory_length));
    ql_replace_link(marker, own + directory_length);
    return 1;
}

static void write_rules_in_force(const struct ql_config *config)
{
    const char *folder = ql_folder_if_made();
    if (!folder || !config)
        return;
    struct ql_arena arena = ql_arena_on(&ql_os);
    size_t capacity = 1;
    for (const struct ql_rule *rule = config->rules->set.rules; rule; rule = rule->next)
        capacity += rule->source.text.length + strlen(rule->source.file) + 64;
    char *buffer = ql_arena_take(&arena, capacity);
    char *path = ql_arena_join(&arena, ql_span_of(folder), QL_SPAN("/rules"));
    if (buffer && path) {
        struct ql_text text = ql_text_in(buffer, capacity);
        for (const struct ql_rule *rule = config->rules->set.rules; rule; rule = rule->next) {
            if (rule->switched_off)
                continue;
            ql_text_add(&text, QL_SPAN("# "));
            for (const char *c = rule->source.file; *c; c++)
                ql_text_add_char(&text, *c == '\n' || *c == '\r' ? '?' : *c);
            ql_text_format(&text, ":%u\n%.*s\n", rule->source.number, QL_SPAN_ARGS(ql_span_trim(rule->source.text)));
        }
        ql_replace_file(path, ql_text_span(&text));
    }
    ql_arena_release(&arena);
}

void ql_folder_follow_edits(void)
{
    ql_config_on_edit = write_rules_in_force;
}

static void furnish(const char *folder, struct ql_arena *arena)
{
    ql_span path = ql_span_of(folder);
    const char *latest = ql_arena_join(arena, ql_span_directory(path), QL_SPAN("latest"));
    struct stat status;
    if (latest && (ql_lstat(latest, &status) < 0 || S_ISLNK(status.st_mode)))
        ql_replace_link(latest, ql_span_base_name(path).bytes);
    ql_config_refresh();
    write_rules_in_force(ql_current_config);
    ql_record_write(folder);
    ql_note(QL_REMARK, "this run's files are in %s", folder);
}

static void make_folder(struct ql_shared *shared)
{
    static uint64_t next_try_ms;
    if (ql_steady_ms() < next_try_ms)
        return;
    struct ql_arena arena = ql_arena_on(&ql_os);
    char buffer[PATH_MAX];
    struct ql_text path = QL_TEXT(buffer);
    const char *chosen = ql_run.settings.directory;
    if (!chosen || chosen[0] != '/')
        ql_text_format(&path, "%s/", ql_run.lineage.directory);
    ql_text_add(&path, ql_span_of(chosen ? chosen : "quietlog-logs"));
    if (!ql_span_ends(ql_text_span(&path), "/"))
        ql_text_add_char(&path, '/');
    size_t directory_length = path.length;
    uint64_t key = joining_key();
    uint64_t started_ns = shared->header.started_ns ? shared->header.started_ns : ql_run.lineage.numbers.started_ns;

    int lock = ql_shared_lock();
    int result = 0;
    if (!shared->header.has_folder) {
        result = ql_shared_back(shared->folder, sizeof shared->folder) ? make_or_join(&path, key, started_ns, &arena)
                                                                       : -ENOMEM;
        if (result >= 0) {
            memcpy(shared->folder, buffer, path.length + 1);
            shared->header.folder_is_joinable = key != 0;
            shared->header.has_folder = true;
        }
    }
    ql_shared_unlock(lock);
    if (result > 0)
        furnish(buffer, &arena);
    if (result < 0) {
        ql_text_truncate(&path, directory_length - 1);
        ql_folder_complain(buffer, result);
        next_try_ms = ql_steady_ms() + RETRY_MS;
    }
    ql_arena_release(&arena);
}

const char *ql_folder_if_made(void)
{
    struct ql_shared *shared = ql_shared;
    return shared && shared->header.has_folder ? shared->folder : NULL;
}

const char *ql_folder_make(void)
{
    if (ql_run.settings.files == QL_FILES_IN_FOLDER && ql_run_shared() && !ql_folder_if_made())
        make_folder(ql_shared);
    return ql_folder_if_made();
}

/* The first machine to ask for a name owns it. */
static bool is_ours_to_append_to(const char *folder, ql_span name)
{
    char claim[PATH_MAX];
    char owner[sizeof ql_run.host + 1];
    struct ql_text text = QL_TEXT(claim);
    if (!ql_shared->header.folder_is_joinable)
        return true;
    ql_text_format(&text, "%s/.owner-%016lx", folder, ql_hash_span(0, name));
    return ql_make_link(claim, ql_run.host) != -EEXIST ||
           ql_span_is(ql_read_link(claim, owner, sizeof owner), ql_run.host);
}

void ql_folder_path_for_appending(const char *folder, ql_span name, struct ql_text *path)
{
    char buffer[sizeof ql_run.host + 2];
    struct ql_text host = QL_TEXT(buffer);
    ql_text_add_char(&host, '.');
    ql_text_add_file_name(&host, ql_span_of(ql_run.host));
    ql_text_add_char(&host, '.');
    bool names_host = ql_span_starts(name, buffer + 1) || ql_span_find(name, ql_text_span(&host)) != QL_NOT_FOUND;
    size_t stem_length = name.length;
    if (names_host || is_ours_to_append_to(folder, name)) {
        host.length = 0;
    } else {
        host.length--;
        for (size_t i = ql_span_directory(name).length; i < name.length; i++)
            stem_length = name.bytes[i] == '.' ? i : stem_length;
    }
    ql_text_format(path, "%s/%.*s%.*s%.*s", folder, QL_SPAN_ARGS(ql_span_first(name, stem_length)),
                   QL_SPAN_ARGS(ql_text_span(&host)), QL_SPAN_ARGS(ql_span_from(name, stem_length)));
}

void ql_folder_complain(const char *path, int error)
{
    struct ql_shared *shared = ql_run_shared();
    if (shared && ql_notes_have_a_place() && !atomic_exchange(&shared->header.file_failure_told, true))
        ql_note(QL_COMPLAINT, "cannot write %s: %s; lines for it stay on their stream", path, ql_error_text(error));
}
