#include "config/config.h"

#include "config/added.h"
#include "config/late.h"
#include "job/file_work.h"
#include "job/run.h"
#include "process/notes.h"
#include "process/state.h"
#include "process/thread.h"
#include "shm/header.h"
#include "sys/clock.h"
#include "sys/os.h"

enum { CHECK_INTERVAL_MS = 500, RECHECK_INTERVAL_MS = 100, MAX_WAIT_FOR_POLL_MS = 300, MAX_PROBLEMS_NOTED = 5 };
#define NEVER UINT64_MAX

_Atomic(struct ql_config *) ql_current_config;
atomic_uint ql_config_needs;
atomic_bool ql_config_was_edited;
static _Atomic uint64_t next_check_ms; /* 0 before the first load */
static struct ql_lock poll_lock;       /* only the holder reloads; other threads wait for it only briefly */
static _Atomic uint64_t polling_since_ms;
static bool jit_may_be_locked;  /* a fork may have copied the mutex of PCRE2's JIT allocator */
static atomic_bool is_outdated; /* the active rules were built for another rank */
/* The rules last read from disk, if they had errors. Their files are then the ones to poll. */
static struct ql_loaded_rules *rejected;
static uint64_t loaded_additions; /* the result of additions() at the last load */

struct ql_rules_request ql_config_request(void)
{
    return (struct ql_rules_request){
        .inline_rules = ql_run.settings.inline_rules,
        .files = ql_run.settings.rules,
        .found_file = ql_late_file_or_found(),
        .show = ql_run.settings.show,
        .directory = ql_run.inherited.directory,
        .packs = ql_lean_packs,
        .adds_auto = ql_run.settings.is_auto,
    };
}

/* Changes when the run is given rules from outside; 0 until then. */
static uint64_t additions(void)
{
    return ql_shared_hash(QL_ADDED_TEXT) + ql_shared_hash(QL_LATE_FILE_TEXT);
}

static bool has_user_rules(void)
{
    return ql_run.settings.rules || ql_run.settings.inline_rules || *ql_run.inherited.found_rules || additions();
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
    ql_lock_break(&poll_lock);
    if (!was_mid_change)
        return;
    ql_current_config = NULL;
    rejected = NULL;
    next_check_ms = 0;
    jit_may_be_locked = true;
}

static bool activate(struct ql_loaded_rules *rules)
{
    struct ql_process_facts facts = {ql_run.program,
                                     ql_run.inherited.numbers.rank,
                                     ql_run.environment,
                                     ql_run.settings.split,
                                     ql_settings_tee_rank(&ql_run.settings, ql_run.inherited.numbers.rank),
                                     ql_traits.reads_saved_log};
    struct ql_config *config = QL_NEW(&rules->arena, struct ql_config, 1);
    struct ql_engine *engine = config ? ql_engine_build(&rules->set, &facts) : NULL;
    if (!ql_ruleset_check_alloc(&rules->set, engine))
        return false;
    *config = (struct ql_config){rules, engine, ql_waits_read(rules->added, &engine->compiler), 1};
    engine->compiler.without_jit = jit_may_be_locked;
    ql_config_needs = (engine->needs_origin || ql_run.settings.blame ? QL_NEEDS_CALLERS : 0) |
                      (engine->needs_thread_name || ql_run.settings.format == QL_JSONL ? QL_NEEDS_NAMES : 0) |
                      (engine->writes_files ? QL_NEEDS_FILES : 0) |
                      (engine->distinguishes_threads ? QL_NEEDS_THREADS_APART : 0);
    is_outdated = false;
    drop(atomic_exchange(&ql_current_config, config));
    return true;
}

static void save_as_last_good(const struct ql_loaded_rules *rules)
{
    struct ql_arena arena = ql_arena_on(&ql_os);
    /* If the snapshot does not fit, clear it, so that older rules do not pass for the last good ones. */
    if (!ql_shared_put(QL_SNAPSHOT_TEXT, ql_rules_snapshot(rules, &arena)))
        ql_shared_put(QL_SNAPSHOT_TEXT, QL_SPAN(""));
    *ql_shared_word(QL_GOOD_RULES_HASH) = rules->hash;
    ql_arena_release(&arena);
}

/* Added rules apply even if the files have errors, and apply alone if there are no good files to fall back to. */
static void fall_back_to_last_good(ql_span added)
{
    const struct ql_config *current = ql_current_config;
    if (current && !is_outdated && current->rules->hash == *ql_shared_word(QL_GOOD_RULES_HASH) &&
        ql_span_equal(current->rules->added, added))
        return;
    struct ql_arena arena = ql_arena_on(&ql_os);
    struct ql_rules_request request = ql_config_request();
    request.added = added;
    request.snapshot = ql_shared_get(QL_SNAPSHOT_TEXT, &arena);
    bool has_good = request.snapshot.length > 0;
    /* The broken file appeared after the start. */
    if (request.found_file != ql_run.inherited.found_rules && !ql_span_contains(request.snapshot, request.found_file)) {
        request.found_file = ql_run.inherited.found_rules;
        has_good |= !*request.found_file;
    }
    if (!has_good)
        request = (struct ql_rules_request){.added = added, .files = "", .packs = ql_lean_packs};
    struct ql_loaded_rules *rules = has_good || ql_shared_hash(QL_ADDED_TEXT) ? ql_rules_load(&request) : NULL;
    if (rules && (rules->set.problems || !activate(rules)))
        ql_rules_release(rules);
    ql_arena_release(&arena);
}

