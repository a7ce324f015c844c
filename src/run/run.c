#include "run/run.h"

#include <sys/utsname.h>
#include <unistd.h>

#include "base/hash.h"
#include "run/discovery.h"
#include "run/environment.h"
#include "run/identity.h"
#include "run/launchers.h"
#include "run/shells.h"
#include "run/streams.h"
#include "sys/clock.h"
#include "sys/files.h"
#include "sys/os.h"
#include "sys/process.h"

struct ql_run ql_run;

enum inheritance {
    NOTHING, /* no run, or one that has ended */
    RUN_ON_OTHER_MACHINE,
    RUN_OF_INTERACTIVE_SHELL,
    RUN_WITH_OTHER_SETTINGS,
    SAME_RUN,
};

static struct ql_lineage_numbers *const numbers = &ql_run.lineage.numbers;
static bool took_streams_unasked;

void ql_run_add_log(int fd, enum ql_role role)
{
    struct ql_destination destination;
    if (ql_destination_of(fd, &destination))
        ql_lineage_add_log(&ql_run.lineage, destination.identity, role);
}

static void add_own_streams(void)
{
    ql_run_add_log(STDOUT_FILENO, QL_ROLE_STDOUT);
    ql_run_add_log(STDERR_FILENO, QL_ROLE_STDERR);
}

void ql_run_spare_substitution(void)
{
    if (took_streams_unasked && ql_shell_substitutes(STDOUT_FILENO))
        ql_run_add_log(STDOUT_FILENO, QL_ROLE_SUBSTITUTION);
}

static void describe_run(struct ql_shared *shared)
{
    uint64_t undescribed = 0;
    if (!atomic_compare_exchange_strong(&shared->header.started_ns, &undescribed, numbers->started_ns))
        return;
    shared->header.id = numbers->id;
    size_t length = 0;
    for (const char **word = ql_run.arguments; *word; word++)
        length += strlen(*word) + 1;
    length = ql_min(length, QL_COMMAND_BYTES - 1);
    if (!ql_shared_back(shared->command, length + 1))
        return;
    struct ql_text command = ql_text_in(shared->command, length + 1);
    for (const char **word = ql_run.arguments; *word; word++)
        ql_text_add(&command, (ql_span){*word, strlen(*word) + 1});
    atomic_store(&shared->header.command_length, (unsigned)length);
}

static void make_shared(void *unused)
{
    (void)unused;
    if (ql_shared)
        return;
    if (ql_run_has(QL_HAS_NO_SHARED_MEMORY) || ql_shared_join(numbers->id, true) != QL_JOINED)
        ql_shared_use_own_memory();
    if (ql_shared)
        describe_run(ql_shared);
}

struct ql_shared *ql_run_shared(void)
{
    if (!atomic_load_explicit(&ql_shared, memory_order_acquire))
        ql_exclusively(make_shared, NULL);
    return ql_shared;
}

void ql_run_expect(int pid)
{
    if (ql_run_shared() && pid > 0)
        ql_shared_expect(pid);
}

/* The memory is made at first need, so its absence means an end only once the first process is gone too. */
static bool join_inherited_run(void)
{
    if (ql_run_has(QL_HAS_NO_SHARED_MEMORY))
        return true;
    enum ql_joining joining = ql_shared_join(numbers->id, false);
    ql_shared_arrived(ql_run.pid);
    if (joining != QL_NOT_THERE)
        return true;
    if (ql_process_lives((int)numbers->founder_pid, numbers->founded_ticks))
        return ql_run_shared() != NULL;
    if (ql_shared_lives_unnamed(numbers->id)) {
        numbers->flags |= QL_HAS_NO_SHARED_MEMORY;
        return true;
    }
    /* Where no memory can be shared, nobody can know of an end. Guessing one would turn data into logs. */
    if (ql_shared_join(numbers->id, true) != QL_JOINED)
        return true;
    ql_shared_abandon();
    return false;
}

