#include "cause/run.h"

#include "base/calendar.h"
#include "cause/root_cause.h"
#include "line/line.h"
#include "reading/reading.h"

enum { SENTENCE_BYTES = 400 };

#define EACH_MACHINE(machine, machines) \
    for (const struct ql_machine *(machine) = (machines); (machine); (machine) = (machine)->next)
#define EACH_RECORD(record, machine)                            \
    for (const struct ql_record *(record) = (machine)->records; \
         (record) < (machine)->records + (machine)->record_count; (record)++)

static const struct ql_record *first_to_fail_run(const struct ql_histories *all)
{
    const struct ql_record *first = NULL;
    QL_EACH_PROCESS (process, all)
        if (ql_fails_run(process, all) && (!first || process->record->ended_ns < first->ended_ns))
            first = process->record;
    return first;
}

/* Facts about all the run's machines and processes together. */
struct run_totals {
    bool is_over;
    bool is_live;
    bool ran_env;
    bool is_idle;
    bool shell_is_local; /* the shell of `quietlog env`, so its state is known */
    bool has_first;
    bool has_unknown_end;             /* of a process that decides the ending */
    const struct ql_machine *overdue; /* a machine that has stopped saving before it was over */
    size_t record_count;
    uint64_t started_ns;
    uint64_t last_ns;
};

static struct run_totals totals_of(const struct ql_machine *machines, uint64_t now_ns)
{
    struct run_totals totals = {0};
    EACH_MACHINE (machine, machines) {
        const struct ql_machine_head *head = &machine->head;
        bool is_overdue = !machine->is_current && now_ns >= head->overdue_ns;
        bool is_over = (head->traits & QL_IS_OVER) || (is_overdue && (head->traits & QL_IS_IDLE));
        totals.is_over |= is_over && (head->traits & QL_BEGAN_RUN);
        totals.is_live |= !is_over && !is_overdue;
        totals.ran_env |= head->traits & QL_RAN_ENV;
        totals.is_idle |= head->traits & QL_IS_IDLE;
        totals.shell_is_local |= machine->is_current && (head->traits & QL_RAN_ENV);
        totals.started_ns = totals.started_ns ? ql_min(totals.started_ns, head->started_ns) : head->started_ns;
        totals.record_count += machine->record_count;
    }
    EACH_MACHINE (machine, machines) {
        EACH_RECORD (record, machine) {
            totals.has_first |= record->pid && ql_record_has(record, QL_IS_FIRST_PROCESS);
            totals.has_unknown_end |= record->pid && !ql_record_has_end(record) &&
                                      ql_record_has(record, totals.ran_env ? QL_LEADS_RANK : QL_IS_FIRST_PROCESS);
            if (record->pid && !record->ended_ns && !(machine->head.traits & QL_IS_OVER))
                totals.overdue = machine;
            /* A killed process's end may have been noticed days later. */
            uint64_t known_ns = ql_record_has(record, QL_HAS_VANISHED) ? record->alive_ns : record->ended_ns;
            totals.last_ns = known_ns > totals.last_ns ? known_ns : totals.last_ns;
        }
    }
    totals.is_live &= !totals.is_over;
    totals.overdue = totals.is_over || totals.is_live ? NULL : totals.overdue;
    return totals;
}

static enum ql_ending ending_of(const struct run_totals *totals, const struct ql_record *failed)
{
    /* A job script may go on after a failed step. Seen from another machine, the end of the step's ranks must do. */
    bool has_step_ended = !totals->shell_is_local && (totals->is_idle || !totals->has_unknown_end);
    if (failed && (!totals->ran_env || !totals->is_live || (has_step_ended && ql_plainly_fails_run(failed, true))))
        return QL_FAILED;
    if (totals->is_live)
        return QL_RUNNING;
    bool is_known = (totals->has_first || totals->ran_env) && !totals->has_unknown_end && !totals->overdue;
    return is_known ? QL_FINISHED : QL_ENDING_UNKNOWN;
}

static ql_span caveat_on(const struct ql_machine *machine, uint64_t now_ns, struct ql_arena *arena)
{
    char buffer[SENTENCE_BYTES];
    struct ql_text text = QL_TEXT(buffer);
    ql_text_format(
        &text, "%.*s has not reported for %s: the job there is silent or was killed; run `quietlog why` there",
        QL_SPAN_ARGS(QL_SPAN_IN(machine->head.host)),
        ql_duration_text((now_ns - machine->head.saved_ns) / QL_NS_PER_SECOND, (char[QL_DURATION_BYTES]){0}));
    return ql_arena_copy_span(arena, ql_text_span(&text));
}