/* Reports the errors once per run, from the first process that can print notes. */
static void report(const struct ql_loaded_rules *rules)
{
    if (!ql_notes_can_print() || atomic_exchange(ql_shared_word(QL_REPORTED_RULES_HASH), rules->hash) == rules->hash)
        return;
    const struct ql_problem *problem = rules->set.problems;
    for (int noted = 0; problem && noted < MAX_PROBLEMS_NOTED; noted++, problem = problem->next)
        ql_note(QL_NOTE_ERROR, "%s", problem->message);
    ql_note(QL_NOTE_ERROR, "%s%s", problem ? "`quietlog check` lists more errors; " : "",
            ql_current_config ? "the last valid rules stay active" : "nothing is filtered until this is fixed");
}

static void load(void)
{
    struct ql_arena arena = ql_arena_on(&ql_os);
    loaded_additions = additions();
    ql_late_file_load(&arena);
    struct ql_rules_request request = ql_config_request();
    request.added = ql_added_from_shared(&arena).rules;
    struct ql_loaded_rules *rules = ql_rules_load(&request);
    ql_arena_release(&arena);
    if (!rules)
        return;
    bool shared = has_user_rules();
    bool is_new_to_the_run = !shared || *ql_shared_word(QL_GOOD_RULES_HASH) != rules->hash;
    if (is_new_to_the_run)
        ql_check_patterns(&rules->set);
    ql_rules_release(rejected);
    rejected = rules->set.problems || !activate(rules) ? rules : NULL;
    if (rejected) {
        if (shared)
            fall_back_to_last_good(rules->added);
        report(rules);
    } else if (shared) {
        *ql_shared_word(QL_REPORTED_RULES_HASH) = 0;
        if (is_new_to_the_run) {
            save_as_last_good(rules);
            ql_config_was_edited = true;
        }
    }
}

static const struct ql_loaded_rules *watched_rules(void)
{
    const struct ql_config *current = ql_current_config;
    return rejected || !current ? rejected : current->rules;
}

static void load_and_schedule(void *unused)
{
    (void)unused;
    if (!ql_run.settings.problem[0])
        load();
    else if (ql_run.is_new)
        ql_note(QL_NOTE_ERROR, "%s; nothing is filtered", ql_run.settings.problem);
    next_check_ms = ql_run.settings.problem[0] ? NEVER : ql_steady_ms() + CHECK_INTERVAL_MS;
}

static void load_first(void *unused)
{
    if (!next_check_ms)
        load_and_schedule(unused);
}

/* One thread polls, outside exclusive work and with signals unblocked: a file server may stall for minutes. */
__attribute__((noinline)) static void poll_for_edits(uint64_t due_ms)
{
    if (!poll_lock.owner)
        polling_since_ms = ql_steady_ms();
    if (!ql_lock_try(&poll_lock)) {
        /* Wait briefly, or a burst of lines after a silence would be judged by the old rules. */
        while (!ql_is_exclusive() && poll_lock.owner && !ql_lock_is_ours(&poll_lock) &&
               ql_steady_ms() < polling_since_ms + MAX_WAIT_FOR_POLL_MS)
            ql_sleep_us(100);
        return;
    }
    if (next_check_ms == due_ms) {
        ql_late_file_check();
        enum ql_change change = watched_rules() && !is_outdated ? ql_rules_change(watched_rules()) : QL_CHANGED;
        if (change == QL_UNCHANGED && additions() != loaded_additions)
            change = QL_CHANGED;
        if (change == QL_CHANGED)
            ql_do_file_work(load_and_schedule, NULL);
        else
            next_check_ms = ql_steady_ms() + (change == QL_UNCHANGED ? CHECK_INTERVAL_MS : RECHECK_INTERVAL_MS);
    }
    ql_lock_break(&poll_lock);
}

void ql_config_recover(void)
{
    if (ql_lock_is_ours(&poll_lock))
        ql_lock_break(&poll_lock);
}

void ql_config_invalidate(void)
{
    is_outdated = ql_current_config != NULL;
    if (is_outdated)
        next_check_ms = 1;
}

/* `quietlog wait` must miss no line, so additions are loaded at the very next write. */
static void check_additions(void)
{
    static _Atomic uint64_t noticed;
    uint64_t added = ql_shared_hash(QL_ADDED_TEXT);
    if (added == atomic_load_explicit(&noticed, memory_order_relaxed))
        return;
    if (next_check_ms && next_check_ms != NEVER)
        next_check_ms = 1;
    noticed = added;
}

uint64_t ql_config_due_ms(void)
{
    return atomic_load_explicit(&next_check_ms, memory_order_acquire);
}

bool ql_config_is_due(void)
{
    check_additions();
    return ql_steady_ms() >= ql_config_due_ms();
}

void ql_config_refresh(void)
{
    uint64_t due_ms = next_check_ms;
    if (ql_steady_ms() < due_ms)
        return;
    if (due_ms) {
        poll_for_edits(due_ms);
    } else {
        ql_late_file_check();
        (has_user_rules() ? ql_do_file_work : ql_exclusively)(load_first, NULL);
    }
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
