/*
 * classify.c gives each line a role, and each line that is evidence becomes a candidate. Then these rules decide:
 *
 * 1. A candidate ages as the log goes on: much with each sign of progress, and a little with any ordinary line. A
 *    candidate that reaches its role's lifetime was outlived, so a log that ended well has no cause, whatever errors it
 *    holds. An error that the same run outlived several times gets a weaker role when it recurs.
 * 2. A fresh failure discards the stale candidates, which were handled, or belong to an earlier run in the same file.
 * 3. A launcher's line that a process ended badly confirms the errors before it. That line also revives a crash that
 *    only seemed outlived, because other ranks go on for a while and flush their buffers late. A revived crash is a
 *    guess, unless the launcher names the rank that crashed.
 * 4. Some roles explain others, in whatever order their lines came: a crash explains an exit status, and the scheduler
 *    explains a kill. The cause is the earliest candidate that no other explains, and never a follow-on.
 * 5. A writer that printed an ordinary line between two tracebacks has handled the first.
 * 6. The cause is a guess if its line gives no reason, if nothing shows that it ended the job, or if a later traceback
 *    or kill may have ended the job instead.
 */
#include "cause/analysis.h"

#include "base/utf8.h"

enum {
    CANDIDATES_PER_ROLE = 3,
    CANDIDATES = CANDIDATES_PER_ROLE * QL_ROLE_COUNT,
    TEXT_BYTES = 2000,
    RESULT_BYTES = 240
};
enum { RECURRENCES = 64, ROUTINE_TIMES = 3 };

/* Ages, in ordinary lines. */
enum {
    PROGRESS_AGE = 50,
    RESULT_AGE = 20,
    OTHERS_PROGRESS_AGE = 5,
    ALTERNATIVE_AGE = 5,
    STALE_AGE = 30,
    SHORT_LIFE = 2 * PROGRESS_AGE,
    LONG_LIFE = 4 * PROGRESS_AGE,      /* schedulers print long reports after a job */
    BUFFERED_AGE = 100 * PROGRESS_AGE, /* about as many steps as stdout's buffer holds */
};

#define ROLE(name) (1U << QL_ROLE_##name)
#define SIGNS_OF_LIFE (ROLE(NONE) | ROLE(HINT) | ROLE(RESULT) | ROLE(PROGRESS) | ROLE(NEW_RUN) | ROLE(SUCCESS))
#define NO_REASON (ROLE(EXIT) | ROLE(WRAPPER) | ROLE(HEADING))
#define VAGUE (NO_REASON | ROLE(HINT) | ROLE(ERROR))

static const struct {
    unsigned stale_age; /* the age from which rule 2 discards a candidate */
    unsigned lifetime;
    unsigned revived_until; /* the age up to which rule 3 revives a candidate */
    unsigned explains;      /* a bit for each role */
} role_rules[QL_ROLE_COUNT] = {
    [QL_ROLE_FOLLOW_ON] = {STALE_AGE, SHORT_LIFE, 0, 0},
    [QL_ROLE_HINT] = {0, 4, 0, 0},
    [QL_ROLE_EXIT] = {STALE_AGE, LONG_LIFE, 0, 0},
    [QL_ROLE_WRAPPER] = {STALE_AGE, LONG_LIFE, BUFFERED_AGE, ROLE(EXIT) | ROLE(HINT)},
    [QL_ROLE_ERROR] = {3, 12, STALE_AGE, ROLE(WRAPPER) | ROLE(HINT)},
    [QL_ROLE_HEADING] = {STALE_AGE, SHORT_LIFE, 0, VAGUE & ~ROLE(HEADING)},
    [QL_ROLE_WITNESS] = {STALE_AGE, SHORT_LIFE, 0, ROLE(WRAPPER) | ROLE(HINT) | ROLE(HEADING)},
    [QL_ROLE_STOP] = {STALE_AGE, LONG_LIFE, 0, ROLE(HINT) | ROLE(ERROR)},
    [QL_ROLE_KILL] = {STALE_AGE, LONG_LIFE, 0, VAGUE | ROLE(WITNESS)},
    [QL_ROLE_CRASH] = {STALE_AGE, SHORT_LIFE, BUFFERED_AGE, VAGUE | ROLE(WITNESS)},
    [QL_ROLE_OUTSIDE] = {STALE_AGE, LONG_LIFE, 0, VAGUE | ROLE(KILL) | ROLE(STOP)},
    [QL_ROLE_OOM_KILL] = {STALE_AGE, LONG_LIFE, 0, ~ROLE(OOM_KILL)},
};

