/*
 * The cause is the failure that the others followed from. clue.c gives each line a role, and each line that is evidence
 * becomes a suspect. Then these rules decide:
 *
 * 1. A suspect ages as the log goes on: much with each sign of progress, and a little with any ordinary line. One that
 *    reaches its role's lifetime was outlived. So a log that ended well has no cause, whatever errors it holds.
 * 2. A fresh failure clears the suspects that have aged at all markedly. They were handled, or belong to an earlier run
 *    in the same file.
 * 3. A launcher's word that a process ended badly confirms the errors before it. It also brings back, as a guess, a
 *    crash that only seemed outlived, since other ranks go on for a while and flush their buffers late.
 * 4. Some roles explain others, in whatever order their lines came: a crash explains an exit status, and the scheduler
 *    explains a kill. The cause is the earliest suspect that no other explains, and never a follow-on.
 */
#include "cause/inquiry.h"

#include "base/utf8.h"

enum { SUSPECTS_PER_ROLE = 3, SUSPECTS = SUSPECTS_PER_ROLE * QL_ROLE_COUNT, TEXT_BYTES = 2000, RESULT_BYTES = 240 };

/* Ages, in ordinary lines. */
enum {
    PROGRESS_AGE = 50,
    STALE_AGE = 30,
    LIFETIME = 2 * PROGRESS_AGE,
    CONFIRMED_LIFETIME = 4 * PROGRESS_AGE, /* schedulers print long reports after a job */
    OLDEST_RECALLED = 100 * PROGRESS_AGE,  /* about as many results as stdout's buffer holds */
};

#define ROLE(name) (1U << QL_ROLE_##name)
#define VAGUE (ROLE(EXIT) | ROLE(WRAPPER) | ROLE(HINT) | ROLE(ERROR) | ROLE(HEADING))

static const struct nature {
    unsigned lifetime;
    unsigned stale_age;
    unsigned explains; /* a bit for each role */
} natures[QL_ROLE_COUNT] = {
    [QL_ROLE_FOLLOW_ON] = {LIFETIME, STALE_AGE, 0},
    [QL_ROLE_HINT] = {3, 0, 0},
    [QL_ROLE_EXIT] = {CONFIRMED_LIFETIME, STALE_AGE, 0},
    [QL_ROLE_WRAPPER] = {CONFIRMED_LIFETIME, STALE_AGE, ROLE(EXIT) | ROLE(HINT)},
    [QL_ROLE_ERROR] = {12, 3, ROLE(WRAPPER) | ROLE(HINT)},
    [QL_ROLE_HEADING] = {LIFETIME, STALE_AGE, ROLE(EXIT) | ROLE(HINT) | ROLE(ERROR)},
    [QL_ROLE_WITNESS] = {LIFETIME, STALE_AGE, ROLE(WRAPPER) | ROLE(HINT)},
    [QL_ROLE_STOP] = {CONFIRMED_LIFETIME, STALE_AGE, ROLE(HINT) | ROLE(ERROR)},
    [QL_ROLE_KILL] = {CONFIRMED_LIFETIME, STALE_AGE, VAGUE | ROLE(WITNESS)},
    [QL_ROLE_CRASH] = {LIFETIME, STALE_AGE, VAGUE | ROLE(WITNESS)},
    [QL_ROLE_OUTSIDE] = {CONFIRMED_LIFETIME, STALE_AGE, VAGUE | ROLE(KILL) | ROLE(STOP)},
    [QL_ROLE_OOM_KILL] = {CONFIRMED_LIFETIME, STALE_AGE, ~ROLE(OOM_KILL)},
};

struct suspect {
    struct ql_finding finding;
    ql_span got_to;
    enum ql_role role;
    uint64_t report;
    struct ql_labels writer;
    unsigned age;
    unsigned lifetime;
    bool is_confirmed;
    char text_bytes[TEXT_BYTES];
    char place_bytes[QL_PLACE_BYTES];
    char got_to_bytes[RESULT_BYTES];
};

struct ql_inquiry {
    struct ql_clue_reader *reader;
    ql_span got_to;
    char got_to_bytes[RESULT_BYTES];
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
    inquiry->got_to.length = inquiry->count = 0;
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
    return suspect->age >= suspect->lifetime;
}

/* How much a line that is no evidence ages a suspect. Another rank's life says little about this one's. */
static unsigned age_from(const struct ql_clue *clue, const struct suspect *suspect)
{
    const struct ql_labels *labels = &clue->reading.labels;
    bool is_other_rank = suspect->writer.rank != QL_NO_RANK && labels->rank != suspect->writer.rank;
    if (clue->role == QL_ROLE_SUCCESS)
        return CONFIRMED_LIFETIME;
    if (is_other_rank && labels->rank != QL_NO_RANK)
        return clue->role == QL_ROLE_PROGRESS;
    return clue->role == QL_ROLE_PROGRESS ? PROGRESS_AGE : 1;
}

