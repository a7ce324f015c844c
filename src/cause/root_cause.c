/*
 * The first of these rules that applies names the cause:
 *
 * 1. A rank that was killed before any other failed, as its launcher or its own record says. A scheduler's line on
 *    memory explains the kill.
 * 2. The first process to fail, by an error, a crash or a bare status, before any was signalled to stop.
 * 3. The scheduler's reason, such as a time limit.
 * 4. A rank that had just printed an error when its launcher stopped all ranks, as under MPI_Abort.
 * 5. A kill of several processes at once.
 * 6. As a guess, the rank that left early, or that the others waited for in vain.
 * 7. The launcher's own error.
 * 8. The signal that stopped the job, with its sender if known.
 * 9. The exit status of the first candidate.
 */
#include "cause/root_cause.h"

#include <signal.h>

#include "base/calendar.h"
#include "cause/groups.h"

/* The longest time from a process's error to its end, or from that end to the launcher's signals. */
#define TEARDOWN_NS (2 * QL_NS_PER_SECOND)
#define NEVER UINT64_MAX
#define OUTCOME(name) (1U << QL_##name)

enum { SENTENCE_BYTES = 200 };

/* The first candidate to fail, among those with certain outcomes. */
struct earliest {
    struct ql_candidate candidate;
    uint64_t time_ns;
    size_t count;
    size_t ties;
};

struct search {
    const struct ql_histories *all;
    struct ql_candidate *candidates;
    size_t candidate_count;
    struct ql_diagnosis *diagnosis;
    struct ql_arena *arena;
    const struct ql_process_history *first[QL_EVIDENCE_COUNT]; /* the first process to print each kind of evidence */
    struct earliest stop;          /* the first stop signal, which explains later failures */
    bool was_stopped_from_outside; /* and not by the launcher's own choice */
};

ql_span ql_describe_end(const struct ql_record *record, struct ql_arena *arena)
{
    char buffer[SENTENCE_BYTES];
    struct ql_text text = QL_TEXT(buffer);
    ql_text_format(&text, "%.*s ", QL_SPAN_ARGS(QL_SPAN_IN(record->program)));
    ql_text_add_end(&text, record);
    return ql_arena_copy_span(arena, ql_text_span(&text));
}

static void set_cause(const struct search *search, const struct ql_process_history *process, struct ql_finding finding,
                      uint64_t time_ns)
{
    struct ql_diagnosis *diagnosis = search->diagnosis;
    /* A launcher may report on a rank of another machine. */
    bool is_ranks_own = finding.rank != QL_NO_RANK && finding.rank == ql_rank_of(process);
    diagnosis->cause = finding;
    diagnosis->cause_host = is_ranks_own ? QL_SPAN_IN(process->machine->head.host) : QL_SPAN("");
    diagnosis->cause_ns = time_ns;
    diagnosis->got_to = is_ranks_own && process->got_to.length ? process->got_to : diagnosis->got_to;
}

static void cause_from_line(const struct search *search, const struct ql_process_history *process,
                            enum ql_evidence kind)
{
    const struct ql_timed_finding *found = &process->found[kind];
    struct ql_finding finding = found->finding;
    bool is_rank = ql_rank_of(process) != QL_NO_RANK;
    finding.rank = is_rank && kind != QL_OUTSIDE_CAUSE ? ql_rank_of(process) : finding.rank;
    set_cause(search, process, finding, found->time_ns);
    /* The reason may be the line before an abort, or a line after an error that was handled. */
    if (kind == QL_POINTER ? is_rank : finding.is_guess && process->last_plain_ns > found->time_ns)
        search->diagnosis->last_words = process->last_plain_line;
}

/* `others` counts the processes that ended in the same way at the same time. */
static void cause_from_end(const struct search *search, const struct ql_process_history *process, size_t others)
{
    char buffer[SENTENCE_BYTES];
    struct ql_text text = QL_TEXT(buffer);
    bool has_vanished = ql_process_has(process, QL_HAS_VANISHED);
    ql_text_add(&text, ql_describe_end(process->record, search->arena));
    if (has_vanished)
        ql_text_add(&text, QL_SPAN(" (SIGKILL, as when memory runs out; or a stack overflow)"));
    if (others)
        ql_text_format(&text, ", together with %zu more", others);
    struct ql_finding finding = {QL_POINTER, ql_arena_copy_span(search->arena, ql_text_span(&text)),
                                 .rank = others ? QL_NO_RANK : ql_rank_of(process)};
    set_cause(search, process, finding, has_vanished ? 0 : process->failed_ns);
    search->diagnosis->last_words =
        others || ql_process_has(process, QL_SPEAKS_FOR_OTHERS) ? QL_SPAN("") : process->last_line;
}