static enum inheritance inherit(uint64_t machine)
{
    const char *state = ql_env_find(ql_run.environment, QL_SPAN(QL_STATE_VARIABLE));
    if (!ql_lineage_decode(&ql_run.lineage, state, &ql_run.arena)) {
        *numbers = (struct ql_lineage_numbers){0};
        return NOTHING;
    }
    if (numbers->machine != machine)
        return RUN_ON_OTHER_MACHINE;
    if (!join_inherited_run())
        return NOTHING;
    if (ql_run_has(QL_IS_INTERACTIVE_SHELL))
        return RUN_OF_INTERACTIVE_SHELL;
    return numbers->settings_hash == ql_run.settings.hash ? SAME_RUN : RUN_WITH_OTHER_SETTINGS;
}

static void fix_paths(void)
{
    char buffer[PATH_MAX];
    buffer[0] = '\0';
    bool is_known = QL_SYSCALL(getcwd, buffer, sizeof buffer) > 0 && buffer[0] == '/';
    const char *directory = is_known ? ql_arena_copy(&ql_run.arena, ql_span_of(buffer)) : NULL;
    ql_run.lineage.directory = directory ? directory : ".";
    if (!ql_run.settings.hash)
        return;
    ql_publish_absolute(ql_run.environment, "QUIETLOG_RULES", ":", false, ql_run.lineage.directory, &ql_run.arena);
    if (ql_run.settings.directory)
        ql_publish_absolute(ql_run.environment, "QUIETLOG_DIR", "", false, ql_run.lineage.directory, &ql_run.arena);
    ql_settings_read(&ql_run.settings, ql_run.environment);
}

/* Processes that belong together but start apart must arrive at the same id without talking. */
static void choose_id(enum inheritance inherited, bool settings_are_inherited)
{
    uint64_t key = ql_run.settings.run ? ql_hash_span(0, ql_span_of(ql_run.settings.run)) | 1 : 0;
    if (!key && inherited == RUN_ON_OTHER_MACHINE && settings_are_inherited)
        key = numbers->family;
    if (!key && inherited != RUN_OF_INTERACTIVE_SHELL)
        key = ql_job_key(ql_run.environment);
    uint64_t seed = key;
    if (!key && inherited == RUN_OF_INTERACTIVE_SHELL) {
        /* With job control a pipeline is one process group; without, each command stands alone. */
        uint64_t group = (uint64_t)QL_SYSCALL(getpgid, 0);
        numbers->founder_pid = group == numbers->shell_group ? numbers->founder_pid : group;
        seed = ql_hash_number(numbers->id, numbers->founder_pid);
    } else if (!key) {
        seed = ql_hash_number(ql_hash_number(numbers->started_ns, numbers->founder_pid), (uintptr_t)&seed);
    }
    seed = ql_hash_number(ql_hash_number(seed, numbers->machine), (uint64_t)QL_SYSCALL(geteuid, 0));
    numbers->id = ql_hash_number(seed, numbers->settings_hash);
    numbers->family = key ? key : numbers->id;
    numbers->flags |= key ? QL_STARTED_APART : 0;
}

static void start_run(enum ql_beginning how, enum inheritance inherited, uint64_t machine)
{
    bool settings_are_inherited = numbers->settings_hash == ql_run.settings.hash;
    bool is_nested = inherited != NOTHING && inherited != RUN_ON_OTHER_MACHINE;
    ql_shared_abandon();
    ql_run.is_new = true;
    fix_paths();
    numbers->flags &= QL_IS_RANK;
    numbers->machine = machine;
    numbers->settings_hash = ql_run.settings.hash;
    numbers->started_ns = ql_wall_ns();
    numbers->founder_pid = (uint64_t)ql_run.pid;
    numbers->founded_ticks = ql_ticks_since_boot();
    choose_id(inherited, settings_are_inherited);
    ql_run.lineage.found_rules =
        ql_run.settings.rules ? ""
                              : ql_discover_rules(ql_run.lineage.directory, ql_run.environment, &ql_run.arena, NULL);
    if (!is_nested)
        memset(numbers->logs, 0, sizeof numbers->logs);
    if (how == QL_START_UNSHARED) {
        numbers->flags |= QL_HAS_NO_SHARED_MEMORY;
        return;
    }
    took_streams_unasked = !is_nested && how == QL_JOIN_OR_START;
    if (!is_nested || how == QL_START_ANEW)
        add_own_streams();
    ql_shared_sweep();
}

