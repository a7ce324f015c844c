/*
 * The suspects are the main processes that failed: ranks, the first process, and a job script's commands. Where a
 * wrapper only passed a child's failure on, the child stands in for it. A failure is no suspect if the job went on
 * after it. The cause is then the first of these that there is:
 *
 * 1. the earliest failure that came unasked, before any process was told to end: an error, a crash, a kill or a status;
 * 2. what a scheduler says, such as a time limit. It also explains a kill;
 * 3. a rank that the others waited for in vain;
 * 4. what a launcher says of a rank that left no record;
 * 5. the signal that stopped the job;
 * 6. as a guess, an error that was logged last, or a follow-on.
 */
#include "cause/culprit.h"

#include <signal.h>

#include "base/calendar.h"
#include "cause/groups.h"

enum { SENTENCE_BYTES = 200 };
/* Output that was on its way as a process ended is no sign that the job went on. */
#define IN_FLIGHT_NS QL_NS_PER_SECOND

struct search {
    const struct ql_stories *all;
    const struct ql_story **suspects;
    size_t suspect_count;
    struct ql_diagnosis *diagnosis;
    struct ql_arena *arena;
};

#define EACH_STORY(story, all) \
    for (const struct ql_story *story = (all)->stories; story < (all)->stories + (all)->count; story++)

static bool has(const struct ql_story *story, unsigned traits)
{
    return ql_record_has(story->record, traits);
}

bool ql_fails_run(const struct ql_record *record, bool ran_env)
{
    if (!ran_env)
        return ql_record_has(record, QL_IS_FIRST_PROCESS) && ql_record_has_failed(record);
    if (ql_record_has(record, QL_LEADS_RANK | QL_IS_FIRST_PROCESS))
        return ql_record_has_failed(record);
    bool was_stopped_by_scheduler = ql_kept_text(&record->lines[QL_SCHEDULER_SLOT]).length;
    return ql_record_has(record, QL_IS_SCRIPTS_COMMAND) && ql_record_has_failed(record) &&
           (ql_record_has_crashed(record) || ql_record_has(record, QL_IS_LAUNCHER) || was_stopped_by_scheduler);
}

static bool is_outlived(const struct ql_story *story, const struct ql_stories *all)
{
    uint64_t ended_ns = story->record->ended_ns;
    int rank = ql_rank_of(story);
    EACH_STORY (other, all) {
        bool is_successor = other->record->started_ns > ended_ns && !has(other, QL_SPEAKS_FOR_OTHERS);
        bool is_same_rank = rank == ql_rank_of(other) && !has(other, QL_SPEAKS_FOR_OTHERS);
        if (is_successor && (rank == QL_NO_RANK || is_same_rank) && has(other, QL_LEADS_RANK))
            return true;
        if ((is_successor || is_same_rank) && other->progress_ns > ended_ns + IN_FLIGHT_NS)
            return true;
    }
    return false;
}

/* The last child that crashed, or else the last that failed. */
static const struct ql_story *failed_child(const struct ql_story *parent, const struct ql_stories *all)
{
    const struct ql_story *last = NULL;
    EACH_STORY (other, all) {
        if (!other->kind || other->machine != parent->machine || has(other, QL_IS_MAIN) ||
            ql_rank_of(other) != ql_rank_of(parent) || other->record->started_ns < parent->record->started_ns ||
            other->record->started_ns > parent->record->ended_ns || other->record->signal == SIGPIPE)
            continue;
        if (!last || (ql_record_has_crashed(other->record) == ql_record_has_crashed(last->record)
                          ? other->record->ended_ns > last->record->ended_ns
                          : ql_record_has_crashed(other->record)))
            last = other;
    }
    return last && !is_outlived(last, all) ? last : NULL;
}

static const struct ql_story *stand_in_for(const struct ql_story *main, const struct ql_stories *all)
{
    const struct ql_story *child = failed_child(main, all);
    if (!child || child->failed_ns > main->failed_ns)
        return main;
    if (has(main, QL_IS_SHELL))
        return main->kind != QL_FAILED_WITH_ERROR || ql_record_has_crashed(child->record) ? child : main;
    bool has_only_waited = main->last_plain_ns < child->record->started_ns || main->found[QL_POINTER].finding.evidence;
    return has_only_waited && (main->kind == QL_FAILED_UNEXPLAINED || main->kind == QL_FOLLOWED_ANOTHER) ? child : main;
}

static void gather_suspects(struct search *search, bool takes_outlived)
{
    EACH_STORY (story, search->all) {
        bool is_main = has(story, QL_LEADS_RANK) || ql_fails_run(story->record, search->all->ran_env);
        if (story->kind && is_main && (takes_outlived || !is_outlived(story, search->all)))
            search->suspects[search->suspect_count++] = stand_in_for(story, search->all);
    }
}

