/*
 * The cause is the failure that the others followed from. clue.c gives each line a role, and each line that is evidence
 * becomes a suspect. Then these rules decide:
 *
 * 1. A suspect ages as the log goes on: much with each sign of progress, and a little with any ordinary line. One that
 *    reaches its role's lifetime was outlived. So a log that ended well has no cause, whatever errors it holds. An
 *    error that the same run outlived several times counts for less when it comes again.
 * 2. A fresh failure clears the stale suspects. They were handled, or belong to an earlier run in the same file.
 * 3. A launcher's word that a process ended badly confirms the errors before it. It also brings back a crash that only
 *    seemed outlived, since other ranks go on for a while and flush their buffers late. That is a guess, unless the
 *    launcher names the rank that crashed.
 * 4. Some roles explain others, in whatever order their lines came: a crash explains an exit status, and the scheduler
 *    explains a kill. The cause is the earliest suspect that no other explains, and never a follow-on.
 * 5. A writer that printed an ordinary line between two tracebacks has handled the first.
 * 6. The cause is a guess where it gives no reason, or where another suspect could as well have ended the job.
 */
#include "cause/inquiry.h"

#include "base/utf8.h"

enum { SUSPECTS_PER_ROLE = 3, SUSPECTS = SUSPECTS_PER_ROLE * QL_ROLE_COUNT, TEXT_BYTES = 2000, RESULT_BYTES = 240 };
enum { HABITS = 64, HABITUAL_TIMES = 3 };