static void cause_from_signal(const struct search *search, const struct ql_process_history *process, bool names_rank)
{
    const struct ql_record *record = process->record;
    char buffer[SENTENCE_BYTES];
    struct ql_text text = QL_TEXT(buffer);
    ql_text_add(&text, QL_SPAN("stopped by "));
    ql_text_add_signal(&text, record->stop_signal);
    if (record->sender[0])
        ql_text_format(&text, " from %.*s", QL_SPAN_ARGS(QL_SPAN_IN(record->sender)));
    else if (record->stop_signal == SIGINT && !record->sender_pid)
        ql_text_add(&text, QL_SPAN(" (probably Ctrl-C)"));
    struct ql_finding finding = {QL_OUTSIDE_CAUSE, ql_arena_copy_span(search->arena, ql_text_span(&text)),
                                 .rank = names_rank ? ql_rank_of(process) : QL_NO_RANK};
    set_cause(search, process, finding, process->stop_ns);
    search->diagnosis->last_words = names_rank ? process->last_plain_line : QL_SPAN("");
}

static void cause_from_absence(const struct search *search, const struct ql_process_history *process)
{
    bool has_left = process->record->ended_ns && !process->outcome;
    ql_span text = has_left ? QL_SPAN("it ended with status 0 while other ranks still needed it")
                            : QL_SPAN("it stopped responding while other ranks waited for it");
    set_cause(search, process, (struct ql_finding){QL_WITNESS, text, .rank = ql_rank_of(process), .is_guess = true},
              has_left ? process->record->ended_ns : process->last_ns);
    search->diagnosis->last_words = process->last_plain_line;
}

static const struct ql_timed_finding *first_line(const struct search *search, enum ql_evidence kind)
{
    static const struct ql_timed_finding none = {.finding.rank = QL_NO_RANK, .time_ns = NEVER};
    return search->first[kind] ? &search->first[kind]->found[kind] : &none;
}

/* A time limit or an OOM kill explains a bare stop signal, whichever was printed first. */
static bool comes_first(const struct ql_timed_finding *a, const struct ql_timed_finding *b)
{
    bool is_bare = a->finding.role == QL_ROLE_STOP;
    return b->time_ns == NEVER || (is_bare == (b->finding.role == QL_ROLE_STOP) ? a->time_ns < b->time_ns : !is_bare);
}

static void offer_lines(struct search *search, const struct ql_process_history *process, uint64_t since_ns)
{
    for (enum ql_evidence kind = QL_FOLLOW_ON; kind < QL_EVIDENCE_COUNT; kind++) {
        const struct ql_timed_finding *found = &process->found[kind];
        if (found->finding.evidence && found->time_ns >= since_ns && comes_first(found, first_line(search, kind)))
            search->first[kind] = process;
    }
}

/* Uses the candidates' lines, and the lines that launchers and running ranks printed since a failed rank started. */
static void find_first_lines(struct search *search)
{
    uint64_t since_ns = NEVER;
    for (size_t i = 0; i < search->candidate_count; i++) {
        const struct ql_process_history *process = search->candidates[i].process;
        offer_lines(search, process, 0);
        since_ns = ql_rank_of(process) == QL_NO_RANK ? since_ns : ql_min(since_ns, process->record->started_ns);
    }
    QL_EACH_PROCESS (process, search->all) {
        bool is_around = ql_process_has(process, QL_SPEAKS_FOR_OTHERS | QL_IS_FIRST_PROCESS) ||
                         (ql_process_has(process, QL_LEADS_RANK) && !process->record->ended_ns);
        if (is_around && !ql_is_outlived(process, search->all))
            offer_lines(search, process, since_ns == NEVER ? 0 : since_ns);
    }
}

/* A vanished process is noticed late, and its launcher may have reported the death earlier. */
static uint64_t failure_time(const struct search *search, const struct ql_process_history *process)
{
    const struct ql_timed_finding *pointer = first_line(search, QL_POINTER);
    bool is_named = pointer->finding.rank != QL_NO_RANK && pointer->finding.rank == ql_rank_of(process);
    return is_named && process->outcome == QL_WAS_KILLED ? ql_min(process->failed_ns - 1, pointer->time_ns)
                                                         : process->failed_ns;
}

