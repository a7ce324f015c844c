#include "folder/folder.h"

#include "base/calendar.h"
#include "base/hash.h"
#include "config/config.h"
#include "folder/mailbox.h"
#include "folder/run_json.h"
#include "folder/run_json_update.h"
#include "folder/stats.h"
#include "job/file_work.h"
#include "job/keys.h"
#include "job/run.h"
#include "process/notes.h"
#include "shm/header.h"
#include "shm/records.h"
#include "sys/clock.h"
#include "sys/files.h"
#include "sys/kernel.h"
#include "sys/os.h"

enum { MAX_NAME_BYTES = 150, MAX_SUFFIX = 100000, RETRY_MS = 5000, MAX_ZONE_BYTES = 64 * 1024 };
enum { OWNED_BY_ANOTHER = 4096 }; /* an error code above every errno */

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
    int result = path->overflowed ? -ENAMETOOLONG : ql_make_directory(path->bytes, 0777);
    for (int suffix = 2; result == -EEXIST && suffix < MAX_SUFFIX; suffix++) {
        ql_text_truncate(path, stem_length);
        ql_text_format(path, "-%d", suffix);
        result = ql_make_directory(path->bytes, 0777);
    }
    return result;
}

/* The job's key is 0 if only processes that share this machine's memory can belong to the run. */
static struct ql_job job_to_join(void)
{
    const struct ql_inherited_numbers *numbers = &ql_run.inherited.numbers;
    struct ql_job job = {.key = numbers->job_key, .earliest_ns = numbers->job_earliest_ns};
    if (ql_run_has(QL_STARTED_APART) || ql_shared_is_fallback())
        return job;
    /*
     * Each machine's torchrun starts a run of its own, and only its ranks know the job. A torchrun job on a single
     * machine has a unique key (no `earliest_ns`), and needs no marker.
     */
    struct ql_job torchrun = ql_torchrun_job(ql_run.environment);
    if (torchrun.earliest_ns && !*ql_shared_word(QL_EXPECTS_OTHER_MACHINES))
        return torchrun;
    bool may_span_machines = ql_run_has(QL_IS_RANK) || numbers->batch_job || *ql_shared_word(QL_EXPECTS_OTHER_MACHINES);
    return may_span_machines ? job : (struct ql_job){0};
}

/* Adds the marker's target to `path`, which ends in a slash, if that folder exists and the marker is recent enough. */
static bool follow_marker(const char *marker, ql_span name, struct ql_text *path, uint64_t earliest_ns)
{
    struct stat status;
    size_t directory_length = path->length;
    if (ql_lstat(marker, &status) < 0 ||
        (uint64_t)status.st_mtim.tv_sec * QL_NS_PER_SECOND + (uint64_t)status.st_mtim.tv_nsec < earliest_ns)
        return false;
    ql_text_add(path, ql_span_base_name(name));
    if (path->length > directory_length && ql_stat(path->bytes, &status) == 0 && S_ISDIR(status.st_mode))
        return true;
    ql_text_truncate(path, directory_length);
    return false;
}

/*
 * Ranks that start apart find their folder through a marker: the symlink DIR/.job-KEY. Returns true, and adds the
 * folder's name to `path`, if the job has a marker. Otherwise `marker` is the path at which to create one.
 *
 * Some launchers reuse keys, so a marker older than `job.earliest_ns` belongs to an earlier job. Such a marker is never
 * replaced, because two machines could race to replace it. The search goes on with a hash of the key.
 */
static bool find_marker(struct ql_job job, struct ql_text *path, struct ql_text *marker)
{
    char buffer[NAME_MAX + 1];
    for (uint64_t key = ql_hash_span(job.key, ql_span_of(ql_run.settings.name)) | 1;; key = ql_hash_number(key, 0)) {
        ql_text_truncate(marker, 0);
        ql_text_format(marker, "%s.job-%016lx", path->bytes, key);
        ql_span name = ql_read_link(marker->bytes, buffer, sizeof buffer);
        if (!name.length || marker->overflowed)
            return false;
        if (follow_marker(marker->bytes, name, path, job.earliest_ns))
            return true;
    }
}