/* The time up to which a process on this machine is known to have printed nothing more. */
static uint64_t watched_until(const struct ql_machine *machine, uint64_t until_ns)
{
    const struct ql_machine_head *head = &machine->head;
    if (machine->is_current || (head->traits & QL_IS_OVER))
        return until_ns;
    uint64_t delay_ns = head->overdue_ns - head->saved_ns;
    return until_ns > head->overdue_ns ? until_ns - delay_ns : ql_min(head->saved_ns, until_ns);
}

static ql_span follow_on_of(const struct ql_process_history *process)
{
    const struct ql_finding *witness = &process->found[QL_WITNESS].finding;
    return ql_message_in(witness->evidence ? witness->text : process->found[QL_FOLLOW_ON].finding.text);
}

/* A rank's processes count as one. Where there are no ranks, all but launchers are rank 0. */
static void describe_ranks(struct ql_diagnosis *diagnosis, const struct ql_histories *all, uint64_t until_ns,
                           struct ql_arena *arena)
{
    size_t size = all->rank_limit ? all->rank_limit : 1;
    struct ql_rank_state *ranks = diagnosis->ranks = QL_NEW(arena, struct ql_rank_state, size);
    const struct ql_process_history **newest = QL_NEW(arena, const struct ql_process_history *, size);
    for (size_t i = 0; ranks && newest && i < all->count; i++) {
        const struct ql_process_history *process = &all->processes[i];
        int rank = all->rank_limit ? ql_rank_of(process) : 0;
        if (rank == QL_NO_RANK)
            continue;
        struct ql_rank_state *state = &ranks[rank];
        const struct ql_process_history *other = newest[rank];
        state->has_ended = diagnosis->ended_ns || (process->record->ended_ns && (!other || state->has_ended));
        if (!other || (!process->last_line.length == !other->last_line.length ? process->last_ns > other->last_ns
                                                                              : process->last_line.length))
            newest[rank] = process;
    }
    for (size_t rank = 0; ranks && newest && rank < size; rank++) {
        const struct ql_process_history *process = newest[rank];
        if (!process)
            continue;
        uint64_t watched_ns = watched_until(process->machine, until_ns);
        ranks[diagnosis->rank_count++] = (struct ql_rank_state){
            (int)rank, process->last_line, (watched_ns - ql_min(process->last_ns, watched_ns)) / QL_NS_PER_SECOND,
            process->outcome && process->outcome != QL_FAILED_WITH_ERROR && all->rank_limit ? follow_on_of(process)
                                                                                            : QL_SPAN(""),
            ranks[rank].has_ended};
    }
}

static void sum_messages(struct ql_diagnosis *diagnosis, const struct ql_machine *machines, struct ql_arena *arena)
{
    enum { CAPACITY = 4 * QL_MESSAGE_COUNTS };
    struct ql_tallied *tallied = diagnosis->tallied = QL_NEW(arena, struct ql_tallied, CAPACITY);
    uint64_t *keys = QL_NEW(arena, uint64_t, CAPACITY);
    EACH_MACHINE (machine, machines) {
        for (size_t i = 0; tallied && keys && machine->messages && i < QL_MESSAGE_COUNTS; i++) {
            const struct ql_message_count *message = &machine->messages[i];
            enum ql_level level = i < QL_WARNING_COUNTS ? QL_WARNING : QL_ERROR;
            ql_span text = {message->text, ql_min(message->length, sizeof message->text)};
            size_t index = 0;
            while (text.length && index < diagnosis->tallied_count && keys[index] != message->template_hash + level)
                index++;
            const char *copy = text.length && index < CAPACITY ? ql_arena_copy(arena, text) : NULL;
            if (copy && index == diagnosis->tallied_count) {
                keys[diagnosis->tallied_count++] = message->template_hash + level;
                tallied[index] = (struct ql_tallied){{copy, text.length}, level, 0};
            }
            if (copy)
                tallied[index].count += message->count;
        }
    }
}

/* Finds a scheduler's reason in the log's tail. A scheduler prints no colours, so the raw bytes are analysed. */
static struct ql_finding scheduler_reason(ql_span tail, struct ql_analysis *analysis, struct ql_arena *arena)
{
    ql_analysis_reset(analysis);
    for (uint64_t number = 1; tail.length; number++) {
        ql_span line = ql_span_first(ql_span_split(&tail, '\n'), QL_MATCHED_BYTES);
        if (!ql_span_starts(line, QL_NOTE_PREFIX))
            ql_analysis_read(analysis, line, number);
    }
    struct ql_findings findings = ql_analysis_findings(analysis, true);
    struct ql_finding reason =
        findings.cause.evidence == QL_OUTSIDE_CAUSE ? findings.cause : findings.first[QL_OUTSIDE_CAUSE];
    const char *text = reason.evidence && reason.role != QL_ROLE_STOP ? ql_arena_copy(arena, reason.text) : NULL;
    return (struct ql_finding){text ? QL_OUTSIDE_CAUSE : QL_NO_EVIDENCE, ql_span_of(text), .rank = QL_NO_RANK,
                               .role = reason.role};
}

