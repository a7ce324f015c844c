#include "lifecycle/start.h"

#include <sys/utsname.h>
#include <unistd.h>

#include "base/calendar.h"
#include "base/hash.h"
#include "config/config.h"
#include "config/discovery.h"
#include "job/destination.h"
#include "job/environment.h"
#include "job/shells.h"
#include "job/tools.h"
#include "lifecycle/rank.h"
#include "lifecycle/run_end.h"
#include "process/notes.h"
#include "process/recorder.h"
#include "process/streams.h"
#include "shm/facts.h"
#include "shm/header.h"
#include "shm/members.h"
#include "sys/clock.h"
#include "sys/files.h"
#include "sys/os.h"
#include "sys/process.h"

enum inheritance {
    NOTHING,        /* no run, a run that has ended, or the run that submitted this batch job */
    UNREADABLE_RUN, /* QUIETLOG_STATE cannot be decoded; a parent may still be capturing stdout */
    RUN_ON_OTHER_MACHINE,
    RUN_OF_INTERACTIVE_SHELL,
    RUN_WITH_OTHER_SETTINGS,
    SAME_RUN,
};

static struct ql_inherited_numbers *const numbers = &ql_run.inherited.numbers;
static bool registered_streams_implicitly;

static void set_flags(uint64_t flags, bool are_set)
{
    numbers->flags = are_set ? numbers->flags | flags : numbers->flags & ~flags;
}

/* Shared memory is created on first use, so its absence means that the run ended only if the first process is gone. */
static bool join_inherited_run(void)
{
    if (ql_run_has(QL_HAS_NO_SHARED_MEMORY))
        return true;
    enum ql_joining joining = ql_shared_join(numbers->id, false);
    ql_shared_arrived(ql_run.pid);
    if (joining != QL_NOT_THERE)
        return true;
    if (ql_process_is_alive((int)numbers->first_pid, numbers->started_ticks))
        return ql_shared_ensure();
    if (ql_shared_is_unlinked_in_use(numbers->id)) {
        numbers->flags |= QL_HAS_NO_SHARED_MEMORY;
        return true;
    }
    /* If memory cannot be shared, assume that the run goes on: wrongly starting a new run would turn data into logs. */
    if (ql_shared_join(numbers->id, true) != QL_JOINED)
        return true;
    ql_shared_detach();
    return false;
}

/*
 * sbatch and similar tools copy the submitter's environment into the job, which must start its own run. A new job id
 * within the same session does not count: that is salloc's command, or an id that was exported by hand.
 */
static bool starts_submitted_job(uint64_t machine)
{
    uint64_t batch_job = ql_batch_job_key(ql_run.environment);
    uint64_t session = (uint64_t)QL_SYSCALL(getsid, 0);
    bool is_submitted = batch_job && batch_job != numbers->batch_job && !ql_run_has(QL_IS_BELOW_LAUNCHER) &&
                        (machine != numbers->machine || session != numbers->session);
    numbers->batch_job = batch_job;
    numbers->session = session;
    return is_submitted;
}

static enum inheritance inherit(uint64_t machine)
{
    const char *state = ql_env_find(ql_run.environment, QL_SPAN(QL_STATE_VARIABLE));
    bool is_known = ql_inherited_decode(&ql_run.inherited, state, &ql_run.arena);
    if (!is_known)
        *numbers = (struct ql_inherited_numbers){0};
    if (starts_submitted_job(machine) && is_known) {
        numbers->flags = numbers->rank = numbers->job = numbers->outputs[0] = numbers->outputs[1] = 0;
        return NOTHING;
    }
    if (!is_known)
        return ql_span_of(state).length ? UNREADABLE_RUN : NOTHING;
    if (numbers->machine != machine)
        return RUN_ON_OTHER_MACHINE;
    if (!join_inherited_run())
        return NOTHING;
    if (ql_run_has(QL_IS_INTERACTIVE_SHELL))
        return RUN_OF_INTERACTIVE_SHELL;
    return numbers->settings_hash == ql_run.settings.hash ? SAME_RUN : RUN_WITH_OTHER_SETTINGS;
}

