#include "run/config.h"

#include "base/hash.h"
#include "run/notes.h"
#include "run/run.h"
#include "sys/clock.h"
#include "sys/os.h"

enum { CHECK_INTERVAL_MS = 500, RECHECK_INTERVAL_MS = 100, MAX_WAIT_FOR_LOOK_MS = 300, MAX_PROBLEMS_TOLD = 5 };
#define NEVER UINT64_MAX

_Atomic(struct ql_config *) ql_current_config;
atomic_bool ql_config_needs_origin;
void (*ql_config_on_edit)(const struct ql_config *config);
static _Atomic uint64_t next_check_ms;    /* 0 before the first load */
static _Atomic uint64_t looking_since_ms; /* after the first load, only the thread that set this loads again */
static bool jit_may_be_locked;            /* PCRE2's allocator of machine code has a mutex */
/* What was last read from disk, if it is not in force: its files are then the ones to watch. */
static struct ql_loaded_rules *rejected;

struct ql_rules_request ql_config_request(void)
{
    return (struct ql_rules_request){
        .inline_rules = ql_run.settings.inline_rules,
        .files = ql_run.settings.rules,
        .found_file = ql_run.lineage.found_rules,
        .show = ql_run.settings.show,
        .directory = ql_run.lineage.directory,
        .packs = ql_lean_packs,
    };
}

static bool has_users_rules(void)
{
    return ql_run.settings.rules || ql_run.settings.inline_rules || *ql_run.lineage.found_rules;
}

static void drop(struct ql_config *config)
{
    if (config && --config->users == 0) {
        ql_engine_release(config->engine);
        ql_rules_release(config->rules);
    }
}

void ql_config_after_fork(bool was_mid_change)
{
    looking_since_ms = 0;
    if (!was_mid_change)
        return;
    ql_current_config = NULL;
    rejected = NULL;
    next_check_ms = 0;
    jit_may_be_locked = true;
}

static bool put_in_force(struct ql_loaded_rules *rules)
{
    struct ql_process_facts facts = {ql_run.program, ql_run.lineage.numbers.rank, ql_run.environment,
                                     ql_run.settings.split};
    struct ql_config *config = QL_NEW(&rules->arena, struct ql_config, 1);
    struct ql_engine *engine = config ? ql_engine_build(&rules->set, &facts) : NULL;
    if (!ql_ruleset_require(&rules->set, engine))
        return false;
    *config = (struct ql_config){rules, engine, 1};
    engine->compiler.without_jit = jit_may_be_locked;
    ql_config_needs_origin = engine->needs_origin;
    drop(atomic_exchange(&ql_current_config, config));
    return true;
}

static void save_as_last_good(struct ql_shared *shared, const struct ql_loaded_rules *rules)
{
    size_t length = ql_snapshot_length(rules);
    int lock = ql_shared_lock();
    shared->header.snapshot_length = 0;
    if (length <= sizeof shared->snapshot && ql_shared_back(shared->snapshot, length)) {
        ql_snapshot_write(rules, shared->snapshot);
        shared->header.snapshot_hash = ql_hash_span(0, (ql_span){shared->snapshot, length});
        shared->header.snapshot_length = length;
    }
    shared->header.good_rules_hash = rules->hash;
    ql_shared_unlock(lock);
}

static void fall_back_to_last_good(struct ql_shared *shared)
{
    const struct ql_config *current = ql_current_config;
    if (current && current->rules->hash == shared->header.good_rules_hash)
        return;
    struct ql_rules_request request = ql_config_request();
    int lock = ql_shared_lock();
    request.snapshot = (ql_span){shared->snapshot, ql_min(shared->header.snapshot_length, sizeof shared->snapshot)};
    bool is_whole = request.snapshot.length && ql_hash_span(0, request.snapshot) == shared->header.snapshot_hash;
    struct ql_loaded_rules *rules = is_whole ? ql_rules_load(&request) : NULL;
    ql_shared_unlock(lock);
    if (rules && (rules->set.problems || !put_in_force(rules)))
        ql_rules_release(rules);
}

/* Once in the run, by the first process that has somewhere to say it. */
static bool is_ours_to_report(struct ql_shared *shared, uint64_t hash)
{
    return ql_notes_have_a_place() && (!shared || atomic_exchange(&shared->header.reported_rules_hash, hash) != hash);
}

static void report(struct ql_shared *shared, const struct ql_loaded_rules *rules)
{
    if (!is_ours_to_report(shared, rules->hash))
        return;
    const struct ql_problem *problem = rules->set.problems;
    for (int told = 0; problem && told < MAX_PROBLEMS_TOLD; told++, problem = problem->next)
        ql_note(QL_COMPLAINT, "%s", problem->message);
    ql_note(QL_COMPLAINT, "%s%s", problem ? "`quietlog check` lists more errors; " : "",
            ql_current_config ? "the last good rules stay in force" : "nothing is filtered until this is mended");
}