struct candidate {
    struct ql_finding finding;
    ql_span got_to;
    uint64_t report;
    uint64_t template_hash;
    struct ql_labels writer;
    unsigned age;
    unsigned confirmed_age;
    bool is_confirmed; /* by rule 3 */
    bool is_in_preface;
    char text_bytes[TEXT_BYTES];
    char place_bytes[QL_PLACE_BYTES];
    char got_to_bytes[RESULT_BYTES];
};

struct ql_analysis {
    struct ql_classifier *classifier;
    ql_span got_to;
    char got_to_bytes[RESULT_BYTES];
    ql_span last_line; /* the last ordinary line */
    uint64_t last_line_position;
    char last_line_bytes[RESULT_BYTES];
    struct recurrence { /* how often errors with one template were outlived */
        uint64_t template_hash;
        uint64_t outlived_by;
        unsigned times_outlived;
    } recurrences[RECURRENCES];
    size_t count;
    struct candidate *candidates[CANDIDATES]; /* in no order; those from `count` on are free */
    struct candidate storage[CANDIDATES];
};

struct ql_analysis *ql_analysis_new(struct ql_cause_patterns *patterns, struct ql_arena *arena)
{
    struct ql_analysis *analysis = QL_NEW(arena, struct ql_analysis, 1);
    if (!analysis || !(analysis->classifier = ql_classifier_new(patterns, arena)))
        return NULL;
    for (size_t i = 0; i < CANDIDATES; i++)
        analysis->candidates[i] = &analysis->storage[i];
    return analysis;
}

void ql_analysis_reset(struct ql_analysis *analysis)
{
    ql_classifier_reset(analysis->classifier);
    memset(analysis->recurrences, 0, sizeof analysis->recurrences);
    analysis->got_to.length = analysis->last_line.length = analysis->count = 0;
}

/* The last candidate moves into the gap, so a loop that discards must run backwards. */
static void discard(struct ql_analysis *analysis, size_t index)
{
    struct candidate *discarded = analysis->candidates[index];
    analysis->candidates[index] = analysis->candidates[--analysis->count];
    analysis->candidates[analysis->count] = discarded;
}

static bool is_outlived(const struct candidate *candidate)
{
    return candidate->age >= (candidate->is_confirmed ? candidate->confirmed_age + LONG_LIFE
                                                      : role_rules[candidate->finding.role].lifetime);
}

static bool is_stale(const struct candidate *candidate)
{
    return candidate->age >= role_rules[candidate->finding.role].stale_age;
}

/* How much a sign of life ages a candidate. Output from another writer says little about the candidate's writer. */
static unsigned age_from(const struct ql_classified_line *line, const struct ql_labels *writer)
{
    const struct ql_labels *labels = &line->reading.labels;
    bool are_ranks = labels->rank != QL_NO_RANK && writer->rank != QL_NO_RANK;
    bool is_other_rank = are_ranks && labels->rank != writer->rank;
    bool is_other = is_other_rank || (labels->names_worker && writer->names_worker && labels->hash != writer->hash);
    switch (line->role) {
    case QL_ROLE_SUCCESS:
        return LONG_LIFE;
    case QL_ROLE_NEW_RUN:
    case QL_ROLE_PROGRESS:
        return is_other ? OTHERS_PROGRESS_AGE : PROGRESS_AGE;
    case QL_ROLE_RESULT:
        return is_other ? 1 : RESULT_AGE;
    default:
        return is_other_rank ? 0 : 1;
    }
}