static void make_paths_absolute(void)
{
    char buffer[PATH_MAX];
    buffer[0] = '\0';
    bool is_known = QL_SYSCALL(getcwd, buffer, sizeof buffer) > 0 && buffer[0] == '/';
    const char *directory = is_known ? ql_arena_copy(&ql_run.arena, ql_span_of(buffer)) : NULL;
    ql_run.inherited.directory = directory ? directory : ".";
    if (!ql_run.settings.hash)
        return;
    ql_publish_absolute(&ql_run.environment, "QUIETLOG_RULES", ":", false, ql_run.inherited.directory, &ql_run.arena);
    if (ql_run.settings.directory)
        ql_publish_absolute(&ql_run.environment, "QUIETLOG_DIR", "", false, ql_run.inherited.directory, &ql_run.arena);
    ql_settings_read(&ql_run.settings, ql_run.environment);
}

static struct ql_job find_job(enum inheritance parent, bool continues_run)
{
    if (ql_run.settings.run)
        return (struct ql_job){.key = ql_hash_span(0, ql_span_of(ql_run.settings.run)) | 1};
    if (continues_run)
        return (struct ql_job){.key = numbers->job_key, .earliest_ns = numbers->job_earliest_ns};
    return parent == RUN_OF_INTERACTIVE_SHELL ? (struct ql_job){0} : ql_job_of(ql_run.environment);
}

/* Processes that belong together but start apart must compute the same id without communicating. */
static void choose_id(enum inheritance parent, struct ql_job job)
{
    enum { PID_REUSE_SECONDS = 3600 };
    uint64_t seed = job.key ^ job.local_key;
    if (!job.key && parent == RUN_OF_INTERACTIVE_SHELL) {
        /* With job control a pipeline is one process group, and so one run. Without, each command is its own run. */
        uint64_t group = (uint64_t)QL_SYSCALL(getpgid, 0);
        numbers->first_pid = group == numbers->shell_group ? numbers->first_pid : group;
        seed = ql_hash_number(numbers->id, numbers->first_pid);
        job.earliest_ns = numbers->started_ns - (uint64_t)PID_REUSE_SECONDS * QL_NS_PER_SECOND;
    } else if (!job.key) {
        seed = ql_hash_number(ql_hash_number(numbers->started_ns, numbers->first_pid), (uintptr_t)&seed);
    }
    seed = ql_hash_number(ql_hash_number(seed, numbers->machine), (uint64_t)QL_SYSCALL(geteuid, 0));
    numbers->id = ql_hash_number(seed, numbers->settings_hash);
    numbers->job_key = job.key ? job.key : numbers->id;
    numbers->job_earliest_ns = job.earliest_ns;
    set_flags(QL_STARTED_APART, job.key);
}

/* A nested run still filters the outer run's streams. If the nested run adds streams, the two get different logs. */
static void register_streams(enum ql_start_mode mode, bool is_nested, bool is_rank)
{
    if (!is_nested)
        memset(numbers->streams, 0, sizeof numbers->streams);
    for (size_t i = 0; mode == QL_START_NEW && i < QL_MAX_KNOWN_STREAMS; i++)
        if (numbers->streams[i].roles && ql_log_id((ql_log)numbers->streams[i].log) == QL_OWN_LOG)
            numbers->streams[i].log |= ql_log_named(numbers->settings_hash);
    for (size_t i = 0; mode == QL_START_NEW && i < QL_COUNT(numbers->outputs); i++)
        numbers->outputs[i] &= ~(uint64_t)QL_LOG_IS_DATA;
    registered_streams_implicitly = !is_nested && mode == QL_JOIN_OR_START && !(numbers->outputs[0] & QL_LOG_IS_DATA);
    /* Ranks that start apart may each have their own files, which must not count as one log. */
    if (mode == QL_START_NEW || (!is_nested && mode == QL_JOIN_OR_START))
        ql_register_streams(is_rank, !ql_run_has(QL_STARTED_APART));
}