/* Creating a symlink is atomic even over NFS, so exactly one contender wins. Returns false for the losers. */
static bool place_marker(const char *marker, const char *name)
{
    int result = ql_make_link(marker, name);
    /* Set the marker's time from this machine's clock, since a file server's clock may be minutes off. */
    uint64_t now_ns = ql_wall_ns();
    struct timespec now = {(time_t)(now_ns / QL_NS_PER_SECOND), (long)(now_ns % QL_NS_PER_SECOND)};
    if (result == 0)
        QL_SYSCALL(utimensat, AT_FDCWD, marker, ((struct timespec[]){now, now}), AT_SYMLINK_NOFOLLOW);
    return result != -EEXIST;
}

/* Returns 1 if this process created the folder, 0 if it joined an existing folder, or -errno. */
static int make_or_join(struct ql_text *path, struct ql_job job, uint64_t started_ns, struct ql_arena *arena)
{
    size_t directory_length = path->length;
    char buffer[PATH_MAX];
    struct ql_text marker = QL_TEXT(buffer);
    if (job.key && find_marker(job, path, &marker))
        return 0;
    int result = make_named_folder(path, started_ns, arena);
    if (result < 0 || !job.key || place_marker(marker.bytes, path->bytes + directory_length))
        return result < 0 ? result : 1;
    char own[PATH_MAX];
    memcpy(own, path->bytes, path->length + 1);
    ql_text_truncate(path, directory_length);
    if (find_marker(job, path, &marker)) {
        QL_SYSCALL(unlinkat, AT_FDCWD, own, AT_REMOVEDIR);
        return 0;
    }
    ql_text_add(path, ql_span_of(own + directory_length));
    return 1;
}

/* The user did not ask for quietlog-logs, so hide it from other users and from git. A symlink is left alone. */
static void make_private(struct ql_text *path)
{
    size_t length = path->length;
    int fd = ql_open(path->bytes, O_RDONLY | O_DIRECTORY | O_NOFOLLOW, 0);
    if (fd < 0)
        return;
    QL_SYSCALL(fchmod, fd, 0700);
    ql_close(fd);
    ql_text_add(path, QL_SPAN("/.gitignore"));
    if (!path->overflowed && ql_lstat(path->bytes, &(struct stat){0}) < 0)
        ql_replace_file(path->bytes, QL_SPAN("*\n"));
    ql_text_truncate(path, length);
}

/* In a shared working directory, another user could plant a quietlog-logs to read or redirect the logs. */
static int prepare_directory(struct ql_text *path)
{
    if (ql_run.settings.directory)
        return ql_make_parents(path->bytes);
    /* Drop the trailing slash, or the checks below would follow a symlink. */
    ql_text_truncate(path, path->length - 1);
    int result = ql_make_parents(path->bytes);
    if (result == 0 && (result = ql_make_directory(path->bytes, 0700)) == -EEXIST)
        result = ql_is_owned_by_other_user(path->bytes) ? -OWNED_BY_ANOTHER : 0;
    if (result == 0)
        make_private(path);
    ql_text_add_char(path, '/');
    return result;
}