static void age_suspects(struct ql_inquiry *inquiry, const struct ql_clue *clue)
{
    for (size_t i = inquiry->count; i--;) {
        struct suspect *suspect = inquiry->suspects[i];
        suspect->age += age_from(clue, suspect);
        bool is_by_writer = suspect->writer.length && suspect->writer.hash == clue->reading.labels.hash;
        bool may_be_recalled =
            suspect->role == QL_ROLE_CRASH && !suspect->is_confirmed && !is_by_writer && suspect->age < OLDEST_RECALLED;
        if (is_outlived(suspect) && !may_be_recalled)
            dismiss(inquiry, i);
    }
}

/* A bit for each role that a suspect has which was not outlived. */
static unsigned living_roles(const struct ql_inquiry *inquiry)
{
    unsigned roles = 0;
    for (size_t i = 0; i < inquiry->count; i++)
        roles |= is_outlived(inquiry->suspects[i]) ? 0 : 1U << inquiry->suspects[i]->role;
    return roles;
}

static void confirm_suspects(struct ql_inquiry *inquiry)
{
    bool has_fresh_error = living_roles(inquiry) & (ROLE(ERROR) | ROLE(HEADING) | ROLE(CRASH));
    for (size_t i = 0; i < inquiry->count; i++) {
        struct suspect *suspect = inquiry->suspects[i];
        if (suspect->is_confirmed || (is_outlived(suspect) && has_fresh_error))
            continue;
        suspect->is_confirmed = true;
        suspect->finding.is_guess = suspect->age >= natures[suspect->role].stale_age;
        suspect->lifetime = suspect->age + CONFIRMED_LIFETIME;
    }
}

/* Dismisses the suspects that the clue restates or leaves behind, and the newest of its role where those are many. */
static void make_room(struct ql_inquiry *inquiry, const struct ql_clue *clue)
{
    bool is_fresh_failure = !(1U << clue->role & (VAGUE | ROLE(FOLLOW_ON)));
    for (size_t i = inquiry->count; i--;) {
        const struct suspect *suspect = inquiry->suspects[i];
        bool is_stale = suspect->age >= natures[suspect->role].stale_age;
        if (suspect->report == clue->report || (is_stale && (is_fresh_failure || suspect->role == clue->role)))
            dismiss(inquiry, i);
    }
    size_t alike = 0;
    size_t newest = 0;
    for (size_t i = 0; i < inquiry->count; i++)
        if (inquiry->suspects[i]->role == clue->role &&
            (!alike++ || inquiry->suspects[i]->report > inquiry->suspects[newest]->report))
            newest = i;
    if (alike == SUSPECTS_PER_ROLE)
        dismiss(inquiry, newest);
}

static void add_suspect(struct ql_inquiry *inquiry, const struct ql_clue *clue, uint64_t position)
{
    make_room(inquiry, clue);
    struct suspect *suspect = inquiry->suspects[inquiry->count++];
    suspect->finding = (struct ql_finding){
        .evidence = ql_evidence_of(clue->role),
        .text = ql_utf8_copy(suspect->text_bytes, TEXT_BYTES, clue->reading.line),
        .place = ql_utf8_copy(suspect->place_bytes, QL_PLACE_BYTES, clue->place),
        .rank = clue->rank,
        .position = position,
        .is_crash_report = clue->is_crash_report,
    };
    suspect->got_to = ql_utf8_copy(suspect->got_to_bytes, RESULT_BYTES, inquiry->got_to);
    suspect->role = clue->role;
    suspect->report = clue->report;
    suspect->writer = clue->reading.labels;
    suspect->age = 0;
    suspect->lifetime = natures[clue->role].lifetime;
    suspect->is_confirmed = false;
}

struct ql_clue *ql_inquiry_read(struct ql_inquiry *inquiry, ql_span line, uint64_t position)
{
    struct ql_clue *clue = ql_read_clue(inquiry->reader, line);
    if (clue->result.length)
        inquiry->got_to = ql_utf8_copy(inquiry->got_to_bytes, RESULT_BYTES, clue->result);
    if (ql_evidence_of(clue->role))
        add_suspect(inquiry, clue, position);
    else if (clue->role != QL_ROLE_HARMLESS && clue->reading.text.length)
        age_suspects(inquiry, clue);
    if (clue->role == QL_ROLE_EXIT)
        confirm_suspects(inquiry);
    return clue;
}

static struct ql_finding finding_of(const struct suspect *suspect, bool has_failed)
{
    struct ql_finding finding = suspect->finding;
    if (!suspect->is_confirmed)
        finding.is_guess =
            suspect->age >= natures[suspect->role].stale_age || (suspect->role == QL_ROLE_ERROR && !has_failed);
    finding.is_guess |= suspect->role == QL_ROLE_WITNESS;
    return finding;
}

static const struct suspect *earlier_of(const struct suspect *known, const struct suspect *other)
{
    return known && known->report < other->report ? known : other;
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
        if (is_outlived(suspect) || (suspect->role == QL_ROLE_HINT && !suspect->is_confirmed && !has_failed))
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
    return findings;
}