static struct recurrence *recurrence_of(struct ql_analysis *analysis, uint64_t template_hash)
{
    struct recurrence *recurrence = &analysis->recurrences[template_hash % RECURRENCES];
    if (recurrence->template_hash != template_hash)
        *recurrence = (struct recurrence){.template_hash = template_hash};
    return recurrence;
}

/* An error that several ranks printed at once counts as one. */
static void note_outlived(struct recurrence *recurrence, const struct ql_classified_line *by)
{
    recurrence->times_outlived += recurrence->outlived_by != by->report;
    recurrence->outlived_by = by->report;
}

static void age_candidates(struct ql_analysis *analysis, const struct ql_classified_line *line)
{
    for (size_t i = analysis->count; i--;) {
        struct candidate *candidate = analysis->candidates[i];
        bool was_outlived = is_outlived(candidate);
        candidate->age += candidate->is_in_preface ? 0 : age_from(line, &candidate->writer);
        if (!is_outlived(candidate))
            continue;
        if (!was_outlived && !candidate->is_confirmed && candidate->finding.role != QL_ROLE_HINT && line->result.length)
            note_outlived(recurrence_of(analysis, candidate->template_hash), line);
        bool is_by_writer = candidate->writer.length && candidate->writer.hash == line->reading.labels.hash;
        if ((is_by_writer && line->role == QL_ROLE_PROGRESS) ||
            candidate->age >= role_rules[candidate->finding.role].revived_until)
            discard(analysis, i);
    }
}

/* The output below a preface is older than the preface's candidates, so only the next preface can discard them. */
static void close_preface(struct ql_analysis *analysis)
{
    for (size_t i = analysis->count; i--;) {
        struct candidate *candidate = analysis->candidates[i];
        if (candidate->is_in_preface || candidate->finding.evidence != QL_OUTSIDE_CAUSE) {
            discard(analysis, i);
        } else {
            candidate->is_in_preface = true;
            candidate->age = 0;
        }
    }
}

/* A bit for the role of each candidate that was not outlived. */
static unsigned active_roles(const struct ql_analysis *analysis)
{
    unsigned roles = 0;
    for (size_t i = 0; i < analysis->count; i++)
        roles |= is_outlived(analysis->candidates[i]) ? 0 : 1U << analysis->candidates[i]->finding.role;
    return roles;
}

static void confirm_candidates(struct ql_analysis *analysis, int named_rank)
{
    bool has_fresh_error = active_roles(analysis) & (ROLE(ERROR) | ROLE(HEADING) | ROLE(CRASH));
    for (size_t i = 0; i < analysis->count; i++) {
        struct candidate *candidate = analysis->candidates[i];
        if (is_outlived(candidate) && has_fresh_error)
            continue;
        bool is_named = candidate->finding.role == QL_ROLE_CRASH && named_rank != QL_NO_RANK &&
                        candidate->writer.rank == named_rank;
        candidate->finding.is_guess |=
            !is_named && (candidate->is_confirmed ? is_outlived(candidate) : is_stale(candidate));
        candidate->is_confirmed = true;
        candidate->confirmed_age = candidate->age;
    }
}

static bool restates(const struct ql_classified_line *line, const struct candidate *candidate)
{
    /* Ranks that write at once may separate an exception's name from its message. */
    ql_span name = candidate->finding.text;
    bool completes = ql_span_at(line->reading.line, name.length) == ':' &&
                     ql_span_equal(name, ql_span_first(line->reading.line, name.length));
    return completes || candidate->report == line->report;
}

/* Rule 2. A vague line is no fresh failure, unless the candidate's own run has been over for a while. */
static bool supersedes(const struct ql_classified_line *line, const struct candidate *candidate)
{
    unsigned role = 1U << line->role;
    if (candidate->is_confirmed && line->role == QL_ROLE_HINT)
        return false;
    if (candidate->is_confirmed && candidate->age >= candidate->confirmed_age + STALE_AGE)
        return !(role & (ROLE(FOLLOW_ON) | ROLE(EXIT))) || line->role == candidate->finding.role;
    return is_stale(candidate) && (!(role & (VAGUE | ROLE(FOLLOW_ON))) || line->role == candidate->finding.role);
}

