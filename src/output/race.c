#include "output/race.h"

#include <poll.h>
#include <unistd.h>

#include "job/run.h"
#include "sys/clock.h"
#include "sys/files.h"
#include "sys/hidden_thread.h"
#include "sys/process.h"

/* Times are in microseconds. A wait of one costs a debt of its PRICE. */
enum {
    TURN_PRICE = 100,
    TURN_ALLOWANCE = 200 * 1000, /* of which one wait may use a quarter */
    RACE_PRICE = 20,
    DEBT_TO_TRUST_RACERS = 1000 * 1000,
    DEBT_TO_WAIT_NO_MORE = 10 * 1000 * 1000,
    COST_OF_A_LOOK = 20,
    FIRST_STEP = 50,
    LONGEST_STEP = 1000,
    BETWEEN_INQUIRIES = 4000,
    ENOUGH_CPU = 1000,
    WAIT_FOR_HELD_UP = 250 * 1000,
    WAIT_FOR_TIMER = 1000 * 1000,
};

enum answer { IS_SILENT, RACES, IS_GONE };

struct rival {
    struct ql_board *board;
    struct ql_claim_slot *slot;
    uint64_t owner;
    struct ql_claim *claim; /* NULL in another process */
};

static uintptr_t stdio_locks[QL_STREAM_COUNT];

void ql_races_begin(void)
{
    stdio_locks[QL_STDOUT] = (uintptr_t)stdout->_lock;
    stdio_locks[QL_STDERR] = (uintptr_t)stderr->_lock;
}

static bool is_same_log(ql_fd_class call, ql_fd_class class)
{
    return call && ql_fd_destination(call) == ql_fd_destination(class);
}

static bool is_held_up(struct ql_thread_wait wait)
{
    return wait.is_runnable ||
           (wait.futex && (wait.futex == stdio_locks[QL_STDOUT] || wait.futex == stdio_locks[QL_STDERR]));
}

bool ql_is_held_up(const struct ql_writer *writer)
{
    return is_same_log(writer->claim.printer->stdio_call, writer->class) ||
           is_held_up(ql_thread_wait_of(writer->context.tid));
}

/* A sandbox may kill the process for the calls that a wait needs. */
static bool may_wait(void)
{
    return !ql_has_seccomp_filter();
}

static uint64_t debt_of(uint64_t repaid_at_us)
{
    uint64_t now_us = repaid_at_us ? ql_steady_ms() * 1000 : 0;
    return repaid_at_us > now_us ? repaid_at_us - now_us : 0;
}

static uint64_t with_more_debt(uint64_t repaid_at_us, uint64_t more)
{
    return ql_steady_ms() * 1000 + debt_of(repaid_at_us) + more;
}

/* Half of the allowance is kept for owners that are not yet known to take turns. */
static uint64_t patience_for(const struct ql_meeting *meeting, const struct rival *rival)
{
    uint64_t spent = debt_of(rival->board->first->table->repaid_at_us) / TURN_PRICE;
    bool is_in_vain = rival->slot->takes_turns ? spent > TURN_ALLOWANCE / 2 : spent > TURN_ALLOWANCE - 4 * LONGEST_STEP;
    bool has_ended = rival->claim && rival->claim->printer->has_ended;
    bool is_in_debt = debt_of(meeting->author->repaid_at_us) > DEBT_TO_WAIT_NO_MORE;
    return is_in_vain || has_ended || is_in_debt || ql_state.hurries || !may_wait() ? 0 : (TURN_ALLOWANCE - spent) / 4;
}

bool ql_has_printed(const struct ql_meeting *meeting, const struct ql_claim_slot *slot)
{
    return slot->is_printing || (meeting->has_number && (int)(slot->printed_at - meeting->number) >= 0);
}

/* Whether the rival's line was flushed from a FILE other than stdout. Only that FILE can continue it. */
static bool is_of_own_file(const struct rival *rival)
{
    const FILE *source = rival->claim->source;
    return source != stdout && ql_find_file_source(source);
}