static struct ql_histories histories_of(const struct ql_machine *machines, const struct run_totals *totals,
                                        struct ql_run_query query, struct ql_arena *arena)
{
    struct ql_histories all = {QL_NEW(arena, struct ql_process_history, totals->record_count + 1),
                               .ran_env = totals->ran_env};
    struct ql_analysis *analysis = query.patterns ? ql_analysis_new(query.patterns, arena) : NULL;
    EACH_MACHINE (machine, machines) {
        struct ql_timed_finding reason = {.time_ns = machine->head.saved_ns};
        if (analysis && machine->log_tail.length)
            reason.finding = scheduler_reason(machine->log_tail, analysis, arena);
        EACH_RECORD (record, machine) {
            if (!all.processes || !record->pid)
                continue;
            all.processes[all.count] =
                ql_history_of(machine, record, query.is_for_log ? QL_KEPT_PRIVATE : 0, analysis, arena);
            if (reason.finding.evidence && ql_record_has(record, QL_IS_MAIN))
                all.processes[all.count].found[QL_OUTSIDE_CAUSE] = reason;
            int rank = ql_rank_of(&all.processes[all.count++]);
            all.rank_limit = rank != QL_NO_RANK && (size_t)rank >= all.rank_limit ? (size_t)rank + 1 : all.rank_limit;
        }
    }
    return all;
}

/* A machine that has stopped saving is gone if a scheduler has given a reason. */
static void end_by_scheduler(struct ql_diagnosis *diagnosis, const struct ql_histories *all)
{
    QL_EACH_PROCESS (process, all) {
        const struct ql_finding *reason = &process->found[QL_OUTSIDE_CAUSE].finding;
        if (reason->evidence && reason->role != QL_ROLE_STOP && !process->record->ended_ns) {
            diagnosis->ending = QL_FAILED;
            diagnosis->cause = *reason;
            diagnosis->may_go_on = false;
        }
    }
}

struct ql_diagnosis ql_diagnose_run(const struct ql_machine *machines, struct ql_run_query query,
                                    struct ql_arena *arena)
{
    uint64_t now_ns = query.now_ns;
    struct run_totals totals = totals_of(machines, now_ns);
    struct ql_histories all = histories_of(machines, &totals, query, arena);
    const struct ql_record *failed = first_to_fail_run(&all);
    struct ql_diagnosis diagnosis = {ending_of(&totals, failed), .started_ns = totals.started_ns};
    diagnosis.cause.rank = QL_NO_RANK;
    diagnosis.may_go_on = !diagnosis.ending && totals.overdue;
    if (diagnosis.may_go_on)
        end_by_scheduler(&diagnosis, &all);
    if (diagnosis.may_go_on)
        diagnosis.caveat = caveat_on(totals.overdue, now_ns, arena);
    if (diagnosis.ending == QL_FAILED && failed)
        diagnosis.status = ql_describe_end(diagnosis.failed = failed, arena);
    uint64_t progress_ns = 0;
    for (size_t i = 0; i < all.count; i++) {
        const struct ql_process_history *process = &all.processes[i];
        totals.last_ns = process->last_ns > totals.last_ns ? process->last_ns : totals.last_ns;
        if (process->got_to.length && process->progress_ns >= progress_ns &&
            !ql_record_has(process->record, QL_SPEAKS_FOR_OTHERS)) {
            diagnosis.got_to = process->got_to;
            progress_ns = process->progress_ns;
        }
    }
    bool has_ended = diagnosis.ending != QL_RUNNING && !diagnosis.may_go_on;
    diagnosis.ended_ns = has_ended ? totals.last_ns : 0;
    uint64_t until_ns = diagnosis.ending == QL_RUNNING ? now_ns : diagnosis.ended_ns;
    bool has_duration = totals.started_ns && until_ns >= totals.started_ns;
    diagnosis.seconds = has_duration ? (until_ns - totals.started_ns) / QL_NS_PER_SECOND : QL_UNKNOWN_TIME;
    describe_ranks(&diagnosis, &all, has_ended ? totals.last_ns : now_ns, arena);
    sum_messages(&diagnosis, machines, arena);
    if (query.patterns && diagnosis.ending != QL_FINISHED && !diagnosis.cause.evidence)
        ql_find_root_cause(&diagnosis, &all, arena);
    for (size_t i = 0; i < diagnosis.rank_count; i++)
        if (diagnosis.ranks[i].rank == diagnosis.cause.rank)
            diagnosis.ranks[i].follow_on.length = 0;
    return diagnosis;
}