static bool is_read_by_launcher(int fd, enum ql_launcher launcher)
{
    struct ql_destination destination;
    /* torchrun --tee follows its ranks' files; the others read pipes and terminals. */
    return ql_destination_of(fd, &destination) && !ql_lineage_roles_of(&ql_run.lineage, destination.identity) &&
           (launcher == QL_TORCHRUN || !destination.is_regular);
}

static void become_rank(enum ql_launcher launcher)
{
    if (ql_shared && (is_read_by_launcher(STDOUT_FILENO, launcher) || is_read_by_launcher(STDERR_FILENO, launcher)))
        ql_shared_mark(launcher == QL_TORCHRUN ? QL_PID_OF_TORCHRUN : QL_PID_OF_LAUNCHER,
                       (uint64_t)QL_SYSCALL(getppid, 0));
    add_own_streams();
}

static enum ql_buffering buffering_of_python(void)
{
    bool is_unbuffered = ql_span_of(ql_env_find(ql_run.environment, QL_SPAN("PYTHONUNBUFFERED"))).length > 0;
    for (const char **word = ql_run.arguments + 1;
         *word && **word == '-' && !ql_span_in_list(ql_span_of(*word), QL_SPAN("-c,-m"), ','); word++)
        is_unbuffered |= strcspn(*word + 1, "u") < strcspn(*word + 1, "-cmWX");
    return is_unbuffered ? QL_UNBUFFERED : QL_BUFFERED;
}

static void notice_program(void)
{
    bool is_first = numbers->founder_pid == (uint64_t)ql_run.pid;
    ql_run.only_passes_on =
        ql_is_launcher_program(ql_run.program) || (!is_first && ql_is_passing_program(ql_run.program));
    struct ql_destination input;
    if (!is_first && ql_span_is(ql_run.program, "tee") && ql_destination_of(STDIN_FILENO, &input) && input.is_pipe &&
        ql_run_shared())
        ql_shared_mark(QL_PIPE_READ_BY_TEE, input.identity);
    if (ql_is_shell(ql_run.program) && ql_is_interactive_shell(ql_run.arguments, ql_is_terminal(STDIN_FILENO))) {
        numbers->flags |= QL_IS_INTERACTIVE_SHELL;
        /* The shell is about to lead a group of its own, if it has job control. */
        numbers->shell_group = (uint64_t)(ql_is_terminal(STDIN_FILENO) ? ql_run.pid : QL_SYSCALL(getpgid, 0));
    }
}

bool ql_run_begin(enum ql_beginning how, const char *const *arguments)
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

    enum inheritance inherited = inherit(machine);
    enum ql_launcher launcher = ql_notice_launcher(numbers, ql_run.environment);
    if (launcher && inherited != NOTHING && inherited != RUN_ON_OTHER_MACHINE)
        become_rank(launcher);
    if (inherited != SAME_RUN || how != QL_JOIN_OR_START)
        start_run(how, inherited, machine);
    if (ql_run.is_new)
        ql_publish_absolute(ql_run.environment, "LD_PRELOAD", ": ", true, ql_run.lineage.directory, &ql_run.arena);
    if (how == QL_JOIN_OR_START)
        notice_program();
    return true;
}

void ql_run_set_variable(const char *name, const char *value)
{
    ql_publish(ql_run.environment, name, ql_span_of(value), &ql_run.arena);
}

void ql_run_publish(void)
{
    /* Only now, because the rules may have set PYTHONUNBUFFERED. */
    if (ql_span_starts(ql_run.program, "python"))
        ql_run.buffering = buffering_of_python();
    ql_span state = ql_lineage_encode(&ql_run.lineage, &ql_run.arena);
    if (state.length && !ql_span_is(state, ql_env_find(ql_run.environment, QL_SPAN(QL_STATE_VARIABLE))))
        ql_run_set_variable(QL_STATE_VARIABLE, state.bytes);
}