/*
 * A rival that has called for a FILE of this log prints, though it may have to wait for the lock. A flush is no print,
 * but where the caller has the lock, the rival can get no further.
 */
static enum answer look_at(const struct ql_meeting *meeting, const struct rival *rival)
{
    bool is_gone = rival->slot->owner != rival->owner;
    const struct ql_author *printer = rival->claim ? rival->claim->printer : NULL;
    bool is_in_call = printer && printer != ql_thread.authors[0] && !is_of_own_file(rival) &&
                      (is_same_log(printer->stdio_call, meeting->class) ||
                       (meeting->holds_file && is_same_log(printer->stdio_flush, meeting->class)));
    if (is_in_call || ql_has_printed(meeting, rival->slot))
        return RACES;
    return is_gone ? IS_GONE : IS_SILENT;
}

static enum answer watch(const struct ql_meeting *meeting, const struct rival *rival, uint64_t until_us)
{
    enum answer answer;
    for (uint64_t step = FIRST_STEP; (answer = look_at(meeting, rival)) == IS_SILENT && ql_true_us() < until_us;
         step = ql_min(2 * step, LONGEST_STEP))
        ql_sleep_us(step);
    return answer;
}

struct inquiry {
    int tid;
    struct ql_thread_wait wait;
};

static void inquire(void *argument)
{
    struct inquiry *inquiry = argument;
    inquiry->wait = ql_thread_wait_of(inquiry->tid);
}

/* The kernel tells of a thread that lacks a processor, or that is at the FILE by a call which no hook sees. */
static enum answer watch_thread(const struct ql_meeting *meeting, const struct rival *rival, uint64_t patience)
{
    struct inquiry inquiry = {(int)(uint32_t)rival->owner, {0}};
    uint64_t cpu_ns = ql_thread_cpu_ns(inquiry.tid);
    for (;;) {
        enum answer answer = watch(meeting, rival, ql_true_us() + ql_min(patience, BETWEEN_INQUIRIES));
        if (answer != IS_SILENT || rival->slot->kind != QL_CLAIMS_PIECE)
            return answer;
        ql_with_private_descriptors(STDERR_FILENO, inquire, &inquiry);
        if (meeting->file && inquiry.wait.futex && inquiry.wait.futex == (uintptr_t)meeting->file->_lock &&
            !is_of_own_file(rival))
            return RACES;
        bool is_starved = is_held_up(inquiry.wait) && (ql_thread_cpu_ns(inquiry.tid) - cpu_ns) / 1000 < ENOUGH_CPU;
        if (ql_true_us() - meeting->began_us >= (is_starved ? WAIT_FOR_HELD_UP : patience))
            return look_at(meeting, rival);
    }
}

static enum answer wait_for(struct ql_meeting *meeting, const struct rival *rival, uint64_t *waited_us)
{
    enum answer answer = look_at(meeting, rival);
    uint64_t patience = answer == IS_SILENT && rival->slot->kind == QL_CLAIMS_PIECE ? patience_for(meeting, rival) : 0;
    if (!patience)
        return answer;
    uint64_t since_us = ql_true_us();
    meeting->began_us = meeting->began_us ? meeting->began_us : since_us;
    answer =
        rival->claim ? watch_thread(meeting, rival, patience) : watch(meeting, rival, meeting->began_us + patience);
    *waited_us = ql_true_us() - since_us;
    return answer;
}

static bool has_died(int pid)
{
    return pid == ql_run.pid || QL_SYSCALL(kill, pid, 0) == -ESRCH;
}