/* A time limit or a kill for memory explains a bare signal, whichever was told first. */
static bool comes_first(const struct ql_timed_finding *a, const struct ql_timed_finding *b)
{
    bool is_bare = a->finding.role == QL_ROLE_STOP;
    return is_bare == (b->finding.role == QL_ROLE_STOP) ? a->time_ns < b->time_ns : !is_bare;
}

/* The earliest line of this kind since the suspects started, from them or from a launcher. */
static const struct ql_story *first_to_find(const struct search *search, enum ql_evidence kind)
{
    uint64_t since_ns = UINT64_MAX;
    for (size_t i = 0; i < search->suspect_count; i++)
        if (since_ns == UINT64_MAX || has(search->suspects[i], QL_LEADS_RANK))
            since_ns = ql_min(since_ns, search->suspects[i]->record->started_ns);
    const struct ql_story *first = NULL;
    EACH_STORY (story, search->all) {
        const struct ql_timed_finding *found = &story->found[kind];
        bool has_ended_well = story->record->ended_ns && !story->kind && !has(story, QL_SPEAKS_FOR_OTHERS);
        if (found->finding.evidence && found->time_ns >= since_ns && !has_ended_well &&
            (!first || comes_first(found, &first->found[kind])))
            first = story;
    }
    return first;
}

/* That a process vanished is noticed late. A launcher may have said so earlier. */
static uint64_t failure_time(const struct ql_story *story, const struct ql_story *pointing)
{
    const struct ql_timed_finding *pointer = pointing ? &pointing->found[QL_POINTER] : NULL;
    bool is_named = pointer && pointer->finding.rank != QL_NO_RANK && pointer->finding.rank == ql_rank_of(story);
    return is_named && story->kind == QL_WAS_KILLED ? ql_min(story->failed_ns - 1, pointer->time_ns) : story->failed_ns;
}

struct earliest {
    const struct ql_story *story;
    uint64_t time_ns;
    size_t count; /* of all such suspects */
    size_t ties;
};

/* Launchers are left out: they repeat what their ranks said, and fail because those did. */
static struct earliest earliest_of(const struct search *search, unsigned kinds)
{
    struct earliest earliest = {.time_ns = UINT64_MAX};
    const struct ql_story *pointing = first_to_find(search, QL_POINTER);
    for (size_t i = 0; i < search->suspect_count; i++) {
        const struct ql_story *story = search->suspects[i];
        if (!(kinds >> story->kind & 1) || (has(story, QL_SPEAKS_FOR_OTHERS) && story->kind != QL_WAS_STOPPED))
            continue;
        uint64_t time_ns = failure_time(story, pointing);
        earliest.count++;
        earliest.ties += time_ns == earliest.time_ns;
        if (time_ns < earliest.time_ns)
            earliest = (struct earliest){story, time_ns, earliest.count, 0};
    }
    return earliest;
}

static struct earliest first_unasked(const struct search *search)
{
    struct earliest stop = earliest_of(search, 1 << QL_WAS_STOPPED);
    struct earliest killed = earliest_of(search, 1 << QL_WAS_KILLED);
    struct earliest seen = earliest_of(search, 1 << QL_FAILED_WITH_ERROR | 1 << QL_CRASHED);
    struct earliest unexplained = earliest_of(search, 1 << QL_FAILED_UNEXPLAINED);
    /* A shell's status says least of all. */
    if (unexplained.time_ns < seen.time_ns &&
        (!has(unexplained.story, QL_IS_SHELL) || has(unexplained.story, QL_LEADS_RANK)))
        seen = unexplained;
    seen = seen.time_ns < stop.time_ns ? seen : (struct earliest){0};
    /* Where most ranks got a signal that one did not, that one was dead already. */
    bool is_killed_unasked = killed.story && (killed.time_ns < stop.time_ns || stop.count > killed.count);
    bool was_gone_first = !seen.story || (!killed.ties && killed.time_ns < seen.story->record->ended_ns);
    return is_killed_unasked && was_gone_first ? killed : seen;
}

static struct ql_text new_sentence(struct search *search)
{
    static char nothing[1];
    char *buffer = ql_arena_take(search->arena, SENTENCE_BYTES);
    return buffer ? ql_text_in(buffer, SENTENCE_BYTES) : (struct ql_text){nothing, .overflowed = true};
}

static void blame(struct search *search, const struct ql_story *story, struct ql_finding finding, uint64_t time_ns)
{
    struct ql_diagnosis *diagnosis = search->diagnosis;
    diagnosis->cause = finding;
    diagnosis->cause_host = finding.rank == QL_NO_RANK ? QL_SPAN("") : QL_SPAN_IN(story->machine->head.host);
    diagnosis->cause_ns = time_ns;
    diagnosis->got_to = story->got_to.length && finding.rank != QL_NO_RANK ? story->got_to : diagnosis->got_to;
}