/* Ages, in ordinary lines. */
enum {
    PROGRESS_AGE = 50,
    RESULT_AGE = 20,
    OTHERS_PROGRESS_AGE = 5,
    RIVAL_AGE = 5,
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
    unsigned stale_age; /* from which rule 2 clears it */
    unsigned lifetime;
    unsigned recalled_until; /* the age up to which rule 3 brings it back */
    unsigned explains;       /* a bit for each role */
} natures[QL_ROLE_COUNT] = {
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

struct suspect {
    struct ql_finding finding;
    ql_span got_to;
    enum ql_role role;
    uint64_t report;
    uint64_t wording;
    struct ql_labels writer;
    unsigned age;
    unsigned confirmed_age;
    bool is_confirmed; /* by rule 3 */
    bool is_in_preface;
    char text_bytes[TEXT_BYTES];
    char place_bytes[QL_PLACE_BYTES];
    char got_to_bytes[RESULT_BYTES];
};

struct ql_inquiry {
    struct ql_clue_reader *reader;
    ql_span got_to;
    char got_to_bytes[RESULT_BYTES];
    ql_span last_words; /* the last ordinary line */
    uint64_t last_words_position;
    char last_words_bytes[RESULT_BYTES];
    struct habit { /* of the errors with one wording */
        uint64_t wording;
        uint64_t outlived_by;
        unsigned times_outlived;
    } habits[HABITS];
    size_t count;
    struct suspect *suspects[SUSPECTS]; /* in no order; those from `count` on are free */
    struct suspect storage[SUSPECTS];
};

struct ql_inquiry *ql_inquiry_new(struct ql_wordings *wordings, struct ql_arena *arena)
{
    struct ql_inquiry *inquiry = QL_NEW(arena, struct ql_inquiry, 1);
    if (!inquiry || !(inquiry->reader = ql_clue_reader_new(wordings, arena)))
        return NULL;
    for (size_t i = 0; i < SUSPECTS; i++)
        inquiry->suspects[i] = &inquiry->storage[i];
    return inquiry;
}

void ql_inquiry_reset(struct ql_inquiry *inquiry)
{
    ql_clue_reader_reset(inquiry->reader);
    memset(inquiry->habits, 0, sizeof inquiry->habits);
    inquiry->got_to.length = inquiry->last_words.length = inquiry->count = 0;
}

/* The last suspect takes its place, so a loop that dismisses runs backwards. */
static void dismiss(struct ql_inquiry *inquiry, size_t index)
{
    struct suspect *dismissed = inquiry->suspects[index];
    inquiry->suspects[index] = inquiry->suspects[--inquiry->count];
    inquiry->suspects[inquiry->count] = dismissed;
}

static bool is_outlived(const struct suspect *suspect)
{
    return suspect->age >=
           (suspect->is_confirmed ? suspect->confirmed_age + LONG_LIFE : natures[suspect->role].lifetime);
}

static bool is_stale(const struct suspect *suspect)
{
    return suspect->age >= natures[suspect->role].stale_age;
}

/* How much a sign of life ages a suspect. Another writer's life says little about this one's. */
static unsigned age_from(const struct ql_clue *clue, const struct ql_labels *writer)
{
    const struct ql_labels *labels = &clue->reading.labels;
    bool are_ranks = labels->rank != QL_NO_RANK && writer->rank != QL_NO_RANK;
    bool is_other_rank = are_ranks && labels->rank != writer->rank;
    bool is_other = is_other_rank || (labels->names_worker && writer->names_worker && labels->hash != writer->hash);
    switch (clue->role) {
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

static struct habit *habit_of(struct ql_inquiry *inquiry, uint64_t wording)
{
    struct habit *habit = &inquiry->habits[wording % HABITS];
    if (habit->wording != wording)
        *habit = (struct habit){.wording = wording};
    return habit;
}

/* An error that several ranks printed at once counts as one. */
static void note_outlived(struct habit *habit, const struct ql_clue *by)
{
    habit->times_outlived += habit->outlived_by != by->report;
    habit->outlived_by = by->report;
}

static void age_suspects(struct ql_inquiry *inquiry, const struct ql_clue *clue)
{
    for (size_t i = inquiry->count; i--;) {
        struct suspect *suspect = inquiry->suspects[i];
        bool was_outlived = is_outlived(suspect);
        suspect->age += suspect->is_in_preface ? 0 : age_from(clue, &suspect->writer);
        if (!is_outlived(suspect))
            continue;
        if (!was_outlived && !suspect->is_confirmed && suspect->role != QL_ROLE_HINT && clue->result.length)
            note_outlived(habit_of(inquiry, suspect->wording), clue);
        bool is_by_writer = suspect->writer.length && suspect->writer.hash == clue->reading.labels.hash;
        if ((is_by_writer && clue->role == QL_ROLE_PROGRESS) || suspect->age >= natures[suspect->role].recalled_until)
            dismiss(inquiry, i);
    }
}

/* The output below a preface is older than its suspects, and cannot outlive them. Only the next preface ends them. */
static void close_preface(struct ql_inquiry *inquiry)
{
    for (size_t i = inquiry->count; i--;) {
        struct suspect *suspect = inquiry->suspects[i];
        if (suspect->is_in_preface || suspect->finding.evidence != QL_OUTSIDE_CAUSE) {
            dismiss(inquiry, i);
        } else {
            suspect->is_in_preface = true;
            suspect->age = 0;
        }
    }
}

/* A bit for the role of each suspect that was not outlived. */
static unsigned living_roles(const struct ql_inquiry *inquiry)
{
    unsigned roles = 0;
    for (size_t i = 0; i < inquiry->count; i++)
        roles |= is_outlived(inquiry->suspects[i]) ? 0 : 1U << inquiry->suspects[i]->role;
    return roles;
}

static void confirm_suspects(struct ql_inquiry *inquiry, int named_rank)
{
    bool has_fresh_error = living_roles(inquiry) & (ROLE(ERROR) | ROLE(HEADING) | ROLE(CRASH));
    for (size_t i = 0; i < inquiry->count; i++) {
        struct suspect *suspect = inquiry->suspects[i];
        if (is_outlived(suspect) && has_fresh_error)
            continue;
        bool is_named =
            suspect->role == QL_ROLE_CRASH && named_rank != QL_NO_RANK && suspect->writer.rank == named_rank;
        suspect->finding.is_guess |= !is_named && (suspect->is_confirmed ? is_outlived(suspect) : is_stale(suspect));
        suspect->is_confirmed = true;
        suspect->confirmed_age = suspect->age;
    }
}

static bool restates(const struct ql_clue *clue, const struct suspect *suspect)
{
    /* Ranks that write at once may tear an exception's name from its message. */
    ql_span name = suspect->finding.text;
    bool completes = ql_span_at(clue->reading.line, name.length) == ':' &&
                     ql_span_equal(name, ql_span_first(clue->reading.line, name.length));
    return completes || suspect->report == clue->report;
}

/* A vague clue is no fresh failure, unless the suspect's own run has been over for a while. */
static bool leaves_behind(const struct ql_clue *clue, const struct suspect *suspect)
{
    unsigned role = 1U << clue->role;
    if (suspect->is_confirmed && clue->role == QL_ROLE_HINT)
        return false;
    if (suspect->is_confirmed && suspect->age >= suspect->confirmed_age + STALE_AGE)
        return !(role & (ROLE(FOLLOW_ON) | ROLE(EXIT))) || clue->role == suspect->role;
    return is_stale(suspect) && (!(role & (VAGUE | ROLE(FOLLOW_ON))) || clue->role == suspect->role);
}

/* Where a role has many suspects, its earliest are kept, and the newest makes room. */
static void make_room(struct ql_inquiry *inquiry, const struct ql_clue *clue)
{
    for (size_t i = inquiry->count; i--;)
        if (restates(clue, inquiry->suspects[i]) || leaves_behind(clue, inquiry->suspects[i]))
            dismiss(inquiry, i);
    size_t alike = 0;
    size_t newest = 0;
    for (size_t i = 0; i < inquiry->count; i++)
        if (inquiry->suspects[i]->role == clue->role &&
            (!alike++ || inquiry->suspects[i]->report > inquiry->suspects[newest]->report))
            newest = i;
    if (alike == SUSPECTS_PER_ROLE)
        dismiss(inquiry, newest);
}

static void add_suspect(struct ql_inquiry *inquiry, struct ql_clue *clue, uint64_t position)
{
    bool is_error = clue->role == QL_ROLE_CRASH || clue->role == QL_ROLE_ERROR;
    if (is_error && habit_of(inquiry, ql_wording(&clue->reading))->times_outlived >= HABITUAL_TIMES)
        clue->role = clue->role == QL_ROLE_CRASH ? QL_ROLE_ERROR : QL_ROLE_HINT;
    make_room(inquiry, clue);
    struct suspect *suspect = inquiry->suspects[inquiry->count++];
    suspect->finding = (struct ql_finding){
        .evidence = ql_evidence_of(clue->role),
        .text = ql_utf8_copy(suspect->text_bytes, TEXT_BYTES, clue->reading.line),
        .place = ql_utf8_copy(suspect->place_bytes, QL_PLACE_BYTES, clue->place),
        .rank = clue->rank,
        .position = position,
        .is_crash_report = clue->is_crash_report,
        .role = clue->role,
    };
    suspect->got_to = ql_utf8_copy(suspect->got_to_bytes, RESULT_BYTES, inquiry->got_to);
    suspect->role = clue->role;
    suspect->report = clue->report;
    suspect->wording = ql_wording(&clue->reading);
    suspect->writer = clue->reading.labels;
    suspect->age = 0;
    suspect->is_confirmed = suspect->is_in_preface = false;
}

/* A trailer counts as an exit. Where nothing else is suspected, the line above it becomes a hint. */
static void read_trailer(struct ql_inquiry *inquiry, struct ql_clue *clue)
{
    if (inquiry->last_words.length && !living_roles(inquiry)) {
        struct ql_clue above = {.role = QL_ROLE_HINT, .report = clue->report - 1, .place = QL_SPAN("")};
        ql_read(&above.reading, inquiry->last_words);
        above.rank = above.reading.labels.rank;
        add_suspect(inquiry, &above, inquiry->last_words_position);
    }
    clue->role = QL_ROLE_EXIT;
}

struct ql_clue *ql_inquiry_read(struct ql_inquiry *inquiry, ql_span line, uint64_t position)
{
    struct ql_clue *clue = ql_read_clue(inquiry->reader, line);
    if (clue->result.length)
        inquiry->got_to = ql_utf8_copy(inquiry->got_to_bytes, RESULT_BYTES, clue->result);
    if (1U << clue->role & SIGNS_OF_LIFE && ql_has_letters(clue->reading.text)) {
        inquiry->last_words = ql_utf8_copy(inquiry->last_words_bytes, RESULT_BYTES, clue->reading.line);
        inquiry->last_words_position = position;
    }
    if (1U << clue->role & SIGNS_OF_LIFE)
        age_suspects(inquiry, clue);
    if (clue->role == QL_ROLE_TRAILER)
        read_trailer(inquiry, clue);
    if (ql_evidence_of(clue->role))
        add_suspect(inquiry, clue, position);
    if (clue->role == QL_ROLE_NEW_RUN)
        memset(inquiry->habits, 0, sizeof inquiry->habits);
    if (clue->role == QL_ROLE_PREFACE)
        close_preface(inquiry);
    if (clue->role == QL_ROLE_EXIT)
        confirm_suspects(inquiry, clue->rank);
    return clue;
}

static struct ql_finding finding_of(const struct suspect *suspect, bool has_failed)
{
    struct ql_finding finding = suspect->finding;
    if (finding.evidence != QL_OWN_ERROR)
        finding.is_guess = suspect->role == QL_ROLE_WITNESS || suspect->age >= SHORT_LIFE;
    else if (!suspect->is_confirmed)
        finding.is_guess = is_stale(suspect) || (suspect->role == QL_ROLE_ERROR && !has_failed);
    else
        finding.is_guess |= suspect->age >= suspect->confirmed_age + SHORT_LIFE;
    return finding;
}

static const struct suspect *earlier_of(const struct suspect *known, const struct suspect *other)
{
    return known && known->report < other->report ? known : other;
}

static bool is_traceback(const struct suspect *suspect)
{
    return suspect->role == QL_ROLE_CRASH && suspect->finding.place.length;
}

/*
 * Rule 5. Without labels, only the want of a launcher's lines shows that there is one writer. PyTorch labels only the
 * traceback that ends a rank.
 */
static bool was_handled(const struct ql_inquiry *inquiry, const struct suspect *crash, unsigned living)
{
    bool has_one_writer = !(living & (ROLE(FOLLOW_ON) | ROLE(WITNESS) | ROLE(EXIT) | ROLE(KILL) | ROLE(WRAPPER)));
    for (size_t i = 0; i < inquiry->count && crash->role == QL_ROLE_CRASH; i++) {
        const struct suspect *later = inquiry->suspects[i];
        bool is_same_writer = later->writer.hash == crash->writer.hash
                                  ? has_one_writer || crash->writer.rank != QL_NO_RANK
                                  : is_traceback(crash) && !crash->writer.length && later->writer.rank != QL_NO_RANK;
        if (is_traceback(later) && later->age < crash->age && is_same_writer)
            return true;
    }
    return false;
}

/* Rule 6. Under a launcher, other ranks fail in other words soon after the first. */
static bool is_rival(const struct suspect *later, const struct suspect *cause)
{
    if (!is_traceback(cause) || later->report <= cause->report ||
        (cause->is_confirmed && cause->age < later->age + RIVAL_AGE))
        return false;
    if (later->role == QL_ROLE_OUTSIDE || later->role == QL_ROLE_KILL)
        return later->age < cause->age;
    return is_traceback(later) && later->wording != cause->wording && later->writer.hash == cause->writer.hash;
}

struct ql_findings ql_inquiry_findings(struct ql_inquiry *inquiry, bool has_failed)
{
    unsigned living = living_roles(inquiry);
    unsigned explained = ROLE(FOLLOW_ON);
    for (enum ql_role role = 0; role < QL_ROLE_COUNT; role++)
        explained |= living >> role & 1 ? natures[role].explains : 0;

    const struct suspect *cause = NULL;
    const struct suspect *first[QL_EVIDENCE_COUNT] = {0};
    for (size_t i = 0; i < inquiry->count; i++) {
        const struct suspect *suspect = inquiry->suspects[i];
        if (is_outlived(suspect) || was_handled(inquiry, suspect, living) ||
            (suspect->role == QL_ROLE_HINT && !suspect->is_confirmed && !has_failed))
            continue;
        first[suspect->finding.evidence] = earlier_of(first[suspect->finding.evidence], suspect);
        if (!(explained >> suspect->role & 1))
            cause = earlier_of(cause, suspect);
    }

    struct ql_findings findings = {.cause.rank = QL_NO_RANK, .got_to = cause ? cause->got_to : inquiry->got_to};
    for (enum ql_evidence evidence = 0; evidence < QL_EVIDENCE_COUNT; evidence++)
        findings.first[evidence] = first[evidence] ? finding_of(first[evidence], has_failed) : findings.cause;
    if (cause)
        findings.cause = finding_of(cause, has_failed);
    for (size_t i = 0; i < inquiry->count && cause && !has_failed; i++)
        findings.cause.is_guess |= 1U << cause->role & NO_REASON || is_rival(inquiry->suspects[i], cause);
    return findings;
}