static void start_run(enum ql_start_mode mode, enum inheritance parent, uint64_t machine, bool is_rank)
{
    bool continues_run =
        mode == QL_JOIN_OR_START && parent == RUN_ON_OTHER_MACHINE && numbers->settings_hash == ql_run.settings.hash;
    bool is_nested = parent != NOTHING && parent != RUN_ON_OTHER_MACHINE;
    ql_shared_detach();
    ql_run.is_new = true;
    /* Rules and folder stay relative to where the run started, even if the script has changed directory since. */
    if (!continues_run || ql_stat(ql_run.inherited.directory, &(struct stat){0}) < 0)
        make_paths_absolute();
    /* If the settings differ, the launcher may not be merging. */
    uint64_t merge_flag = numbers->settings_hash == ql_run.settings.hash ? QL_LAUNCHER_MERGES : 0;
    numbers->flags &= QL_IS_RANK | QL_HAS_JOB_RANK | merge_flag | (mode == QL_JOIN_OR_START ? QL_IS_BELOW_LAUNCHER : 0);
    set_flags(QL_IS_BARE_COMMAND, mode == QL_JOIN_OR_START && !continues_run);
    set_flags(QL_CONTINUES_RUN, continues_run);
    numbers->machine = machine;
    numbers->settings_hash = ql_run.settings.hash;
    numbers->started_ns = ql_wall_ns();
    numbers->first_pid = (uint64_t)ql_run.pid;
    numbers->started_ticks = ql_ticks_since_boot();
    choose_id(parent, find_job(parent, continues_run));
    ql_run.inherited.found_rules =
        ql_run.settings.rules ? ""
                              : ql_discover_rules(ql_run.inherited.directory, ql_run.environment, &ql_run.arena, NULL);
    numbers->own_stdout = ql_find_job_stdout();
    register_streams(mode, is_nested, is_rank);
    if (mode == QL_START_UNSHARED)
        numbers->flags |= QL_HAS_NO_SHARED_MEMORY;
    else
        ql_shared_sweep(ql_recover_killed_run);
}

static void classify_program(void)
{
    bool is_first = numbers->first_pid == (uint64_t)ql_run.pid;
    ql_run.only_forwards =
        ql_is_launcher_program(ql_run.program) || (!is_first && ql_is_forwarding_program(ql_run.program));
    if (ql_run_has(QL_IS_BARE_COMMAND) && ql_is_text_tool(ql_run.arguments))
        numbers->flags |= QL_IS_UNFILTERED;
    if (!ql_is_wrapper(ql_run.program))
        set_flags(QL_IS_BARE_COMMAND, false);
    struct ql_destination input;
    if (!is_first && ql_span_is(ql_run.program, "tee") && ql_destination_of(STDIN_FILENO, &input) && input.is_pipe &&
        ql_shared_ensure())
        ql_fact_add(QL_PIPE_READ_BY_TEE, input.identity);
    if (ql_is_shell(ql_run.program) && ql_is_interactive_shell(ql_run.arguments, ql_is_terminal(STDIN_FILENO))) {
        numbers->flags |= QL_IS_INTERACTIVE_SHELL;
        if (is_first && ql_shared_is_mapped())
            *ql_shared_word(QL_RUN_IS_SHELL) = true;
        /* A shell with job control is about to lead a process group of its own. */
        numbers->shell_group = (uint64_t)(ql_is_terminal(STDIN_FILENO) ? ql_run.pid : QL_SYSCALL(getpgid, 0));
    }
}