static void quote(struct search *search, const struct ql_story *story, enum ql_evidence kind)
{
    struct ql_finding finding = story->found[kind].finding;
    finding.rank = kind != QL_OUTSIDE_CAUSE && ql_rank_of(story) != QL_NO_RANK ? ql_rank_of(story) : finding.rank;
    blame(search, story, finding, story->found[kind].time_ns);
    /* A launcher's machine need not be the one that it speaks of. */
    if (has(story, QL_SPEAKS_FOR_OTHERS))
        search->diagnosis->cause_host = QL_SPAN("");
}

static void blame_wordless(struct search *search, struct earliest first)
{
    const struct ql_story *story = first.story;
    struct ql_text text = new_sentence(search);
    ql_text_format(&text, "%.*s ", QL_SPAN_ARGS(QL_SPAN_IN(story->record->program)));
    ql_text_add_end(&text, story->record);
    if (has(story, QL_HAS_VANISHED))
        ql_text_add(&text, QL_SPAN(" (SIGKILL, as when memory runs out; or a stack overflow)"));
    if (first.ties)
        ql_text_format(&text, ", and so were %zu more at once", first.ties);
    struct ql_finding finding = {QL_POINTER, ql_text_span(&text), .rank = first.ties ? QL_NO_RANK : ql_rank_of(story)};
    blame(search, story, finding, has(story, QL_HAS_VANISHED) ? 0 : story->failed_ns);
    search->diagnosis->last_words = first.ties ? QL_SPAN("") : story->last_line;
}

/* A scheduler or a launcher signals all ranks at once. */
static bool was_singled_out(const struct search *search, const struct ql_story *story)
{
    size_t alike = 0;
    for (size_t i = 0; i < search->suspect_count; i++) {
        const struct ql_story *other = search->suspects[i];
        alike += other->told_ns && other->told_ns < story->told_ns + IN_FLIGHT_NS &&
                 ql_span_equal(QL_SPAN_IN(other->record->sender), QL_SPAN_IN(story->record->sender));
    }
    return alike == 1 && search->diagnosis->rank_count > 1 && ql_rank_of(story) != QL_NO_RANK;
}

static void blame_signal(struct search *search, const struct ql_story *story)
{
    const struct ql_record *record = story->record;
    struct ql_text text = new_sentence(search);
    ql_text_add(&text, QL_SPAN("stopped by "));
    ql_text_add_signal(&text, record->told_signal);
    if (record->sender[0])
        ql_text_format(&text, " from %.*s", QL_SPAN_ARGS(QL_SPAN_IN(record->sender)));
    else if (record->told_signal == SIGINT && !record->told_by)
        ql_text_add(&text, QL_SPAN(" (as by Ctrl-C)"));
    int rank = was_singled_out(search, story) ? ql_rank_of(story) : QL_NO_RANK;
    blame(search, story, (struct ql_finding){QL_OUTSIDE_CAUSE, ql_text_span(&text), .rank = rank}, story->told_ns);
    search->diagnosis->last_words = rank == QL_NO_RANK ? QL_SPAN("") : story->last_plain_line;
}

/* The only rank that did not time out, or the only one whose last line before the errors was another. */
static const struct ql_story *absent_rank(const struct search *search)
{
    struct ql_rank_state *ranks = QL_NEW(search->arena, struct ql_rank_state, search->all->count);
    const struct ql_story **stories = QL_NEW(search->arena, const struct ql_story *, search->all->count);
    const struct ql_story *patient = NULL;
    size_t count = 0;
    size_t patient_count = 0;
    EACH_STORY (story, search->all) {
        if (!ranks || !stories || ql_rank_of(story) == QL_NO_RANK || !has(story, QL_LEADS_RANK) ||
            (story->record->ended_ns && is_outlived(story, search->all)))
            continue;
        stories[count] = story;
        ranks[count++] = (struct ql_rank_state){ql_rank_of(story), .last_line = story->last_plain_line};
        if (!story->found[QL_WITNESS].finding.evidence && story->kind != QL_FOLLOWED_ANOTHER) {
            patient = story;
            patient_count++;
        }
    }
    if (patient_count <= 1)
        return patient;
    struct ql_rank_groups groups = ql_group_ranks(ranks, count, QL_BY_LAST_LINE, 2, search->arena);
    const struct ql_story *odd = groups.count == 2 && groups.groups[0].count == 1 && groups.groups[1].count > 1
                                     ? stories[groups.groups[0].first - ranks]
                                     : NULL;
    return odd && !odd->found[QL_WITNESS].finding.evidence ? odd : NULL;
}