static void write_active_rules(const struct ql_config *config)
{
    const char *folder = ql_shared_folder();
    if (!folder || !config)
        return;
    ql_stats_share_rules();
    struct ql_arena arena = ql_arena_on(&ql_os);
    size_t capacity = 1;
    for (const struct ql_rule *rule = config->rules->set.rules; rule; rule = rule->next)
        capacity += rule->source.text.length + strlen(rule->source.file) + 64;
    char *buffer = ql_arena_alloc(&arena, capacity);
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

void ql_folder_refresh_rules(void)
{
    ql_killable_begin();
    if (atomic_exchange(&ql_config_was_edited, false))
        write_active_rules(ql_current_config);
    ql_killable_end();
}

static void link_as_latest(const char *folder, struct ql_arena *arena)
{
    ql_span path = ql_span_of(folder);
    const char *latest = ql_arena_join(arena, ql_span_directory(path), QL_SPAN("latest"));
    struct stat status;
    if (latest && (ql_lstat(latest, &status) < 0 || S_ISLNK(status.st_mode)))
        ql_replace_link(latest, ql_span_base_name(path).bytes);
}

static void populate_folder(const char *folder, struct ql_arena *arena)
{
    link_as_latest(folder, arena);
    ql_config_refresh();
    ql_config_was_edited = false;
    write_active_rules(ql_current_config);
    ql_mailbox_open();
    ql_run_json_write(folder);
    ql_run_json_add_cuda();
    ql_note(QL_NOTE_INFO, "this run's files are in %s", folder);
}

/* Adds the directory that holds run folders, with a trailing slash. */
static void add_directory(struct ql_text *path)
{
    const char *chosen = ql_run.settings.directory;
    if (!chosen || chosen[0] != '/')
        ql_text_format(path, "%s/", ql_run.inherited.directory);
    ql_text_add(path, ql_span_of(chosen ? chosen : "quietlog-logs"));
    if (!ql_span_ends(ql_text_span(path), "/"))
        ql_text_add_char(path, '/');
}

static _Atomic uint64_t next_retry_ms;

static void make_folder(void *unused)
{
    (void)unused;
    struct ql_arena arena = ql_arena_on(&ql_os);
    char buffer[PATH_MAX];
    struct ql_text path = QL_TEXT(buffer);
    add_directory(&path);
    size_t directory_length = path.length;
    uint64_t started_ns = ql_shared_started_ns() ? ql_shared_started_ns() : ql_run.inherited.numbers.started_ns;

    int lock;
    int result = ql_shared_lock(&lock) ? 0 : -EBUSY;
    ql_killable_begin();
    if (!result && !ql_shared_folder() && (result = prepare_directory(&path)) == 0) {
        struct ql_job job = job_to_join();
        if ((result = make_or_join(&path, job, started_ns, &arena)) >= 0)
            ql_shared_set_folder(ql_text_span(&path), job.key != 0);
        if (result >= 0)
            ql_record_from_now_on();
    }
    ql_shared_unlock(lock);
    if (result > 0)
        populate_folder(buffer, &arena);
    if (result == 0 && !ql_shared_hash(QL_ACTIVE_RULES_TEXT)) {
        ql_config_refresh();
        ql_stats_share_rules();
    }
    ql_killable_end();
    if (result < 0) {
        ql_text_truncate(&path, directory_length - 1);
        ql_folder_report_error(buffer, result);
        next_retry_ms = ql_steady_ms() + RETRY_MS;
    }
    ql_arena_release(&arena);
}

void ql_folder_restore(void)
{
    const char *folder = ql_shared_folder();
    struct ql_arena arena = ql_arena_on(&ql_os);
    char buffer[PATH_MAX];
    struct ql_text path = QL_TEXT(buffer);
    ql_text_add(&path, ql_span_directory(ql_span_of(folder)));
    if (ql_stat(buffer, &(struct stat){0}) == -ENOENT && prepare_directory(&path) == 0 &&
        ql_make_directory(folder, 0777) == 0)
        link_as_latest(folder, &arena);
    ql_arena_release(&arena);
}

const char *ql_folder_make(void)
{
    if (ql_run.settings.files == QL_FILES_IN_FOLDER && ql_shared_ensure() && !ql_shared_folder() &&
        ql_steady_ms() >= next_retry_ms)
        ql_do_file_work(make_folder, NULL);
    return ql_shared_folder();
}

bool ql_folder_is_due(bool is_long_running)
{
    struct ql_job job = job_to_join();
    if (ql_run.settings.files != QL_FILES_IN_FOLDER || !job.key || ql_shared_folder())
        return false;
    if (ql_run.settings.directory && is_long_running)
        return true;
    char(*buffers)[PATH_MAX] = ql_map(2 * sizeof *buffers);
    if (!buffers)
        return false;
    struct ql_text path = QL_TEXT(buffers[0]);
    struct ql_text marker = QL_TEXT(buffers[1]);
    add_directory(&path);
    bool has_marker = find_marker(job, &path, &marker);
    ql_unmap(buffers, 2 * sizeof *buffers);
    return has_marker;
}

void ql_folder_expect_other_machines(void)
{
    int lock;
    if (!ql_shared_is_first(QL_EXPECTS_OTHER_MACHINES) || !ql_shared_lock(&lock))
        return;
    if (ql_shared_make_folder_joinable()) {
        char buffers[2][PATH_MAX];
        struct ql_text path = QL_TEXT(buffers[0]);
        struct ql_text marker = QL_TEXT(buffers[1]);
        ql_span folder = ql_span_of(ql_shared_folder());
        ql_text_add(&path, ql_span_directory(folder));
        if (!find_marker(job_to_join(), &path, &marker))
            place_marker(marker.bytes, ql_span_base_name(folder).bytes);
    }
    ql_shared_unlock(lock);
}

/*
 * Appends are not atomic between NFS clients, so only one machine may append to a file. The first machine to ask owns
 * the name, and records that in a symlink .owner-HASH whose target is its host name.
 */
static bool acquire_file_name(const char *folder, ql_span name)
{
    char path[PATH_MAX];
    char owner[sizeof ql_run.host + 1];
    struct ql_text text = QL_TEXT(path);
    if (!ql_shared_folder_is_joinable())
        return true;
    ql_text_format(&text, "%s/%.*s", folder, QL_SPAN_ARGS(name));
    /* A file without an owner link predates the launch on other machines, so the first machine owns the file. */
    bool may_acquire = !ql_run_has(QL_STARTED_APART) || ql_lstat(path, &(struct stat){0}) < 0;
    ql_text_truncate(&text, 0);
    ql_text_format(&text, "%s/.owner-%016lx", folder, ql_hash_span(0, name));
    return (may_acquire && ql_make_link(path, ql_run.host) != -EEXIST) ||
           ql_span_is(ql_read_link(path, owner, sizeof owner), ql_run.host);
}

void ql_folder_path_for_appending(const char *folder, ql_span name, struct ql_text *path)
{
    char buffer[sizeof ql_run.host + 2];
    struct ql_text host = QL_TEXT(buffer);
    ql_text_add_char(&host, '.');
    ql_text_add_file_name(&host, ql_span_of(ql_run.host));
    ql_text_add_char(&host, '.');
    bool has_host_name = ql_span_starts(name, buffer + 1) || ql_span_find(name, ql_text_span(&host)) != QL_NOT_FOUND;
    size_t stem_length = name.length;
    if (has_host_name || acquire_file_name(folder, name)) {
        host.length = 0;
    } else {
        host.length--;
        for (size_t i = ql_span_directory(name).length; i < name.length; i++)
            stem_length = name.bytes[i] == '.' ? i : stem_length;
    }
    ql_text_format(path, "%s/%.*s%.*s%.*s", folder, QL_SPAN_ARGS(ql_span_first(name, stem_length)),
                   QL_SPAN_ARGS(ql_text_span(&host)), QL_SPAN_ARGS(ql_span_from(name, stem_length)));
}

void ql_folder_report_error(const char *path, int error)
{
    const char *cause = error == -OWNED_BY_ANOTHER
                            ? "it belongs to another user (choose one with --dir or QUIETLOG_DIR)"
                            : ql_error_text(error);
    if (ql_notes_can_print() && ql_shared_is_first(QL_FILE_FAILURE_NOTED))
        ql_note(QL_NOTE_ERROR, "cannot write %s: %s; its lines are printed instead", path, cause);
}