bool ql_run_begin(enum ql_start_mode mode, const char *const *arguments)
{
    ql_run.arena = ql_arena_on(&ql_os);
    ql_run.environment = ql_copy_strings((const char *const *)environ, &ql_run.arena);
    ql_run.arguments = ql_copy_strings(arguments, &ql_run.arena);
    ql_settings_read(&ql_run.settings, ql_run.environment);
    if (!ql_run.environment || !ql_run.arguments || ql_run.settings.off)
        return false;
    ql_run.pid = ql_pid();
    ql_streams_begin();
    ql_run.program = ql_span_base_name(ql_span_of(ql_run.arguments[0]));
    struct utsname system = {0};
    QL_SYSCALL(uname, &system);
    memcpy(ql_run.host, system.nodename, sizeof ql_run.host);
    uint64_t machine = ql_hash_span(0, ql_span_of(ql_run.host));

    enum inheritance parent = inherit(machine);
    struct ql_launch launch = ql_detect_launcher(numbers, ql_run.environment);
    ql_run.was_launched = launch.launcher;
    ql_run.rank_leader = ql_run_has(QL_IS_RANK) && (launch.launcher || launch.has_new_number) ? ql_run.pid : 0;
    if (launch.launcher && parent != NOTHING && parent != UNREADABLE_RUN && parent != RUN_ON_OTHER_MACHINE)
        ql_become_rank(launch.launcher);
    if (parent != SAME_RUN || mode != QL_JOIN_OR_START)
        start_run(mode, parent, machine, launch.launcher);
    if (launch.has_rank_variable || (launch.launcher && ql_run_has(QL_IS_RANK)))
        ql_join_job(launch, ql_run.environment);
    if (ql_run.is_new)
        ql_publish_absolute(&ql_run.environment, "LD_PRELOAD", ": ", true, ql_run.inherited.directory, &ql_run.arena);
    if (mode == QL_JOIN_OR_START) {
        classify_program();
        ql_prepare_for_ranks(launch.launcher);
    } else {
        set_flags(QL_LAUNCHER_MERGES, false);
    }
    return true;
}

void ql_run_prepare(const char *show_label)
{
    /* `quietlog ps` finds runs by their shared memory, which other runs create only at their first line or child. */
    bool is_plain = !ql_run.settings.hash && !*ql_run.inherited.found_rules;
    if (!is_plain || ql_span_starts(ql_run.program, "python"))
        ql_shared_ensure();
    if (is_plain)
        return;
    ql_config_refresh();
    const struct ql_config *config = ql_current_config;
    if (!config)
        return;
    const struct ql_settings *settings = &ql_run.settings;
    if (settings->is_auto || settings->directory || settings->name || config->engine->has_wildcard)
        ql_record_run();
    struct ql_rules_request request = ql_config_request();
    ql_span unknown = ql_rules_unknown_in_show(config->rules, &request);
    if (unknown.length)
        ql_note(QL_NOTE_ERROR, "%s: \"%.*s\" is not a pack or rule name; `quietlog packs` lists the packs", show_label,
                QL_SPAN_ARGS(unknown));
    /* Python's own buffer would hide which thread printed a line. */
    if (config->engine->distinguishes_threads && !ql_env_find(ql_run.environment, QL_SPAN("PYTHONUNBUFFERED")))
        ql_run_set_variable("PYTHONUNBUFFERED", "1");
    if (config->engine->needs_origin || ql_run.settings.blame)
        ql_run.inherited.numbers.flags |= QL_NEEDS_ORIGIN;
    /* After a bare `export LD_PRELOAD`, the run's stdout may be a shell's $(...). Wildcard rules must skip that. */
    if (config->engine->has_wildcard && registered_streams_implicitly && ql_shell_substitutes(STDOUT_FILENO)) {
        ql_run_add_stream(STDOUT_FILENO, QL_SERVES_SUBSTITUTION);
        ql_prepare_for_ranks(false);
    }
}