/* A launcher repeats its ranks' errors, and fails because they failed. A shell likewise only forwards a status. */
static bool only_forwards(const struct ql_process_history *process)
{
    bool is_script = ql_process_has(process, QL_IS_SHELL) && !ql_process_has(process, QL_LEADS_RANK);
    return process->outcome != QL_WAS_STOPPED && process->outcome != QL_WAS_KILLED &&
           (ql_process_has(process, QL_SPEAKS_FOR_OTHERS) || (is_script && process->outcome == QL_FAILED_UNEXPLAINED));
}

static struct earliest earliest_of(const struct search *search, unsigned outcomes)
{
    struct earliest earliest = {.time_ns = NEVER};
    for (size_t i = 0; i < search->candidate_count; i++) {
        const struct ql_process_history *process = search->candidates[i].process;
        if (!(outcomes >> process->outcome & 1) || only_forwards(process))
            continue;
        uint64_t time_ns = failure_time(search, process);
        earliest.count++;
        earliest.ties += time_ns == earliest.time_ns;
        if (time_ns < earliest.time_ns)
            earliest = (struct earliest){search->candidates[i], time_ns, earliest.count, 0};
    }
    return earliest;
}

#define BY_ITSELF (OUTCOME(FAILED_WITH_ERROR) | OUTCOME(CRASHED) | OUTCOME(FAILED_UNEXPLAINED))

static const struct ql_process_history *leader_of(const struct search *search, int rank)
{
    const struct ql_process_history *newest = NULL;
    QL_EACH_PROCESS (process, search->all)
        if (rank != QL_NO_RANK && ql_rank_of(process) == rank && ql_process_has(process, QL_LEADS_RANK) &&
            (!newest || process->record->started_ns > newest->record->started_ns))
            newest = process;
    return newest;
}

static void explain_kill(const struct search *search)
{
    const struct ql_finding *reason = &first_line(search, QL_OUTSIDE_CAUSE)->finding;
    if (reason->evidence && reason->role != QL_ROLE_STOP)
        search->diagnosis->cause.text = reason->text;
}

/* If the only rank on a machine is killed, no process is left there to save its end. */
static bool by_launcher_of_lost_rank(struct search *search)
{
    const struct ql_timed_finding *pointer = first_line(search, QL_POINTER);
    const struct ql_process_history *rank = leader_of(search, pointer->finding.rank);
    struct earliest other = earliest_of(search, BY_ITSELF | OUTCOME(WAS_KILLED) | OUTCOME(WAS_STOPPED));
    if (!rank || rank->record->ended_ns || rank->machine->is_current || other.time_ns < pointer->time_ns)
        return false;
    cause_from_line(search, search->first[QL_POINTER], QL_POINTER);
    search->diagnosis->cause_host = QL_SPAN_IN(rank->machine->head.host);
    explain_kill(search);
    return true;
}

static bool by_kill(struct search *search)
{
    struct earliest killed = earliest_of(search, OUTCOME(WAS_KILLED));
    const struct ql_process_history *failed = earliest_of(search, BY_ITSELF).candidate.process;
    /* If most ranks got a stop signal and this rank did not, it was already dead. */
    bool died_before_stop = killed.time_ns < search->stop.time_ns || search->stop.count > killed.count;
    if (!killed.count || killed.ties || !died_before_stop || (failed && failed->record->ended_ns <= killed.time_ns) ||
        killed.candidate.process->found[QL_POINTER].finding.role == QL_ROLE_EXIT)
        return false;
    cause_from_end(search, killed.candidate.process, 0);
    /* If the processes have no ranks, their parent's message may number them. */
    if (!search->all->rank_limit)
        search->diagnosis->cause.rank = first_line(search, QL_POINTER)->finding.rank;
    explain_kill(search);
    return true;
}

/* The first rank that had just printed an error, or called an abort, and did not end by itself; or NULL. */
static const struct ql_process_history *cut_short(const struct search *search, uint64_t not_before_ns,
                                                  uint64_t before_ns)
{
    const struct ql_process_history *first = NULL;
    QL_EACH_PROCESS (process, search->all)
        if (process->dying_ns > not_before_ns && process->dying_ns < before_ns && ql_rank_of(process) != QL_NO_RANK &&
            (!first || process->dying_ns < first->dying_ns))
            first = process;
    return search->was_stopped_from_outside ? NULL : first;
}