/* If a role has too many candidates, the earliest are kept and the newest is discarded. */
static void make_room(struct ql_analysis *analysis, const struct ql_classified_line *line)
{
    for (size_t i = analysis->count; i--;)
        if (restates(line, analysis->candidates[i]) || supersedes(line, analysis->candidates[i]))
            discard(analysis, i);
    size_t alike = 0;
    size_t newest = 0;
    for (size_t i = 0; i < analysis->count; i++)
        if (analysis->candidates[i]->finding.role == line->role &&
            (!alike++ || analysis->candidates[i]->report > analysis->candidates[newest]->report))
            newest = i;
    if (alike == CANDIDATES_PER_ROLE)
        discard(analysis, newest);
}

static void add_candidate(struct ql_analysis *analysis, struct ql_classified_line *line, uint64_t position)
{
    bool is_error = line->role == QL_ROLE_CRASH || line->role == QL_ROLE_ERROR;
    if (is_error && recurrence_of(analysis, ql_template_hash(&line->reading))->times_outlived >= ROUTINE_TIMES)
        line->role = line->role == QL_ROLE_CRASH ? QL_ROLE_ERROR : QL_ROLE_HINT;
    make_room(analysis, line);
    struct candidate *candidate = analysis->candidates[analysis->count++];
    candidate->finding = (struct ql_finding){
        .evidence = ql_evidence_of(line->role),
        .text = ql_utf8_copy(candidate->text_bytes, TEXT_BYTES, line->reading.line),
        .place = ql_utf8_copy(candidate->place_bytes, QL_PLACE_BYTES, line->place),
        .rank = line->rank,
        .position = position,
        .is_crash_report = line->is_crash_report,
        .role = line->role,
    };
    candidate->got_to = ql_utf8_copy(candidate->got_to_bytes, RESULT_BYTES, analysis->got_to);
    candidate->report = line->report;
    candidate->template_hash = ql_template_hash(&line->reading);
    candidate->writer = line->reading.labels;
    candidate->age = 0;
    candidate->is_confirmed = candidate->is_in_preface = false;
}

/* A trailer counts as an exit. If there is no other candidate, the line above the trailer becomes a hint. */
static void read_trailer(struct ql_analysis *analysis, struct ql_classified_line *line)
{
    if (analysis->last_line.length && !active_roles(analysis)) {
        struct ql_classified_line above = {.role = QL_ROLE_HINT, .report = line->report - 1, .place = QL_SPAN("")};
        ql_read(&above.reading, analysis->last_line);
        above.rank = above.reading.labels.rank;
        add_candidate(analysis, &above, analysis->last_line_position);
    }
    line->role = QL_ROLE_EXIT;
}

struct ql_classified_line *ql_analysis_read(struct ql_analysis *analysis, ql_span visible, uint64_t position)
{
    struct ql_classified_line *line = ql_classify(analysis->classifier, visible);
    if (line->result.length)
        analysis->got_to = ql_utf8_copy(analysis->got_to_bytes, RESULT_BYTES, line->result);
    if (1U << line->role & SIGNS_OF_LIFE && ql_has_letters(line->reading.text)) {
        analysis->last_line = ql_utf8_copy(analysis->last_line_bytes, RESULT_BYTES, line->reading.line);
        analysis->last_line_position = position;
    }
    if (1U << line->role & SIGNS_OF_LIFE)
        age_candidates(analysis, line);
    if (line->role == QL_ROLE_TRAILER)
        read_trailer(analysis, line);
    if (ql_evidence_of(line->role))
        add_candidate(analysis, line, position);
    if (line->role == QL_ROLE_NEW_RUN)
        memset(analysis->recurrences, 0, sizeof analysis->recurrences);
    if (line->role == QL_ROLE_PREFACE)
        close_preface(analysis);
    if (line->role == QL_ROLE_EXIT)
        confirm_candidates(analysis, line->rank);
    return line;
}