/* Only its own process can judge and send the text. A process that is stopped never does, so the wait has an end. */
static void ask_timer_of(struct ql_meeting *meeting, const struct rival *rival)
{
    int pid = (int)(rival->owner >> 32);
    uint64_t until_us = ql_true_us() + (ql_state.hurries ? 0 : WAIT_FOR_TIMER);
    for (uint64_t step = FIRST_STEP; look_at(meeting, rival) == IS_SILENT; step = ql_min(2 * step, LONGEST_STEP)) {
        if (rival->slot->kind == QL_CLAIMS_UNSEEN || has_died(pid) || ql_true_us() > until_us) {
            ql_claim_evict(rival->board, rival->slot, rival->owner);
            return;
        }
        rival->slot->is_wanted = true;
        ql_doorbell_ring(pid);
        if (ql_would_refuse(meeting->fd)) {
            meeting->is_refused = true;
            return;
        }
        ql_sleep_us(step);
    }
}

static void settle_with(struct ql_meeting *meeting, const struct rival *rival)
{
    struct ql_claim_table *table = rival->board->first->table;
    meeting->number = meeting->has_number ? meeting->number : ++table->meetings;
    meeting->has_number = true;
    bool is_first_to_wait = !atomic_exchange(&rival->slot->is_awaited, true);
    uint64_t waited_us = 0;
    enum answer answer = wait_for(meeting, rival, &waited_us);
    if (answer == RACES) {
        uint64_t cost = ql_min(waited_us + COST_OF_A_LOOK, TURN_ALLOWANCE / 4) * RACE_PRICE;
        meeting->author->repaid_at_us = with_more_debt(meeting->author->repaid_at_us, cost);
        ql_author_races(meeting->author, true);
        if (!rival->claim && has_died((int)(rival->owner >> 32)))
            ql_claim_evict(rival->board, rival->slot, rival->owner);
        return;
    }
    if (is_first_to_wait && waited_us)
        table->repaid_at_us = with_more_debt(table->repaid_at_us, waited_us * TURN_PRICE);
    if (answer == IS_SILENT && rival->claim) {
        ql_author_races(rival->claim->printer, false);
        meeting->end_turn(meeting, rival->claim);
    } else if (answer == IS_SILENT) {
        ask_timer_of(meeting, rival);
    }
}

static void meet(struct ql_meeting *meeting, struct ql_board *board, int index, bool is_for_backlogs)
{
    struct ql_claim_slot *slot = &board->table->slots[index];
    struct rival rival = {board, slot, slot->owner, NULL};
    if (!rival.owner || slot->log != meeting->log || (slot->kind == QL_CLAIMS_BACKLOG) != is_for_backlogs)
        return;
    /* A slot with this process's id and no claim was left by the program before an exec. */
    if (rival.owner >> 32 == (uint64_t)ql_run.pid)
        rival.claim = board->claims[index];
    if (rival.claim && (!rival.claim->printer || rival.claim->source == meeting->source))
        return;
    /* A process that cannot wait still lets a hidden line know that its text has come between. */
    if (!rival.claim && !may_wait()) {
        if (slot->kind == QL_CLAIMS_UNSEEN)
            ql_claim_evict(board, slot, rival.owner);
        return;
    }
    if (!rival.claim || (int)(uint32_t)rival.owner != meeting->author->tid)
        settle_with(meeting, &rival);
    else if (!meeting->spares_own)
        meeting->end_turn(meeting, rival.claim);
}

static void meet_all(struct ql_meeting *meeting, bool is_for_backlogs)
{
    meeting->has_number = false;
    for (struct ql_board *board = ql_board_of(meeting->log); board; board = board->next) {
        bool trusts_racers = debt_of(meeting->author->repaid_at_us) > DEBT_TO_TRUST_RACERS;
        unsigned slots = board->table->used & ~(trusts_racers ? board->table->racing : 0);
        for (; slots && !meeting->is_refused; slots &= slots - 1)
            meet(meeting, board, __builtin_ctz(slots), is_for_backlogs);
    }
}

/* Backlogs come last, as a line that was sent ahead may have become one. */
void ql_meet_claims(struct ql_meeting *meeting)
{
    meet_all(meeting, false);
    meet_all(meeting, true);
}