static void cause_from_own_line(const struct search *search, const struct ql_process_history *process)
{
    bool has_error = process->found[QL_OWN_ERROR].finding.evidence;
    cause_from_line(search, process, has_error ? QL_OWN_ERROR : QL_POINTER);
}

static bool by_first_to_fail(struct search *search)
{
    struct earliest first = earliest_of(search, BY_ITSELF);
    const struct ql_process_history *process = first.candidate.process;
    if (first.time_ns >= search->stop.time_ns)
        return false;
    const struct ql_process_history *earlier = cut_short(search, first.time_ns - TEARDOWN_NS, first.time_ns);
    const struct ql_timed_finding *repeated = first_line(search, QL_OWN_ERROR);
    if (earlier && earlier->found[QL_OWN_ERROR].finding.is_crash_report) {
        cause_from_own_line(search, earlier);
    } else if (process->outcome == QL_FAILED_WITH_ERROR) {
        cause_from_own_line(search, process);
    } else if (process->outcome == QL_FAILED_UNEXPLAINED && process->found[QL_POINTER].finding.evidence) {
        cause_from_own_line(search, process);
        explain_kill(search);
    } else {
        cause_from_end(search, process, 0);
        /* Open MPI has its launcher print a rank's error. */
        if (process->outcome == QL_FAILED_UNEXPLAINED && repeated->finding.is_crash_report &&
            ql_process_has(search->first[QL_OWN_ERROR], QL_IS_LAUNCHER) &&
            repeated->time_ns + TEARDOWN_NS > first.time_ns) {
            search->diagnosis->cause.text = repeated->finding.text;
            search->diagnosis->cause.is_guess = true;
        }
    }
    search->diagnosis->cause.is_guess |= first.candidate.is_doubtful;
    return true;
}

static bool by_scheduler(struct search *search)
{
    const struct ql_finding *reason = &first_line(search, QL_OUTSIDE_CAUSE)->finding;
    if (!reason->evidence || reason->role == QL_ROLE_STOP)
        return false;
    cause_from_line(search, search->first[QL_OUTSIDE_CAUSE], QL_OUTSIDE_CAUSE);
    return true;
}

/* MPI_Abort has all ranks killed, the caller too. */
static bool by_rank_cut_short(struct search *search)
{
    const struct ql_process_history *process = cut_short(
        search, ql_min(search->diagnosis->failed->ended_ns, search->stop.time_ns) - QL_SOON_NS, search->stop.time_ns);
    if (process)
        cause_from_own_line(search, process);
    return process;
}

static bool by_kill_of_many(struct search *search)
{
    struct earliest killed = earliest_of(search, OUTCOME(WAS_KILLED));
    if (killed.time_ns >= search->stop.time_ns)
        return false;
    cause_from_end(search, killed.candidate.process, killed.ties);
    return true;
}

/* The only rank that ended well before `until_ns`, or did not wait, or has a different last line; or NULL. */
static const struct ql_process_history *absent_rank(const struct search *search, uint64_t until_ns, bool has_waited)
{
    enum { LEFT, DID_NOT_WAIT, WAYS };
    struct ql_rank_state *ranks = QL_NEW(search->arena, struct ql_rank_state, search->all->count);
    const struct ql_process_history **processes =
        QL_NEW(search->arena, const struct ql_process_history *, search->all->count);
    const struct ql_process_history *last[WAYS] = {0};
    size_t counts[WAYS] = {0};
    size_t count = 0;
    QL_EACH_PROCESS (process, search->all) {
        if (!ranks || !processes || ql_rank_of(process) == QL_NO_RANK || !ql_process_has(process, QL_LEADS_RANK) ||
            ql_is_outlived(process, search->all))
            continue;
        processes[count] = process;
        ranks[count++] = (struct ql_rank_state){ql_rank_of(process), .last_line = process->last_plain_line};
        bool is[WAYS] = {!process->outcome && process->record->ended_ns && process->last_ns < until_ns,
                         has_waited && !ql_has_waited(process)};
        for (size_t way = 0; way < WAYS; way++) {
            last[way] = is[way] ? process : last[way];
            counts[way] += is[way];
        }
    }
    for (size_t way = 0; way < WAYS; way++)
        if (counts[way] == 1 && count > 1)
            return last[way];
    struct ql_rank_groups groups = ql_group_ranks(ranks, count, QL_BY_LAST_LINE, 2, search->arena);
    bool has_odd_one = has_waited && groups.count == 2 && groups.groups[0].count == 1 && groups.groups[1].count > 1;
    const struct ql_process_history *odd = has_odd_one ? processes[groups.groups[0].first - ranks] : NULL;
    return odd && !ql_has_waited(odd) ? odd : NULL;
}

