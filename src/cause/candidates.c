#include "cause/candidates.h"

#include <signal.h>

#include "base/calendar.h"

/* Output that was in flight when a process ended is no sign that the job went on. */
#define IN_FLIGHT_NS QL_NS_PER_SECOND
#define LONGER_THAN_A_PROBE_NS (5 * QL_NS_PER_SECOND)

enum { TIMEOUTS_STATUS = 124, MAX_WRAPPERS = 4 };

static bool has_lasted(const struct ql_record *record)
{
    return record->ended_ns > record->started_ns + LONGER_THAN_A_PROBE_NS;
}

/* A script also runs probes and chores, and often ignores their failures. */
static bool did_real_work(const struct ql_process_history *process)
{
    return !ql_process_has(process, QL_SPEAKS_FOR_OTHERS | QL_IS_SHELL) &&
           (process->progress_ns || has_lasted(process->record));
}

static bool has_ended_well(const struct ql_process_history *process)
{
    return process->record->ended_ns && !process->outcome;
}

/* A later process of the same program that ends well was a retry, or the work that a probe prepared. */
static bool is_retry_of(const struct ql_process_history *later, const struct ql_process_history *failed)
{
    return has_ended_well(later) && !did_real_work(failed) &&
           ql_span_equal(QL_SPAN_IN(later->record->program), QL_SPAN_IN(failed->record->program));
}

bool ql_is_outlived(const struct ql_process_history *process, const struct ql_histories *all)
{
    uint64_t ended_ns = process->record->ended_ns;
    int rank = ql_rank_of(process);
    QL_EACH_PROCESS (other, all) {
        if (!ended_ns || ql_process_has(other, QL_SPEAKS_FOR_OTHERS))
            continue;
        bool is_successor = other->record->started_ns > ended_ns;
        bool is_same_rank = rank == ql_rank_of(other);
        if (is_successor && (rank == QL_NO_RANK || is_same_rank) &&
            (ql_process_has(other, QL_LEADS_RANK) || is_retry_of(other, process)))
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
static bool fails_script(const struct ql_process_history *command, const struct ql_histories *all)
{
    const struct ql_record *record = command->record;
    bool may_be_chore = !ql_record_has_crashed(record) && !did_real_work(command);
    if (!ql_record_has_failed(record) || record->signal == SIGPIPE || (may_be_chore && !record->line_count))
        return false;
    QL_EACH_PROCESS (other, all) {
        bool is_later = other->record->started_ns > record->started_ns;
        bool has_done_work = has_ended_well(other) && did_real_work(other);
        if (ql_process_has(other, QL_IS_MAIN) && (may_be_chore ? is_later || has_done_work : is_later && has_done_work))
            return false;
    }
    return !ql_is_outlived(command, all);
}

bool ql_fails_run(const struct ql_process_history *process, const struct ql_histories *all)
{
    bool is_command =
        ql_process_has(process, QL_IS_SCRIPTS_COMMAND) && !ql_process_has(process, QL_LEADS_RANK | QL_IS_LAUNCHER);
    return is_command ? fails_script(process, all) : ql_plainly_fails_run(process->record, all->ran_env);
}

static bool forwards_status(const struct ql_record *parent, const struct ql_process_history *child)
{
    const struct ql_record *record = child->record;
    int signal = ql_record_has(record, QL_HAS_VANISHED) ? SIGKILL : record->signal;
    return parent->status == (signal ? QL_SHELLS_SIGNAL_STATUS + signal : record->status) ||
           (child->stop_ns && (parent->status == TIMEOUTS_STATUS || parent->stop_ns));
}

/* How well a child's failure explains its parent's. */
enum relevance { NONE, POSSIBLE, SAME_STATUS, REAL_WORK_CRASHED };

static enum relevance relevance_of(const struct ql_process_history *child, const struct ql_process_history *parent,
                                   const struct ql_histories *all)
{
    const struct ql_record *record = child->record;
    bool is_child = child->machine == parent->machine && !ql_process_has(child, QL_IS_MAIN) &&
                    ql_rank_of(child) == ql_rank_of(parent) && record->started_ns > parent->record->started_ns &&
                    record->started_ns < parent->record->ended_ns;
    if (!is_child || !child->outcome || record->signal == SIGPIPE || ql_is_outlived(child, all))
        return NONE;
    bool has_crashed = ql_record_has_crashed(record);
    /* The end of a killed child may have been noticed only as the parent ended. */
    if (has_crashed && did_real_work(child) && child->failed_ns <= parent->record->ended_ns)
        return REAL_WORK_CRASHED;
    if (forwards_status(parent->record, child))
        return SAME_STATUS;
    return child->stop_ns || child->failed_ns > parent->record->ended_ns ? NONE : POSSIBLE;
}

/* Returns the child whose failure the wrapper forwarded, or the wrapper if it failed for a reason of its own. */
static struct ql_candidate unwrap(struct ql_candidate wrapper, const struct ql_histories *all)
{
    const struct ql_process_history *parent = wrapper.process;
    const struct ql_process_history *child = NULL;
    enum relevance best = NONE;
    QL_EACH_PROCESS (other, all) {
        enum relevance relevance = relevance_of(other, parent, all);
        if (relevance > best || (relevance && relevance == best && other->record->ended_ns > child->record->ended_ns)) {
            best = relevance;
            child = other;
        }
    }
    if (!child || (parent->outcome == QL_WAS_STOPPED && child->failed_ns > parent->failed_ns))
        return wrapper;
    bool is_shell = ql_process_has(parent, QL_IS_SHELL);
    bool has_only_waited = parent->last_plain_ns < (is_shell ? child->last_ns : child->record->started_ns) ||
                           parent->found[QL_POINTER].finding.evidence;
    bool has_own_error =
        parent->outcome == QL_FAILED_WITH_ERROR && parent->found[QL_OWN_ERROR].finding.role != QL_ROLE_HINT;
    bool has_own_reason = has_own_error || parent->outcome == QL_CRASHED || parent->outcome == QL_WAS_KILLED;
    if (is_shell && best == REAL_WORK_CRASHED)
        return (struct ql_candidate){child, false};
    if (has_own_reason || !(is_shell || has_only_waited))
        return wrapper;
    return (struct ql_candidate){
        child, wrapper.is_doubtful || (is_shell && (best == POSSIBLE || !has_only_waited) && !did_real_work(child))};
}

size_t ql_find_candidates(const struct ql_histories *all, bool takes_outlived, struct ql_candidate *candidates)
{
    size_t count = 0;
    QL_EACH_PROCESS (process, all) {
        bool is_main = process->outcome && (ql_process_has(process, QL_LEADS_RANK) || ql_fails_run(process, all));
        if (!is_main || (!takes_outlived && ql_is_outlived(process, all)))
            continue;
        struct ql_candidate candidate = {process, false};
        const struct ql_process_history *wrapper = NULL;
        for (int depth = 0; depth < MAX_WRAPPERS && candidate.process != wrapper; depth++) {
            wrapper = candidate.process;
            candidate = unwrap(candidate, all);
        }
        candidates[count++] = candidate;
    }
    return count;
}