static struct ql_finding finding_of(const struct candidate *candidate, bool has_failed)
{
    struct ql_finding finding = candidate->finding;
    if (finding.evidence != QL_OWN_ERROR)
        finding.is_guess = candidate->finding.role == QL_ROLE_WITNESS || candidate->age >= SHORT_LIFE;
    else if (!candidate->is_confirmed)
        finding.is_guess = is_stale(candidate) || (candidate->finding.role == QL_ROLE_ERROR && !has_failed);
    else
        finding.is_guess |= candidate->age >= candidate->confirmed_age + SHORT_LIFE;
    return finding;
}

static const struct candidate *earlier_of(const struct candidate *known, const struct candidate *other)
{
    return known && known->report < other->report ? known : other;
}

static bool is_traceback(const struct candidate *candidate)
{
    return candidate->finding.role == QL_ROLE_CRASH && candidate->finding.place.length;
}

/* Rule 5. Unlabelled lines have one writer only if no launcher printed. PyTorch labels only a rank's last traceback. */
static bool was_handled(const struct ql_analysis *analysis, const struct candidate *crash, unsigned active)
{
    bool has_one_writer = !(active & (ROLE(FOLLOW_ON) | ROLE(WITNESS) | ROLE(EXIT) | ROLE(KILL) | ROLE(WRAPPER)));
    for (size_t i = 0; i < analysis->count && crash->finding.role == QL_ROLE_CRASH; i++) {
        const struct candidate *later = analysis->candidates[i];
        bool is_same_writer = later->writer.hash == crash->writer.hash
                                  ? has_one_writer || crash->writer.rank != QL_NO_RANK
                                  : is_traceback(crash) && !crash->writer.length && later->writer.rank != QL_NO_RANK;
        if (is_traceback(later) && later->age < crash->age && is_same_writer)
            return true;
    }
    return false;
}

/* Rule 6. Under a launcher, other ranks fail with different messages soon after the first, which raises no doubt. */
static bool is_alternative(const struct candidate *later, const struct candidate *cause)
{
    if (!is_traceback(cause) || later->report <= cause->report ||
        (cause->is_confirmed && cause->age < later->age + ALTERNATIVE_AGE))
        return false;
    if (later->finding.role == QL_ROLE_OUTSIDE || later->finding.role == QL_ROLE_KILL)
        return later->age < cause->age;
    return is_traceback(later) && later->template_hash != cause->template_hash &&
           later->writer.hash == cause->writer.hash;
}

struct ql_findings ql_analysis_findings(struct ql_analysis *analysis, bool has_failed)
{
    unsigned active = active_roles(analysis);
    unsigned explained = ROLE(FOLLOW_ON);
    for (enum ql_role role = 0; role < QL_ROLE_COUNT; role++)
        explained |= active >> role & 1 ? role_rules[role].explains : 0;

    const struct candidate *cause = NULL;
    const struct candidate *first[QL_EVIDENCE_COUNT] = {0};
    for (size_t i = 0; i < analysis->count; i++) {
        const struct candidate *candidate = analysis->candidates[i];
        if (is_outlived(candidate) || was_handled(analysis, candidate, active) ||
            (candidate->finding.role == QL_ROLE_HINT && !candidate->is_confirmed && !has_failed))
            continue;
        first[candidate->finding.evidence] = earlier_of(first[candidate->finding.evidence], candidate);
        if (!(explained >> candidate->finding.role & 1))
            cause = earlier_of(cause, candidate);
    }

    struct ql_findings findings = {.cause.rank = QL_NO_RANK, .got_to = cause ? cause->got_to : analysis->got_to};
    for (enum ql_evidence evidence = 0; evidence < QL_EVIDENCE_COUNT; evidence++)
        findings.first[evidence] = first[evidence] ? finding_of(first[evidence], has_failed) : findings.cause;
    if (cause)
        findings.cause = finding_of(cause, has_failed);
    for (size_t i = 0; i < analysis->count && cause && !has_failed; i++)
        findings.cause.is_guess |=
            1U << cause->finding.role & NO_REASON || is_alternative(analysis->candidates[i], cause);
    return findings;
}