static void load(void)
{
    struct ql_rules_request request = ql_config_request();
    struct ql_loaded_rules *rules = ql_rules_load(&request);
    if (!rules)
        return;
    struct ql_shared *shared = has_users_rules() ? ql_run_shared() : NULL;
    bool is_new_to_the_run = !shared || shared->header.good_rules_hash != rules->hash;
    if (is_new_to_the_run)
        ql_check_patterns(&rules->set, false);
    ql_rules_release(rejected);
    rejected = rules->set.problems || !put_in_force(rules) ? rules : NULL;
    if (rejected) {
        if (shared)
            fall_back_to_last_good(shared);
        report(shared, rules);
    } else if (shared) {
        shared->header.reported_rules_hash = 0;
        if (is_new_to_the_run)
            save_as_last_good(shared, rules);
        if (is_new_to_the_run && ql_config_on_edit)
            ql_config_on_edit(ql_current_config);
    }
}

static const struct ql_loaded_rules *watched_rules(void)
{
    const struct ql_config *current = ql_current_config;
    return rejected || !current ? rejected : current->rules;
}

static void load_and_plan(void *unused)
{
    (void)unused;
    if (!ql_run.settings.problem[0])
        load();
    else if (ql_run.is_new)
        ql_note(QL_COMPLAINT, "%s; nothing is filtered", ql_run.settings.problem);
    bool has_files = !ql_run.settings.problem[0] && (!watched_rules() || watched_rules()->files);
    next_check_ms = has_files ? ql_steady_ms() + CHECK_INTERVAL_MS : NEVER;
}

static void load_first(void *unused)
{
    if (!next_check_ms)
        load_and_plan(unused);
}

/* One thread asks the file system, with its signals open and no lock held: a server may stall for minutes. */
__attribute__((noinline)) static void look_for_edits(uint64_t due_ms)
{
    uint64_t since_ms = 0;
    if (!atomic_compare_exchange_strong(&looking_since_ms, &since_ms, ql_steady_ms())) {
        /* A moment's wait keeps a burst of lines after a silence from passing under the old rules. */
        while (!ql_is_exclusive() && (since_ms = looking_since_ms) && ql_steady_ms() - since_ms < MAX_WAIT_FOR_LOOK_MS)
            ql_sleep_us(100);
        return;
    }
    if (next_check_ms == due_ms) {
        enum ql_change change = watched_rules() ? ql_rules_change(watched_rules()) : QL_CHANGED;
        if (change == QL_CHANGED)
            ql_exclusively(load_and_plan, NULL);
        else
            next_check_ms = ql_steady_ms() + (change == QL_UNCHANGED ? CHECK_INTERVAL_MS : RECHECK_INTERVAL_MS);
    }
    looking_since_ms = 0;
}

void ql_config_refresh(void)
{
    uint64_t due_ms = atomic_load_explicit(&next_check_ms, memory_order_acquire);
    if (due_ms == NEVER || ql_steady_ms() < due_ms)
        return;
    if (due_ms)
        look_for_edits(due_ms);
    else
        ql_exclusively(load_first, NULL);
    ql_notes_flush();
}

struct swap {
    struct ql_config **held;
    void (*carry_over)(void *context, const struct ql_engine *engine);
    void *context;
};

static void swap_exclusively(void *argument)
{
    const struct swap *swap = argument;
    struct ql_config *current = ql_current_config;
    if (current)
        current->users++;
    if (current && *swap->held && swap->carry_over)
        swap->carry_over(swap->context, current->engine);
    drop(*swap->held);
    *swap->held = current;
}

void ql_config_swap(struct ql_config **held, void (*carry_over)(void *context, const struct ql_engine *engine),
                    void *context)
{
    ql_exclusively(swap_exclusively, &(struct swap){held, carry_over, context});
}

void ql_config_prepare_run(void)
{
    if (!has_users_rules() && !ql_run.settings.hash)
        return;
    ql_config_refresh();
    const struct ql_config *config = ql_current_config;
    if (!config)
        return;
    struct ql_rules_request request = ql_config_request();
    ql_span unknown = ql_rules_unknown_in_show(config->rules, &request);
    if (unknown.length)
        ql_note(QL_COMPLAINT, "QUIETLOG_SHOW: \"%.*s\" is no pack or rule name; `quietlog packs` lists the packs",
                QL_SPAN_ARGS(unknown));
    /* Python's own buffer would hide which thread printed a line. */
    if (config->engine->tells_threads_apart && !ql_env_find(ql_run.environment, QL_SPAN("PYTHONUNBUFFERED")))
        ql_run_set_variable("PYTHONUNBUFFERED", "1");
    if (config->engine->needs_origin || ql_run.settings.blame)
        ql_run.lineage.numbers.flags |= QL_NEEDS_ORIGIN;
    if (config->engine->has_wildcard)
        ql_run_spare_substitution();
}