static void blame_absent_rank(struct search *search, const struct ql_story *witness)
{
    const struct ql_story *absent = absent_rank(search);
    struct ql_diagnosis *diagnosis = search->diagnosis;
    if (absent) {
        ql_span text = QL_SPAN("it hung or left early, and other ranks waited for it in vain");
        blame(search, absent, (struct ql_finding){QL_WITNESS, text, .rank = ql_rank_of(absent)}, absent->last_ns);
        diagnosis->last_words = absent->last_plain_line;
    } else {
        quote(search, witness, QL_WITNESS);
        diagnosis->cause.rank = QL_NO_RANK;
    }
    diagnosis->cause.is_guess = true;
}

static void blame_first(struct search *search, struct earliest first)
{
    const struct ql_story *story = first.story;
    const struct ql_story *outside = first_to_find(search, QL_OUTSIDE_CAUSE);
    const struct ql_story *logged = first_to_find(search, QL_OWN_ERROR);
    bool has_lost_child = story->kind == QL_FAILED_UNEXPLAINED && story->found[QL_POINTER].finding.evidence;
    if (story->kind == QL_FAILED_WITH_ERROR || has_lost_child)
        quote(search, story, has_lost_child ? QL_POINTER : QL_OWN_ERROR);
    else if (first.ties && logged && !outside) /* MPI_Abort has all ranks killed at once. */
        quote(search, logged, QL_OWN_ERROR);
    else
        blame_wordless(search, first);
    const struct ql_finding *reason = outside ? &outside->found[QL_OUTSIDE_CAUSE].finding : NULL;
    if (reason && reason->role != QL_ROLE_STOP && (story->kind == QL_WAS_KILLED || has_lost_child))
        search->diagnosis->cause.text = reason->text;
}

static bool came_before(const struct ql_story *story, enum ql_evidence kind, struct earliest stop)
{
    return story && story->found[kind].time_ns < stop.time_ns;
}

static void blame_others(struct search *search)
{
    struct earliest stop = earliest_of(search, 1 << QL_WAS_STOPPED);
    struct earliest shell = earliest_of(search, 1 << QL_FAILED_UNEXPLAINED);
    const struct ql_story *first[QL_EVIDENCE_COUNT];
    for (enum ql_evidence kind = QL_FOLLOW_ON; kind < QL_EVIDENCE_COUNT; kind++)
        first[kind] = first_to_find(search, kind);
    /* The record of a signal says more than a launcher's or a shell's line on it. */
    if (first[QL_OUTSIDE_CAUSE] &&
        !(stop.story && first[QL_OUTSIDE_CAUSE]->found[QL_OUTSIDE_CAUSE].finding.role == QL_ROLE_STOP)) {
        quote(search, first[QL_OUTSIDE_CAUSE], QL_OUTSIDE_CAUSE);
    } else if (came_before(first[QL_WITNESS], QL_WITNESS, stop)) {
        blame_absent_rank(search, first[QL_WITNESS]);
    } else if (came_before(first[QL_OWN_ERROR], QL_OWN_ERROR, stop) &&
               first[QL_OWN_ERROR]->kind == QL_FAILED_WITH_ERROR) {
        quote(search, first[QL_OWN_ERROR], QL_OWN_ERROR);
    } else if (came_before(first[QL_POINTER], QL_POINTER, stop)) {
        quote(search, first[QL_POINTER], QL_POINTER);
    } else if (stop.story && !came_before(first[QL_FOLLOW_ON], QL_FOLLOW_ON, stop)) {
        blame_signal(search, stop.story);
    } else if (first[QL_OWN_ERROR] || first[QL_FOLLOW_ON]) {
        enum ql_evidence kind = first[QL_OWN_ERROR] ? QL_OWN_ERROR : QL_FOLLOW_ON;
        quote(search, first[kind], kind);
        search->diagnosis->cause.is_guess = true;
        search->diagnosis->cause.rank = kind == QL_OWN_ERROR ? search->diagnosis->cause.rank : QL_NO_RANK;
    } else if (shell.story) {
        blame_wordless(search, shell);
    }
}

void ql_find_culprit(struct ql_diagnosis *diagnosis, const struct ql_stories *all, struct ql_arena *arena)
{
    struct search search = {all, QL_NEW(arena, const struct ql_story *, all->count + 1), 0, diagnosis, arena};
    if (!search.suspects)
        return;
    gather_suspects(&search, false);
    if (!search.suspect_count && diagnosis->ending == QL_FAILED)
        gather_suspects(&search, true);
    struct earliest first = first_unasked(&search);
    if (first.story)
        blame_first(&search, first);
    else if (diagnosis->ending == QL_FAILED)
        blame_others(&search);
}