static bool by_absence(struct search *search)
{
    struct earliest follower = earliest_of(search, OUTCOME(FOLLOWED_ANOTHER));
    bool has_waited = ql_min(follower.time_ns, first_line(search, QL_WITNESS)->time_ns) < search->stop.time_ns;
    if (!has_waited && search->was_stopped_from_outside)
        return false;
    const struct ql_process_history *absent =
        absent_rank(search, ql_min(follower.time_ns, search->stop.time_ns), has_waited);
    if (absent) {
        cause_from_absence(search, absent);
    } else if (has_waited) {
        cause_from_line(search, search->first[QL_WITNESS] ? search->first[QL_WITNESS] : follower.candidate.process,
                        search->first[QL_WITNESS] ? QL_WITNESS : QL_FOLLOW_ON);
        search->diagnosis->cause.rank = QL_NO_RANK;
        search->diagnosis->cause.is_guess = true;
    }
    return absent || has_waited;
}

/* The launcher's ranks may have no records, or may never have started. */
static bool by_launcher(struct search *search)
{
    for (enum ql_evidence kind = QL_OWN_ERROR; kind >= QL_POINTER; kind--) {
        const struct ql_process_history *process = search->first[kind];
        if (first_line(search, kind)->time_ns < search->stop.time_ns && only_forwards(process)) {
            cause_from_line(search, process, kind);
            return true;
        }
    }
    return false;
}

/* A scheduler or a launcher signals all ranks at once, so a rank is named only if no other got the signal. */
static bool by_signal(struct search *search)
{
    const struct ql_process_history *process = search->stop.candidate.process;
    size_t alike = 0;
    for (size_t i = 0; process && i < search->candidate_count; i++) {
        const struct ql_process_history *other = search->candidates[i].process;
        alike += other->stop_ns && other->stop_ns < process->stop_ns + TEARDOWN_NS &&
                 ql_span_equal(QL_SPAN_IN(other->record->sender), QL_SPAN_IN(process->record->sender));
    }
    if (process)
        cause_from_signal(search, process,
                          alike == 1 && ql_rank_of(process) != QL_NO_RANK && search->diagnosis->rank_count > 1);
    else if (search->first[QL_OUTSIDE_CAUSE])
        cause_from_line(search, search->first[QL_OUTSIDE_CAUSE], QL_OUTSIDE_CAUSE);
    return search->diagnosis->cause.evidence;
}

static bool by_status(struct search *search)
{
    if (search->candidate_count)
        cause_from_end(search, search->candidates[0].process, 0);
    return search->candidate_count;
}

/* Only the first three functions apply to a run that has not failed. */
enum { RULES_WHILE_RUNNING = 3 };
static bool (*const rules[])(struct search *) = {
    by_launcher_of_lost_rank, by_kill,    by_first_to_fail, by_scheduler, by_rank_cut_short,
    by_kill_of_many,          by_absence, by_launcher,      by_signal,    by_status,
};

void ql_find_root_cause(struct ql_diagnosis *diagnosis, const struct ql_histories *all, struct ql_arena *arena)
{
    struct search search = {all, QL_NEW(arena, struct ql_candidate, all->count + 1), .diagnosis = diagnosis, arena};
    bool has_failed = diagnosis->ending == QL_FAILED;
    if (!search.candidates)
        return;
    search.candidate_count = ql_find_candidates(all, false, search.candidates);
    if (!search.candidate_count && has_failed)
        search.candidate_count = ql_find_candidates(all, true, search.candidates);
    find_first_lines(&search);
    search.stop = earliest_of(&search, OUTCOME(WAS_STOPPED));
    for (size_t i = 0; i < search.candidate_count; i++) {
        const struct ql_process_history *process = search.candidates[i].process;
        search.was_stopped_from_outside |= process->stop_ns && process->stop_ns < search.stop.time_ns + TEARDOWN_NS &&
                                           !ql_process_has(process, QL_LEADS_RANK);
    }
    size_t count = has_failed ? QL_COUNT(rules) : RULES_WHILE_RUNNING;
    for (size_t rule = 0; rule < count && !rules[rule](&search); rule++)
        continue;
}
