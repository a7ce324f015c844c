#include "cause/suspects.h"

#include <signal.h>

#include "base/calendar.h"

/* Output that was on its way as a process ended is no sign that the job went on. */
#define IN_FLIGHT_NS QL_NS_PER_SECOND
#define LONGER_THAN_A_PROBE_NS (5 * QL_NS_PER_SECOND)

enum { TIMEOUTS_STATUS = 124, MAX_WRAPPERS = 4 };

static bool has_lasted(const struct ql_record *record)
{
    return record->ended_ns > record->started_ns + LONGER_THAN_A_PROBE_NS;
}

/* A script also runs probes and chores, and often ignores their failures. */
static bool did_real_work(const struct ql_story *story)
{
    return !ql_story_has(story, QL_SPEAKS_FOR_OTHERS | QL_IS_SHELL) &&
           (story->progress_ns || has_lasted(story->record));
}

static bool has_ended_well(const struct ql_story *story)
{
    return story->record->ended_ns && !story->kind;
}

/* A process with the same program that ends well was a retry, or the work that a probe prepared. */
static bool makes_up_for(const struct ql_story *later, const struct ql_story *failed)
{
    return has_ended_well(later) && !did_real_work(failed) &&
           ql_span_equal(QL_SPAN_IN(later->record->program), QL_SPAN_IN(failed->record->program));
}

bool ql_is_outlived(const struct ql_story *story, const struct ql_stories *all)
{
    uint64_t ended_ns = story->record->ended_ns;
    int rank = ql_rank_of(story);
    QL_EACH_STORY (other, all) {
        if (!ended_ns || ql_story_has(other, QL_SPEAKS_FOR_OTHERS))
            continue;
        bool is_successor = other->record->started_ns > ended_ns;
        bool is_same_rank = rank == ql_rank_of(other);
        if (is_successor && (rank == QL_NO_RANK || is_same_rank) &&
            (ql_story_has(other, QL_LEADS_RANK) || makes_up_for(other, story)))
            return true;
        if (is_successor ? other->progress_ns : is_same_rank && other->progress_ns > ended_ns + IN_FLIGHT_NS)
            return true;
    }
    return false;
}

bool ql_plainly_fails_run(const struct ql_record *record, bool ran_env)
{
    if (!ql_record_has_failed(record))
        return false;
    if (ql_record_has(record, QL_IS_FIRST_PROCESS) || (ran_env && ql_record_has(record, QL_LEADS_RANK)))
        return true;
    return ql_record_has(record, QL_IS_SCRIPTS_COMMAND) &&
           (ql_record_has(record, QL_IS_LAUNCHER) ||
            (has_lasted(record) && record->status && ql_record_has_crashed(record)));
}

/*
 * The shell of `quietlog env` leaves no status. Its script has failed if a command crashed and no real work was done
 * after it, or if its last command failed and no other did the real work.
 */
static bool fails_script(const struct ql_story *command, const struct ql_stories *all)
{
    const struct ql_record *record = command->record;
    bool may_be_chore = !ql_record_has_crashed(record) && !did_real_work(command);
    if (!ql_record_has_failed(record) || record->signal == SIGPIPE || (may_be_chore && !record->line_count))
        return false;
    QL_EACH_STORY (other, all) {
        bool is_later = other->record->started_ns > record->started_ns;
        bool has_done_work = has_ended_well(other) && did_real_work(other);
        if (ql_story_has(other, QL_IS_MAIN) && (may_be_chore ? is_later || has_done_work : is_later && has_done_work))
            return false;
    }
    return !ql_is_outlived(command, all);
}

bool ql_fails_run(const struct ql_story *story, const struct ql_stories *all)
{
    bool is_command =
        ql_story_has(story, QL_IS_SCRIPTS_COMMAND) && !ql_story_has(story, QL_LEADS_RANK | QL_IS_LAUNCHER);
    return is_command ? fails_script(story, all) : ql_plainly_fails_run(story->record, all->ran_env);
}

static bool passes_on_status(const struct ql_record *parent, const struct ql_story *child)
{
    const struct ql_record *record = child->record;
    int signal = ql_record_has(record, QL_HAS_VANISHED) ? SIGKILL : record->signal;
    return parent->status == (signal ? QL_SHELLS_SIGNAL_STATUS + signal : record->status) ||
           (child->told_ns && (parent->status == TIMEOUTS_STATUS || parent->told_ns));
}

/* How well a child's failure explains its parent's. */
enum bearing { NONE, POSSIBLE, SAME_STATUS, REAL_WORK_CRASHED };

static enum bearing bearing_of(const struct ql_story *child, const struct ql_story *parent,
                               const struct ql_stories *all)
{
    const struct ql_record *record = child->record;
    bool is_child = child->machine == parent->machine && !ql_story_has(child, QL_IS_MAIN) &&
                    ql_rank_of(child) == ql_rank_of(parent) && record->started_ns > parent->record->started_ns &&
                    record->started_ns < parent->record->ended_ns;
    if (!is_child || !child->kind || record->signal == SIGPIPE || ql_is_outlived(child, all))
        return NONE;
    bool has_crashed = ql_record_has_crashed(record);
    /* The end of a killed child may have been noticed only as the parent ended. */
    if (has_crashed && did_real_work(child) && child->failed_ns <= parent->record->ended_ns)
        return REAL_WORK_CRASHED;
    if (passes_on_status(parent->record, child))
        return SAME_STATUS;
    return child->told_ns || child->failed_ns > parent->record->ended_ns ? NONE : POSSIBLE;
}

/* Returns the wrapper itself where it failed for a reason of its own. */
static struct ql_suspect look_behind(struct ql_suspect wrapper, const struct ql_stories *all)
{
    const struct ql_story *parent = wrapper.story;
    const struct ql_story *child = NULL;
    enum bearing best = NONE;
    QL_EACH_STORY (other, all) {
        enum bearing bearing = bearing_of(other, parent, all);
        if (bearing > best || (bearing && bearing == best && other->record->ended_ns > child->record->ended_ns)) {
            best = bearing;
            child = other;
        }
    }
    if (!child || (parent->kind == QL_WAS_STOPPED && child->failed_ns > parent->failed_ns))
        return wrapper;
    bool is_shell = ql_story_has(parent, QL_IS_SHELL);
    bool has_only_waited = parent->last_plain_ns < (is_shell ? child->last_ns : child->record->started_ns) ||
                           parent->found[QL_POINTER].finding.evidence;
    bool has_own_error =
        parent->kind == QL_FAILED_WITH_ERROR && parent->found[QL_OWN_ERROR].finding.role != QL_ROLE_HINT;
    bool has_own_reason = has_own_error || parent->kind == QL_CRASHED || parent->kind == QL_WAS_KILLED;
    if (is_shell && best == REAL_WORK_CRASHED)
        return (struct ql_suspect){child, false};
    if (has_own_reason || !(is_shell || has_only_waited))
        return wrapper;
    return (struct ql_suspect){
        child, wrapper.is_doubtful || (is_shell && (best == POSSIBLE || !has_only_waited) && !did_real_work(child))};
}

size_t ql_find_suspects(const struct ql_stories *all, bool takes_outlived, struct ql_suspect *suspects)
{
    size_t count = 0;
    QL_EACH_STORY (story, all) {
        bool is_main = story->kind && (ql_story_has(story, QL_LEADS_RANK) || ql_fails_run(story, all));
        if (!is_main || (!takes_outlived && ql_is_outlived(story, all)))
            continue;
        struct ql_suspect suspect = {story, false};
        const struct ql_story *wrapper = NULL;
        for (int depth = 0; depth < MAX_WRAPPERS && suspect.story != wrapper; depth++) {
            wrapper = suspect.story;
            suspect = look_behind(suspect, all);
        }
        suspects[count++] = suspect;
    }
    return count;
}
